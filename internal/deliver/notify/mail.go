package notify

import (
	"cmp"
	netmail "net/mail"
	"net/url"
	"strconv"

	"github.com/wneessen/go-mail"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	mailLimit     = 100_000
	maxRecipients = 50
)

// mailbox is an smtp channel, parsed.
type mailbox struct {
	server *url.URL
	port   int
	// tls is "", "insecure" or "off".
	tls  string
	from *netmail.Address
	to   []*netmail.Address
}

func checkMail(c *monitor.Channel) error {
	_, err := parseMailbox(c)
	return err
}

func parseMailbox(c *monitor.Channel) (*mailbox, error) {
	u, err := url.Parse(string(c.SMTP))
	if err != nil || (u.Scheme != "smtp" && u.Scheme != "smtps") || u.Hostname() == "" || len(u.Path) > 1 || u.Fragment != "" {
		return nil, badKey("smtp", "not of the form smtp://user:password@host:587 or smtps://…; percent-encode the password, or put it under secret")
	}
	if c.Secret != "" && u.User == nil {
		return nil, badKey("smtp", "a password needs a user: write smtp://user@host:587")
	}
	box := &mailbox{server: u, tls: u.Query().Get("tls")}
	if u.RawQuery != "" && u.RawQuery != "tls=insecure" && (u.RawQuery != "tls=off" || u.Scheme == "smtps") {
		return nil, badKey("smtp", "the URL may end in ?tls=insecure or, for smtp://, in ?tls=off")
	}
	port := cmp.Or(u.Port(), map[string]string{"smtp": "587", "smtps": "465"}[u.Scheme])
	box.port, err = strconv.Atoi(port)
	if err != nil || box.port < 1 || box.port > 65535 {
		return nil, badKey("smtp", "the port must be 1 to 65535")
	}
	box.from, err = netmail.ParseAddress(c.From)
	if err != nil {
		return nil, badKey("from", "not an address: %w", err)
	}
	box.to, err = netmail.ParseAddressList(c.To)
	if err != nil {
		return nil, badKey("to", "not addresses with commas between them: %w", err)
	}
	if len(box.to) == 0 || len(box.to) > maxRecipients {
		return nil, badKey("to", "give 1 to %d addresses", maxRecipients)
	}
	return box, nil
}

func (box *mailbox) letter(m message) *mail.Msg {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	letter.FromMailAddress(box.from)
	letter.ToMailAddress(box.to...)
	letter.Subject(m.subject())
	letter.SetMessageIDWithValue(m.id() + "@tocsin.invalid")
	letter.SetGenHeader("Auto-Submitted", "auto-generated") // no out-of-office replies
	letter.SetBodyString(mail.TypeTextPlain, m.text(plain(), mailLimit)+"\n")
	return letter
}
