package monitor

import (
	"crypto/hmac"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Subscriber is an address that has asked for a status page's news.
type Subscriber struct {
	ID      int64
	Page    string
	Address string
	// ConfirmedAt is zero until the address has followed the link that it was sent.
	ConfirmedAt time.Time
	// Heard is the id of the last bulletin that it has been sent.
	Heard int64
	// Failures counts the attempts to mail it that have failed in a row.
	Failures int
}

// Bulletin is one piece of a status page's news. It is stored once, however many subscribe.
type Bulletin struct {
	ID int64
	// Key is the same each time that the news is read from the page.
	Key           string
	Subject, Text string
	// Automatic is set for an outage or maintenance, and not for what a person wrote.
	Automatic bool
	// At is when it happened, or will.
	At time.Time
	// PostedAt is when it was stored.
	PostedAt time.Time
}

// SubscriberLink is what a link in a subscriber's mail does. It is also the link's path under the page.
type SubscriberLink string

// The links.
const (
	ConfirmLink     SubscriberLink = "/confirm"
	UnsubscribeLink SubscriberLink = "/unsubscribe"
)

// SubscriberToken lets whoever reads a subscriber's mail follow one kind of link.
func (k LinkKey) SubscriberToken(link SubscriberLink, page string, subscriber int64) string {
	return fmt.Sprint(subscriber, ".", k.Sign(fmt.Sprint(link, "/", page, "/", subscriber)))
}

// ReadSubscriberToken returns whom a token was made for. ok is false for one that was
// altered, or made for another link or page.
func (k LinkKey) ReadSubscriberToken(link SubscriberLink, page, token string) (subscriber int64, ok bool) {
	number, _, _ := strings.Cut(token, ".")
	subscriber, err := strconv.ParseInt(number, 10, 64)
	return subscriber, err == nil && len(k) > 0 && hmac.Equal([]byte(token), []byte(k.SubscriberToken(link, page, subscriber)))
}
