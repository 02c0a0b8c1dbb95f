package subscribers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// staleAfter is when something is too old to be news.
	staleAfter = monitor.Day
	// Outages and maintenance are posted at most mostRounds times in calmFor, so that a service
	// which flaps does not fill thousands of inboxes. What waits is told as it stands by then.
	mostRounds = 4
	calmFor    = 20 * time.Minute
)

// postAll stores the news of each page that has a subscriber.
func (m *Mailer) postAll(ctx context.Context) (err error) {
	public := sync.OnceValues(func() (*manage.Public, error) { return m.Public(ctx) })
	for _, page := range m.mailing() {
		err = errors.Join(err, m.post(ctx, page, public))
	}
	return err
}

func (m *Mailer) post(ctx context.Context, page string, public func() (*manage.Public, error)) error {
	first, err := m.Store.FirstSubscribed(ctx, page)
	if err != nil || first.IsZero() {
		return err
	}
	posted, err := m.Store.PostedBulletins(ctx, page)
	if err != nil {
		return err
	}
	all, err := public()
	if err != nil || all.Other(page) == nil {
		return err
	}
	shown, err := newsOf(ctx, all.Other(page))
	if err != nil {
		return err
	}
	// What another instance has posted since this one read the pages is not for it to take back.
	if slices.ContainsFunc(posted, func(b monitor.Bulletin) bool { return b.PostedAt.After(all.At) }) {
		return nil
	}
	changes := compare(shown, posted, first, all.At)
	if len(changes.Add)+len(changes.Withdraw)+len(changes.Drop) == 0 {
		return nil
	}
	return m.Store.PostBulletins(ctx, page, changes)
}

// compare says how a page's bulletins must change to agree with what it shows. Nothing from before since is news.
func compare(shown []news, posted []monitor.Bulletin, since, now time.Time) (changes store.BulletinChanges) {
	isShown, isPosted, rounds := map[string]bool{}, map[string]bool{}, map[int64]bool{}
	for _, b := range posted {
		isPosted[b.Key] = true
	}
	shown = slices.Clone(shown)
	for i := range shown {
		n := &shown[i]
		// Maintenance that was cancelled and is planned again is new news.
		for strings.HasSuffix(n.Key, planned) && isPosted[cancelledKey(n.Key)] {
			n.Key = strings.TrimSuffix(n.Key, planned) + "/again" + planned
		}
		isShown[n.Key] = true
	}
	for _, b := range posted {
		if b.Automatic && now.Sub(b.PostedAt) < calmFor {
			rounds[b.PostedAt.UnixMicro()] = true
		}
		switch {
		case isShown[b.Key]:
		case strings.HasSuffix(b.Key, planned) && b.At.After(now):
			shown = append(shown, cancellation(b))
		case now.Sub(b.PostedAt) > lookBack && now.Sub(b.At) > lookBack:
			changes.Drop = append(changes.Drop, b.ID)
		// What a person has taken off the page is not sent to those who still wait for it.
		case !b.Automatic && b.Subject != "":
			changes.Withdraw = append(changes.Withdraw, b.ID)
		}
	}
	for _, n := range shown {
		fresh := n.standing || !n.At.Before(since) && now.Sub(n.At) < staleAfter
		if fresh && !isPosted[n.Key] && (!n.Automatic || len(rounds) < mostRounds) {
			changes.Add = append(changes.Add, n.Bulletin)
		}
	}
	return changes
}
