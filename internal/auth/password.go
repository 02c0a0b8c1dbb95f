package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/tocsin/tocsin/internal/store"
)

// The length of a password, in characters.
const (
	MinPassword = 10
	MaxPassword = 256
)

const errPassword = Refusal("the name or the password is wrong")

// hashPrefix names the parameters of derive, so that a later release can change them.
const hashPrefix = "$argon2id$v=19$m=19456,t=2,p=1$"

// SignIn opens a session for a local account. client is the address that the
// request came from, against which attempts are counted.
func (a *Authority) SignIn(ctx context.Context, client, typed, password string) (_ Session, err error) {
	var account store.Account
	// A name that has no account is not logged, since it may be a password in the wrong field.
	defer func() { a.logAttempt(ctx, "password", client, account.Subject, err) }()
	typed = strings.TrimSpace(typed)
	if CheckSubject(typed) != nil {
		return Session{}, cmp.Or(a.byClient.Take(client), error(errPassword))
	}
	subject, err := a.store.Subject(ctx, typed)
	if err != nil {
		return Session{}, err
	}
	account, err = a.store.Account(ctx, subject)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Session{}, err
	}
	if err := a.checkPassword(ctx, client, subject, account.PasswordHash, password); err != nil {
		return Session{}, err
	}
	session, ticket := newTicket(store.SessionTicket, subject, sessionTTL)
	err = a.store.SignInWithPassword(ctx, account.PasswordHash, ticket)
	if errors.Is(err, store.ErrNotFound) {
		return Session{}, errPassword
	}
	return session, err
}

// NeedsCurrentPassword reports whether SetPassword will ask this session for the
// current one. It does not if a sign-in link opened it, which is the way back in
// after a password is forgotten.
func (a *Authority) NeedsCurrentPassword(ctx context.Context, sessionToken string) (bool, error) {
	_, kind, err := a.sessionAccount(ctx, sessionToken)
	return kind == store.SessionTicket, err
}

// SetPassword changes the password of a session's account. It ends all of the
// account's sessions, and returns one that takes this one's place.
func (a *Authority) SetPassword(ctx context.Context, client, sessionToken, current, password string) (Session, error) {
	account, kind, err := a.sessionAccount(ctx, sessionToken)
	if err != nil {
		return Session{}, err
	}
	if account.ProviderID != "" {
		return Session{}, errNotLocal
	}
	if kind == store.SessionTicket {
		err := a.checkPassword(ctx, client, account.Subject, account.PasswordHash, current)
		if errors.Is(err, errPassword) {
			err = Refusal("the current password is wrong")
		}
		if err != nil {
			a.logAttempt(ctx, "current password", client, account.Subject, err)
			return Session{}, err
		}
	}
	session, err := a.replacePassword(acting(ctx, account.Subject, client), account.Subject, sessionToken, password, ErrSignedOut)
	if err == nil {
		a.Log.InfoContext(ctx, "password changed", "subject", account.Subject, "client", client)
	}
	return session, err
}

// replacePassword uses up proof, an invitation or a session; gone is the answer if
// someone else did so first.
func (a *Authority) replacePassword(ctx context.Context, subject, proof, password string, gone Refusal) (Session, error) {
	if n := utf8.RuneCountInString(password); n < MinPassword || n > MaxPassword {
		return Session{}, Refusal(fmt.Sprintf("a password has %d to %d characters", MinPassword, MaxPassword))
	}
	hash, err := a.derive(ctx, base64.RawStdEncoding.EncodeToString([]byte(rand.Text())), password)
	if err != nil {
		return Session{}, err
	}
	session, ticket := newTicket(store.SessionTicket, subject, sessionTTL)
	err = a.store.SetPassword(ctx, digest(proof), hash, ticket)
	if errors.Is(err, store.ErrNotFound) {
		return Session{}, gone
	}
	return session, err
}

// checkPassword does the same work for an account that has no hash, so that the
// time of the answer does not tell which accounts exist.
func (a *Authority) checkPassword(ctx context.Context, client, subject, hash, password string) error {
	pair := client + "\n" + subject
	if err := a.byClient.Take(client); err != nil {
		return err
	}
	if err := a.byPair.Take(pair); err != nil {
		return err
	}
	if err := a.byAccount.Take(subject); err != nil {
		return err
	}
	salt, _, _ := strings.Cut(strings.TrimPrefix(hash, hashPrefix), "$")
	derived, err := a.derive(ctx, salt, password)
	if err != nil {
		return err
	}
	if subtle.ConstantTimeCompare([]byte(derived), []byte(hash)) != 1 {
		return errPassword
	}
	a.byPair.Forget(pair)
	a.byAccount.Forget(subject)
	return nil
}

// derive returns a hash in the PHC string format. salt is in base64.
func (a *Authority) derive(ctx context.Context, salt, password string) (string, error) {
	rawSalt, err := base64.RawStdEncoding.DecodeString(salt)
	if err != nil {
		return "", fmt.Errorf("the stored password hash is damaged: %w", err)
	}
	select {
	case a.hashing <- struct{}{}:
		defer func() { <-a.hashing }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	// Keyboards differ in how they compose an accented letter.
	key := argon2.IDKey([]byte(norm.NFKC.String(password)), rawSalt, 2, 19456, 1, 32)
	return hashPrefix + salt + "$" + base64.RawStdEncoding.EncodeToString(key), nil
}
