package store

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// holds decides whether bad news waits: for a maintenance window, a silence, an
// acknowledgement or a dependency. It reads what it needs only when news is due.
type holds struct {
	conn     conn
	catalog  *monitor.Catalog
	calendar *monitor.Calendar
	// now is the database's clock.
	now    time.Time
	states map[string]*monitor.State
	// silenced has the services and groups under a silence, and is nil until read.
	silenced map[silenceTarget]bool
	// awaited collects the services whose fresh check an alert waits for.
	awaited []string
}

type silenceTarget struct{ service, group string }

func newHolds(ctx context.Context, c conn, catalog *monitor.Catalog, states map[string]*monitor.State) (holds, error) {
	now, err := c.now(ctx)
	return holds{conn: c, catalog: catalog, calendar: monitor.NewCalendar(catalog.Windows), now: now, states: maps.Clone(states)}, err
}

// release returns the news that is due and not held back, if there is any.
func (h *holds) release(ctx context.Context, svc *monitor.Service, state *monitor.State, at time.Time) (monitor.EventType, error) {
	news := state.Due(svc, at)
	if news == "" || svc.Paused || h.calendar.Covers(svc, at) {
		return "", nil
	}
	if held, err := h.isSilenced(ctx, svc); held || err != nil {
		return "", err
	}
	if held, err := h.isExplained(ctx, svc, state, at); held || err != nil {
		return "", err
	}
	if news == monitor.ServiceReminder {
		acknowledged, err := scalar[bool](h.conn.row(ctx, `SELECT acknowledged_at IS NOT NULL FROM incidents WHERE id = $1`, state.Outage.Incident))
		if acknowledged || err != nil {
			return "", err
		}
	}
	return news, nil
}

func (h *holds) isSilenced(ctx context.Context, svc *monitor.Service) (bool, error) {
	var err error
	if h.silenced == nil {
		h.silenced = map[silenceTarget]bool{}
		err = h.conn.each(ctx, func(scan scanFunc) error {
			var target silenceTarget
			err := scan(&target.service, &target.group)
			h.silenced[target] = true
			return err
		}, `SELECT coalesce(service, ''), coalesce(service_group, '') FROM silences WHERE ends_at > {now}`)
	}
	return h.silenced[silenceTarget{service: svc.Name}] || svc.Group != "" && h.silenced[silenceTarget{group: svc.Group}], err
}

func (h *holds) isExplained(ctx context.Context, svc *monitor.Service, state *monitor.State, at time.Time) (bool, error) {
	var awaited []string
	for _, name := range svc.DependsOn {
		if h.states[name] == nil {
			found, err := loadStates(ctx, h.conn, selectStates+`WHERE service = $1`, name)
			if err != nil {
				return false, err
			}
			h.states[name] = found[name]
		}
		parent := h.catalog.Services[name]
		if parent == nil || h.states[name] == nil {
			continue
		}
		blame := h.states[name].Explains(parent, svc, state, at)
		// Two edits at once, or a restore, can close a circle that each alone would
		// not. Its services would then hold back each other's alerts for ever.
		if blame == monitor.NotTheCause || h.catalog.DependsOn(name, svc.Name) {
			continue
		}
		switch blame {
		case monitor.NeedsACheck:
			awaited = append(awaited, name)
		case monitor.CameBack:
			awaited = append(awaited, svc.Name)
		default:
			return true, nil
		}
	}
	h.awaited = append(h.awaited, awaited...)
	return len(awaited) > 0, nil
}

// Released says what ReleaseAlerts did.
type Released struct {
	Events int
	// Awaited are the services whose next check some alert is waiting for.
	Awaited []string
}

// ReleaseAlerts announces the outages that nothing holds back any longer. Without
// it they would wait for their service's next check, which may be hours away.
func (s *Store) ReleaseAlerts(ctx context.Context) (Released, error) {
	waiting, err := loadStates(ctx, s.read, selectStates+`
		WHERE status = 'DOWN' AND service NOT IN (SELECT service FROM incidents WHERE ended_at IS NULL AND announced)`)
	if err != nil || len(waiting) == 0 {
		return Released{}, err
	}
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return Released{}, err
	}
	// A first look without locks, since an outage may be held for days.
	h, err := newHolds(ctx, s.read, catalog, waiting)
	if err != nil {
		return Released{}, err
	}
	var free []string
	for name, state := range waiting {
		if svc := catalog.Services[name]; svc != nil && stillDown(svc, state, h.now) {
			if state.WouldOpen(svc, h.now) && !h.calendar.Covers(svc, h.now) {
				h.awaited = append(h.awaited, name)
			}
			news, err := h.release(ctx, svc, state, h.now)
			if err != nil {
				return Released{}, err
			}
			if news != "" {
				free = append(free, name)
			}
		}
	}
	released := Released{Awaited: h.awaited}
	if len(free) == 0 {
		return released, nil
	}
	err = s.inTx(ctx, func(tx conn) error {
		l, err := openLedger(ctx, tx, catalog, free)
		if err != nil {
			return err
		}
		for name, state := range l.locked {
			err = errors.Join(err, l.announce(ctx, catalog.Services[name], state, l.now))
		}
		if released.Events = len(l.outgoing); err != nil {
			return err
		}
		return l.close(ctx)
	})
	if err == nil && released.Events > 0 {
		s.signalQueued()
	}
	return released, err
}

func stillDown(svc *monitor.Service, state *monitor.State, now time.Time) bool {
	status, _ := state.Current(svc, now)
	return status == monitor.Down
}
