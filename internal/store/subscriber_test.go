package store_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func subscribe(t *testing.T, s *store.Store, page string, addresses ...string) {
	t.Helper()
	for _, address := range addresses {
		if err := s.Subscribe(t.Context(), page, address, address); err != nil {
			t.Fatal(err)
		}
	}
	for _, asked := range claimSubscribers(t, s, page, len(addresses), 0) {
		if err := s.Confirm(t.Context(), page, asked.ID); err != nil {
			t.Fatal(err)
		}
	}
}

func claimSubscribers(t *testing.T, s *store.Store, page string, limit int, term time.Duration) []monitor.Subscriber {
	t.Helper()
	claimed, err := s.ClaimSubscribers(t.Context(), page, limit, term)
	if err != nil {
		t.Fatal(err)
	}
	return claimed
}

func wantSubscribers(t *testing.T, s *store.Store, when string, confirmed, waiting int, done ...error) {
	t.Helper()
	got, err := s.CountSubscribers(t.Context(), "acme")
	if err := errors.Join(append(done, err)...); err != nil || got != (store.SubscriberCount{Confirmed: confirmed, Waiting: waiting}) {
		t.Errorf("%s: %+v, want %d and %d (%v)", when, got, confirmed, waiting, err)
	}
}

func TestAClaimKeepsASubscriberFromOthersAndAfterACrashOnlyNewsIsSentAgain(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		subscribe(t, s, "acme", "a@example.org", "b@example.org", "c@example.org")
		news := store.BulletinChanges{Add: []monitor.Bulletin{{Key: "one", Subject: "One", Text: "One.", At: time.Now()}}}
		wantSubscribers(t, s, "with news and a stranger", 3, 4,
			s.PostBulletins(t.Context(), "acme", news), s.PostBulletins(t.Context(), "acme", news), s.Subscribe(t.Context(), "acme", "d@example.org", "d"))
		if crashed := claimSubscribers(t, s, "acme", 10, 0); len(crashed) != 4 {
			t.Fatalf("the first claim has %v", crashed)
		}
		first, second := claimSubscribers(t, s, "acme", 2, time.Hour), claimSubscribers(t, s, "acme", 10, time.Hour)
		posted, err := s.BulletinsAfter(t.Context(), "acme", 0, time.Hour)
		if len(first) != 2 || len(second) != 1 || len(posted) != 1 {
			t.Fatalf("the next claims have %v and %v, of %v (%v)", first, second, posted, err)
		}
		first[0].Heard = posted[0].ID
		wantSubscribers(t, s, "with one sent, one unknown and one unsent", 2, 1,
			s.SettleSubscribers(t.Context(), []store.Mailed{{Subscriber: first[0]}, {Subscriber: first[1], Unknown: true}, {Subscriber: second[0], Unsent: true}}))
		wantSubscribers(t, s, "after a restore", 2, 0, s.DropStaleWork(t.Context()))
	})
}

func TestSubscribersOutlastAPageThatLeavesTheFileButNoNewPageInheritsThem(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, admin := t.Context(), monitor.Actor{Kind: monitor.ByPerson}
		declared := store.Declared{StatusPages: []*monitor.StatusPage{{Name: "acme", Meta: monitor.Meta{Source: monitor.FromFile}}}}
		wantSubscribers(t, s, "at first", 0, 0, s.Sync(ctx, "", declared))
		subscribe(t, s, "acme", "a@example.org")
		wantSubscribers(t, s, "once the page is back", 1, 0, s.Sync(ctx, "", store.Declared{}), s.ForgetAddresses(ctx), s.Sync(ctx, "", declared))
		wantSubscribers(t, s, "on a new page", 0, 0, s.Sync(ctx, "", store.Declared{}), s.StatusPages().Create(ctx, admin, &monitor.StatusPage{Name: "acme"}))
		subscribe(t, s, "acme", "b@example.org")
		wantSubscribers(t, s, "once it is deleted", 0, 0, s.StatusPages().Delete(ctx, admin, "acme", store.AnyVersion))
	})
}

func TestOnlySoManyAreAskedInAnHourAndThoseWhoNeverAnswerAreForgotten(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tocsin.db")
	s, db := storetest.Open(t, path), storetest.SQL(t, path)
	subscribe(t, s, "acme", "known@example.org")
	wantSubscribers(t, s, "with a stranger", 1, 1, s.Subscribe(t.Context(), "acme", "stranger@example.org", "stranger"))
	_, err := db.ExecContext(t.Context(), `
		WITH RECURSIVE n (i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ?) INSERT INTO mailboxes_asked SELECT i, ? FROM n`,
		store.MaxAskedPerHour, time.Now().UnixMicro())
	for _, address := range []string{"known@example.org", "new@example.org"} {
		if full := s.Subscribe(t.Context(), "acme", address, address); !errors.Is(full, store.ErrFull) {
			t.Errorf("%s gets %v (%v)", address, full, err)
		}
	}
	_, err = db.ExecContext(t.Context(), `UPDATE subscribers SET asked_at = 0; UPDATE mailboxes_asked SET asked_at = 0`)
	err = errors.Join(err, s.ForgetAddresses(t.Context()))
	if left := textColumn(t, db, `SELECT address FROM subscribers UNION ALL SELECT mailbox FROM mailboxes_asked`); fmt.Sprint(left) != "[known@example.org]" {
		t.Errorf("%v are left (%v)", left, err)
	}
}

func TestYesterdaysLinkDoesNotLetAnotherSpellingBeAskedTwiceToday(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tocsin.db")
	ctx, s, db := t.Context(), storetest.Open(t, path), storetest.SQL(t, path)
	const mailbox = "ann@example.org"
	wantSubscribers(t, s, "yesterday", 0, 1, s.Subscribe(ctx, "acme", "a.nn@example.org", mailbox))
	first := claimSubscribers(t, s, "acme", 1, 0)
	_, err := db.ExecContext(ctx, `UPDATE subscribers SET asked_at = ?; UPDATE mailboxes_asked SET asked_at = 0`, time.Now().Add(-25*time.Hour).UnixMicro())
	wantSubscribers(t, s, "today", 0, 1, err, s.Subscribe(ctx, "acme", mailbox, mailbox))
	claimSubscribers(t, s, "acme", 1, 0)
	wantSubscribers(t, s, "once the first has confirmed", 1, 0, s.Confirm(ctx, "acme", first[0].ID), s.Subscribe(ctx, "acme", mailbox, mailbox))
}
