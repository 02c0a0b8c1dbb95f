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

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	lookEvery   = time.Second
	forgetEvery = 10 * time.Minute
	// maxSessions bounds the connections to mail servers. A page uses one at a time.
	maxSessions = 4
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
	// busy has the names of the pages whose mail this instance is sending.
	busy    sync.Map
	workers sync.WaitGroup
}

// New returns a Mailer.
func New(c Config) *Mailer { return &Mailer{Config: c, sessions: semaphore.NewWeighted(maxSessions)} }

// Run works until ctx ends.
func (m *Mailer) Run(ctx context.Context) {
	m.workers.Go(func() { backoff.Repeat(ctx, m.Log, forgetEvery, "delete unused addresses", m.Store.ForgetAddresses) })
	m.workers.Go(func() { backoff.RepeatGently(ctx, m.Log, lookEvery, "read the status pages' news", m.postAll) })
	backoff.Repeat(ctx, m.Log, lookEvery, "look for subscribers to mail", m.startSending)
	m.workers.Wait()
}

// mailing lists the pages that send mail.
func (m *Mailer) mailing(ctx context.Context) (names []string, _ error) {
	catalog, err := m.Store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	for name, page := range catalog.StatusPages {
		if page.Subscribe.Mail != "" {
			names = append(names, name)
		}
	}
	return names, nil
}

func (m *Mailer) startSending(ctx context.Context) error {
	pages, err := m.mailing(ctx)
	for _, page := range pages {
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
	return err
}
