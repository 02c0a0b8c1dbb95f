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
