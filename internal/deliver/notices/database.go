package notices

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/monitor"
)

// watchDatabase tells the channels that the database is away, and that it is back. It
// tries each again until that works, but remembers nothing across a restart.
func (w *Watcher) watchDatabase(ctx context.Context) {
	var owed, told []string
	var event monitor.Event
	var retryAt time.Time
	for backoff.Sleep(ctx, reviewEvery) {
		now, stalled := time.Now(), w.awaySince()
		switch standing := w.database.Load(); {
		case standing == nil && !stalled.IsZero():
			notice := &monitor.Notice{Problem: monitor.DatabaseProblem, Reason: "results cannot be stored, so no alert is sent: see the log"}
			notice.Since = stalled
			w.database.Store(notice)
			event = databaseEvent(monitor.ProblemRaised, notice.Reason, stalled, now)
			catalog := w.catalog.Load()
			owed, told, retryAt = catalog.Resolve(catalog.Notices, now), nil, now
		case standing != nil && stalled.IsZero():
			w.database.Store(nil)
			event = databaseEvent(monitor.ProblemResolved, "", standing.Since, now)
			event.Until = now
			owed, told, retryAt = told, nil, now
		}
		if len(owed) > 0 && !now.Before(retryAt) {
			reached, failed := w.send(ctx, event, owed)
			owed, told, retryAt = failed, append(told, reached...), now.Add(resendEvery)
		}
	}
}

// awaySince is zero unless the database has been away for too long. An instance with only
// heartbeats and agents has no results of its own to tell by.
func (w *Watcher) awaySince() time.Time {
	if since := w.Stalled(); !since.IsZero() && (time.Since(since) >= storeWithin || w.database.Load() != nil) {
		return since
	}
	if since := time.UnixMicro(w.reviewedAt.Load()); time.Since(since) >= storeWithin {
		return since
	}
	return time.Time{}
}

func databaseEvent(kind monitor.EventType, reason string, since, now time.Time) monitor.Event {
	// With no counter to ask, the time keeps the sequence rising.
	return monitor.Event{ID: "evt_" + rand.Text(), Type: kind, At: now, Problem: monitor.DatabaseProblem, Sequence: now.UnixMilli(), Reason: reason, Since: since}
}

func (w *Watcher) send(ctx context.Context, event monitor.Event, channels []string) (reached, failed []string) {
	catalog := w.catalog.Load()
	channels = catalog.Existing(channels)
	errs := make([]error, len(channels))
	var sending sync.WaitGroup
	for i, name := range channels {
		sending.Go(func() { errs[i] = w.Sender().Send(ctx, catalog.Channels[name], event) })
	}
	sending.Wait()
	for i, name := range channels {
		if errs[i] == nil {
			reached = append(reached, name)
			continue
		}
		failed = append(failed, name)
		w.Log.Warn("cannot send a notice about the database", "channel", name, "error", errs[i])
	}
	return reached, failed
}
