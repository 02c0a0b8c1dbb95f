package heartbeat

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
)

// maxMessage bounds what a job says about its failure, in bytes.
const maxMessage = 1000

// ping is what a job reports, by whichever route.
type ping struct {
	// status is empty for the start of a run.
	status  monitor.Status
	message string
	// duration is monitor.NoDuration unless the job timed itself.
	duration time.Duration
}

// take stores a ping. One for a paused service changes nothing.
func (w *Watcher) take(ctx context.Context, svc *monitor.Service, p ping) error {
	if err := w.pings.Take(svc.Name); err != nil || svc.Paused {
		return err
	}
	for {
		if err := w.try(ctx, svc, p); !errors.Is(err, store.ErrStale) {
			return err
		}
	}
}

func (w *Watcher) try(ctx context.Context, svc *monitor.Service, p ping) error {
	t, err := w.store.Timer(ctx, svc.Name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	now, err := w.store.Now(ctx)
	if err != nil {
		return err
	}
	if t.Service = svc.Name; t.Schedule != scheduleOf(svc) {
		t = restart(t, svc, now)
	}
	if p.status == "" {
		return w.commit(ctx, start(t, svc, now))
	}

	result := monitor.Result{Service: svc.Name, Status: p.status, CheckedAt: now, Duration: p.duration}
	if p.duration == monitor.NoDuration && !t.StartedAt.IsZero() && now.Sub(t.StartedAt) <= longestRun {
		result.Duration = max(0, now.Sub(t.StartedAt))
	}
	if p.status == monitor.Down {
		// A script that traces its commands prints its own URL.
		message := secret.HiderOf(svc).Hide(strings.TrimSpace(p.message), maxMessage)
		result.Reason = cmp.Or(probe.Printable(message, maxMessage), "the job reported a failure")
	}
	// An outcome replaces the whole timer, so whatever came meanwhile does not matter.
	t.Version = store.AnyTimer
	return w.commit(ctx, finish(t, svc, p.status, now), result)
}

// longestRun keeps a duration within what history can hold.
const longestRun = 24 * monitor.Day
