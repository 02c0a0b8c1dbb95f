package subscribers

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
)

// mostTold bounds the bulletins in one letter, which has the newest.
const mostTold = 30

// desk writes the letters of one page.
type desk struct {
	page *monitor.StatusPage
	// home is the page's address.
	home string
	key  monitor.LinkKey
	// bulletins are oldest first.
	bulletins []monitor.Bulletin
}

func (d *desk) link(kind monitor.SubscriberLink, s monitor.Subscriber) string {
	return d.home + string(kind) + "?token=" + d.key.SubscriberToken(kind, d.page.Name, s.ID)
}

// letterTo returns all that a subscriber is owed as one letter, or nil, and the last bulletin that it accounts for.
func (d *desk) letterTo(s monitor.Subscriber) (_ *notify.Letter, heard int64) {
	if s.ConfirmedAt.IsZero() {
		return &notify.Letter{
			ID: rand.Text(), To: s.Address, Subject: "Confirm your subscription to " + d.page.Label(),
			Text: fmt.Sprintf("To get mail about the incidents and maintenance of %s, open this link within two days:\n\n%s\n\n"+
				"If you did not ask for this, do nothing, and your address will be deleted.\n", d.page.Label(), d.link(monitor.ConfirmLink, s)),
		}, 0
	}
	heard = s.Heard
	var owed []monitor.Bulletin
	for _, b := range d.bulletins {
		if b.ID > s.Heard && b.Text != "" {
			owed = append(owed, b)
		}
		heard = max(heard, b.ID)
	}
	if len(owed) == 0 {
		return nil, heard
	}
	subject := fmt.Sprintf("[%s] %s", d.page.Label(), owed[len(owed)-1].Subject)
	if len(owed) > 1 {
		subject += fmt.Sprintf(" (and %d more)", len(owed)-1)
	}
	var text strings.Builder
	if left := len(owed) - mostTold; left > 0 {
		fmt.Fprintf(&text, "This leaves out %d earlier pieces of news.\n\n", left)
		owed = owed[left:]
	}
	for _, b := range owed {
		fmt.Fprintf(&text, "%s\n\n%s\n\n\n", b.Subject, b.Text)
	}
	leave := d.link(monitor.UnsubscribeLink, s)
	fmt.Fprintf(&text, "Status page: %s\nUnsubscribe: %s\n", d.home, leave)
	return &notify.Letter{ID: d.key.Sign(fmt.Sprint("letter/", s.ID, "/", heard)), To: s.Address, Subject: subject, Text: text.String(), Unsubscribe: leave}, heard
}
