// Package subscribers mails the status pages' news to those who asked for it.
//
// It reads the news off the public pages, so it can tell nothing that those do not show, and
// an incident's transaction does no work for it. Each piece is stored once, as a bulletin, and
// each subscriber has a place in their page's bulletins. Alerts share no queue, connection or
// lock with any of this.
package subscribers

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	lookEvery   = time.Second
	forgetEvery = 10 * time.Minute
	// maxSessions bounds the connections to mail servers. A page uses one at a time.
	maxSessions = 4
	// lettersPerSecond leaves the cores and the database's writer to checks and alerts, however fast a server is.
	lettersPerSecond = 100
)

// Config is what a Mailer needs.
type Config struct {
	Store *store.Store
	// Public returns the pages as they are now.
	Public      func(context.Context) (*manage.Public, error)
	ExternalURL func() string
	Log         *slog.Logger
}

// Mailer is one instance's part. Any number can share a database.
type Mailer struct {
	Config
	sessions *semaphore.Weighted
	pace     *rate.Limiter
	// busy has the names of the pages whose mail this instance is sending.
	busy    sync.Map
	workers sync.WaitGroup
}

// New returns a Mailer.
func New(c Config) *Mailer {
	return &Mailer{Config: c, sessions: semaphore.NewWeighted(maxSessions), pace: rate.NewLimiter(lettersPerSecond, 2)}
}

// Run works until ctx ends.
func (m *Mailer) Run(ctx context.Context) {
	m.workers.Go(func() { backoff.Repeat(ctx, m.Log, forgetEvery, "delete unused addresses", m.Store.ForgetAddresses) })
	m.workers.Go(func() { backoff.RepeatGently(ctx, m.Log, lookEvery, "read the status pages' news", m.postAll) })
	backoff.Repeat(ctx, m.Log, lookEvery, "look for subscribers to mail", m.startSending)
	m.workers.Wait()
}

// mailing lists the pages that send mail. The checks keep the catalog current, so without such a page
// the database is asked nothing.
func (m *Mailer) mailing() (names []string) {
	for name, page := range m.Store.LastCatalog().StatusPages {
		if page.Subscribe.Mail != "" {
			names = append(names, name)
		}
	}
	return names
}

func (m *Mailer) startSending(ctx context.Context) error {
	for _, page := range m.mailing() {
		if _, busy := m.busy.Load(page); busy {
			continue
		}
		owed, err := m.Store.OwesMail(ctx, page)
		if err != nil {
			return err
		}
		if owed {
			m.busy.Store(page, true)
			m.workers.Go(func() {
				defer m.busy.Delete(page)
				m.sendAll(ctx, page)
			})
		}
	}
	return nil
}
