package subscribers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// batchSize is how many letters share a connection and two transactions. A crash can repeat that many.
	batchSize = 50
	// A batch starts no letter after sendFor, and hangs up after cutAfter, well within its claim.
	sendFor, cutAfter, claimFor = 2 * time.Minute, 4 * time.Minute, 5 * time.Minute
	// giveUpAfter is how long a bulletin waits for a subscriber who cannot be reached.
	giveUpAfter = 3 * monitor.Day

	settleGrace = 3 * time.Second
)

// sendAll mails a page's subscribers until none is owed anything.
func (m *Mailer) sendAll(ctx context.Context, page string) {
	for failures := 0; ctx.Err() == nil; {
		owed, err := m.Store.OwesMail(ctx, page)
		if err == nil && !owed {
			return
		}
		if err == nil {
			err = m.sendBatch(ctx, page)
		}
		switch {
		case errors.Is(err, errNoMail) || ctx.Err() != nil:
			return
		case err == nil:
			failures = 0
		default:
			failures++
			m.Log.WarnContext(ctx, "cannot mail subscribers", "page", page, "error", err)
			backoff.Sleep(ctx, backoff.Delay(failures, 2*time.Minute))
		}
	}
}

var errNoMail = errors.New("there is nothing for this instance to send")

// sendBatch connects before it claims anyone, so that a server which is away costs no writes.
func (m *Mailer) sendBatch(ctx context.Context, name string) error {
	if err := m.sessions.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.sessions.Release(1)
	catalog, err := m.Store.Catalog(ctx)
	if err != nil {
		return err
	}
	page := catalog.StatusPages[name]
	if page == nil || page.Subscribe.Mail == "" {
		return errNoMail
	}
	channel := catalog.Channels[page.Subscribe.Mail]
	if channel == nil || channel.SMTP == "" {
		return fmt.Errorf("there is no smtp channel %s", page.Subscribe.Mail)
	}
	home := page.URL(m.ExternalURL())
	if home == "" {
		return errors.New("the mails link to the page: give it a domain, or set external-url")
	}
	// A letter that is on its way gets a moment to finish at shutdown.
	graceful, stop := backoff.WithGrace(ctx, settleGrace)
	defer stop()
	connected, cut := context.WithTimeout(graceful, cutAfter)
	defer cut()
	session, err := notify.NewSender("").OpenList(connected, channel)
	if err != nil {
		return err
	}
	defer session.Close()
	claimed, err := m.Store.ClaimSubscribers(ctx, name, batchSize, claimFor)
	if err != nil || len(claimed) == 0 {
		return cmp.Or(err, errNoMail)
	}
	b := &batch{desk: desk{page: page, home: home, key: catalog.LinkKey}, session: session}
	b.bulletins, b.failure = m.unheard(ctx, name, claimed)
	outcomes := b.send(ctx, claimed, m.pace)
	if b.refused > 0 {
		m.Log.WarnContext(ctx, "the mail server refused some subscribers", "page", name, "count", b.refused, "last", b.refusal)
	}
	settling, cancel := backoff.WithGrace(graceful, settleGrace)
	defer cancel()
	return errors.Join(b.failure, m.Store.SettleSubscribers(settling, outcomes))
}

// unheard returns the bulletins that any of the subscribers lacks.
func (m *Mailer) unheard(ctx context.Context, page string, claimed []monitor.Subscriber) ([]monitor.Bulletin, error) {
	least := int64(math.MaxInt64)
	for _, s := range claimed {
		if !s.ConfirmedAt.IsZero() {
			least = min(least, s.Heard)
		}
	}
	return m.Store.BulletinsAfter(ctx, page, least, giveUpAfter)
}

type batch struct {
	desk
	session *notify.ListSession
	// failure has ended the batch. refused counts the letters that failed by themselves.
	failure, refusal error
	refused          int
}

func (b *batch) send(ctx context.Context, claimed []monitor.Subscriber, pace *rate.Limiter) []store.Mailed {
	outcomes, began := make([]store.Mailed, len(claimed)), time.Now()
	for i, s := range claimed {
		outcomes[i] = store.Mailed{Subscriber: s, Unsent: true}
		if b.failure == nil && time.Since(began) < sendFor && pace.Wait(ctx) == nil {
			outcomes[i] = b.sendTo(s)
		}
	}
	return outcomes
}

func (b *batch) sendTo(s monitor.Subscriber) store.Mailed {
	letter, heard := b.letterTo(s)
	var failed *notify.LetterError
	if letter != nil {
		failed = b.session.Send(*letter)
	}
	if failed == nil {
		s.Heard, s.Failures = heard, 0
		return store.Mailed{Subscriber: s}
	}
	s.Failures++
	outcome := store.Mailed{Subscriber: s, Unsent: failed.Code != 0, Unknown: failed.Unknown, RetryIn: backoff.Delay(s.Failures, time.Hour)}
	if failed.Recipient {
		// That is from about a minute on, as greylisting and a full mailbox need time.
		b.refused, b.refusal, outcome.RetryIn = b.refused+1, failed, backoff.Delay(s.Failures+6, 6*time.Hour)
	} else {
		b.failure = failed
	}
	return outcome
}
