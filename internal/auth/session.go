package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	sessionTTL = 30 * monitor.Day
	// providerSessionTTL is short, since nothing tells us when the provider drops someone.
	providerSessionTTL = 12 * time.Hour
)

// ErrSignedOut refuses a session that is unknown, expired or ended.
const ErrSignedOut = Refusal("the session has ended: sign in again")

// Session is a browser's sign-in.
type Session struct {
	// Token goes in the cookie.
	Token   string
	Expires time.Time
}

// Session returns whose session the token is, with the account's present rights.
func (a *Authority) Session(ctx context.Context, token string) (Principal, error) {
	account, _, err := a.sessionAccount(ctx, token)
	if err != nil {
		return Principal{}, err
	}
	return Principal{Subject: account.Subject, Name: account.Name, Admin: account.Admin, credential: store.Issuer{Session: digest(token)}, claims: a.claimsOf(account)}, nil
}

// SignOut ends a session on every instance.
func (a *Authority) SignOut(ctx context.Context, token string) error {
	return a.store.DeleteTicket(ctx, digest(token))
}

// FormToken proves that a form came from a page that was shown to the subject, in the
// browser that holds this random name. Every instance gives the same.
func (a *Authority) FormToken(subject, browser string) string {
	mac := hmac.New(sha256.New, a.ownKey)
	mac.Write([]byte("form\n" + subject + "\n" + browser))
	return hex.EncodeToString(mac.Sum(nil))
}

func (a *Authority) sessionAccount(ctx context.Context, token string) (store.Account, store.TicketKind, error) {
	account, kind, err := a.store.TicketHolder(ctx, digest(token))
	if errors.Is(err, store.ErrNotFound) || err == nil && kind != store.SessionTicket && kind != store.LinkSessionTicket {
		return store.Account{}, "", ErrSignedOut
	}
	if err == nil && a.lapse(account) != nil {
		return store.Account{}, "", ErrSignedOut
	}
	return account, kind, err
}

// newTicket makes a secret and the record that will recognise it.
func newTicket(kind store.TicketKind, subject string, ttl time.Duration) (Session, store.Ticket) {
	s := Session{Token: rand.Text(), Expires: time.Now().Add(ttl)}
	return s, store.Ticket{Digest: digest(s.Token), Kind: kind, Subject: subject, ExpiresAt: s.Expires}
}

// digest is what the database keeps of a secret, so that a copy of it opens no session.
func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
