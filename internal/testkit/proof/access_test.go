package proof_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/store"
)

// One that was left would set the password of the next account of that name.
func TestARemovedAccountKeepsNoInvitation(t *testing.T) {
	add := func(ctx context.Context, s *store.Store) error { return s.AddAccount(ctx, "bob", false) }
	remove := func(ctx context.Context, s *store.Store) error { return s.DeleteAccount(ctx, "bob") }
	invite := func(ctx context.Context, s *store.Store) error {
		err := s.AddTicket(ctx, store.Issuer{}, store.Ticket{Digest: "d", Kind: store.InvitationTicket, Subject: "bob", ExpiresAt: start.Add(24 * time.Hour)})
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return err
	}
	explore(t, faultwindow.Experiment{
		SetupFunc: given(add),
		Actors:    faultwindow.Actors{"inviter": instance(invite), "remover": instance(remove)},
		Check:     faultwindow.Equal("SELECT count(*) FROM tickets", 0),
	})
}

func signOn(subject string) (store.Account, store.Ticket) {
	return store.Account{Subject: subject, ProviderID: "issuer u1"},
		store.Ticket{Digest: "by provider", Kind: store.SessionTicket, Subject: subject, ExpiresAt: start.Add(24 * time.Hour)}
}

// Whoever holds the invitation would keep a password to the account of whoever has the address.
func TestAnInvitedAccountGetsAPasswordOrAnIdentityAndNeverBoth(t *testing.T) {
	invite := func(ctx context.Context, s *store.Store) error {
		invitation := store.Ticket{Digest: "d", Kind: store.InvitationTicket, Subject: "bob", ExpiresAt: start.Add(24 * time.Hour)}
		return errors.Join(s.AddAccount(ctx, "bob", false), s.AddTicket(ctx, store.Issuer{}, invitation))
	}
	accept := func(ctx context.Context, s *store.Store) error {
		session := store.Ticket{Digest: "by password", Kind: store.SessionTicket, Subject: "bob", ExpiresAt: start.Add(24 * time.Hour)}
		return unless(s.SetPassword(ctx, "d", "hash", session), store.ErrNotFound)
	}
	tie := func(ctx context.Context, s *store.Store) error {
		account, _ := signOn("bob")
		return unless(s.TieAccount(ctx, account, ""), store.ErrNotFound)
	}
	explore(t, faultwindow.Experiment{
		SetupFunc: given(invite),
		Actors:    faultwindow.Actors{"accepter": instance(accept), "provider": instance(tie)},
		Check:     faultwindow.Equal("SELECT count(*) FROM accounts WHERE password_hash <> '' AND provider_id <> ''", 0),
	})
}

func TestASingleSignOnDoesNotUndoARemoval(t *testing.T) {
	enter := func(digest string) func(context.Context, *store.Store) error {
		return func(ctx context.Context, s *store.Store) error {
			account, session := signOn("bob")
			session.Digest = digest
			return unless(s.SignInFromProvider(ctx, account, session), store.ErrBlocked)
		}
	}
	remove := func(ctx context.Context, s *store.Store) error { return s.DeleteAccount(ctx, "bob") }
	explore(t, faultwindow.Experiment{
		SetupFunc: given(enter("first")),
		Actors:    faultwindow.Actors{"bob": instance(enter("second")), "remover": instance(remove)},
		Check:     faultwindow.Equal("SELECT count(*) FROM blocked WHERE EXISTS (SELECT 1 FROM accounts) OR EXISTS (SELECT 1 FROM tickets)", 0),
	})
}

// unless passes over the refusal that the loser of a race gets.
func unless(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
