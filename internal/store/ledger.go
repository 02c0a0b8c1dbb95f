package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/tocsin/tocsin/internal/history/uptime"
	"github.com/tocsin/tocsin/internal/monitor"
)

// ledger changes the states of some services inside one transaction, and writes
// the incidents and events that the changes call for.
type ledger struct {
	holds
	locked   map[string]*monitor.State
	outgoing []monitor.Dispatch
	marks    []mark
}

func openLedger(ctx context.Context, tx conn, catalog *monitor.Catalog, names []string) (*ledger, error) {
	locked, err := lockStates(ctx, tx, names)
	if err != nil {
		return nil, err
	}
	h, err := newHolds(ctx, tx, catalog, locked)
	return &ledger{holds: h, locked: locked}, err
}

// enter takes in one result, and reports whether it belongs in the history.
func (l *ledger) enter(ctx context.Context, r *monitor.Result) (bool, error) {
	r.Location, r.CheckedAt = cmp.Or(r.Location, monitor.Local), r.CheckedAt.Truncate(time.Microsecond).UTC()
	r.Reason = storable(r.Reason)
	svc, state := l.catalog.Services[r.Service], l.locked[r.Service]
	if state != nil && state.Repeats(r) {
		return false, nil
	}
	// The service's last result has marked the current hour, if it fell in it.
	m := markOf(r)
	if state == nil || !m.hour.Equal(uptime.Hourly.Floor(l.now)) || !m.hour.Equal(uptime.Hourly.Floor(state.CheckedAt)) {
		l.marks = append(l.marks, m)
	}
	if svc == nil || state == nil {
		return true, nil
	}
	r.Detail.Maintenance = l.calendar.Covers(svc, r.CheckedAt)
	if !state.Apply(svc, r) {
		return true, nil
	}

	if since, ok := state.Opens(svc, r); ok {
		id, err := openIncident(ctx, l.conn, svc.Name, since, r.Reason)
		if err != nil {
			return false, err
		}
		state.Outage = &monitor.Episode{Incident: id, Since: since}
	} else if since, ok := state.Closes(svc, r); ok {
		if err := l.endOutage(ctx, svc, state, since, r.CheckedAt, ""); err != nil {
			return false, err
		}
	}
	if state.Clears(svc) {
		l.endSlowdown(svc, state, r.CheckedAt, "")
	}
	return true, l.announce(ctx, svc, state, r.CheckedAt)
}

// announce sends the bad news that is due, unless something holds it back.
func (l *ledger) announce(ctx context.Context, svc *monitor.Service, state *monitor.State, at time.Time) error {
	news, err := l.release(ctx, svc, state, at)
	if err != nil || news == "" {
		return err
	}
	l.send(state.Announce(svc, news, at))
	if news != monitor.ServiceDown {
		return nil
	}
	return l.conn.execOne(ctx, `UPDATE incidents SET announced = true WHERE id = $1`, state.Outage.Incident)
}

// endOutage closes the incident, if there is one. Nothing holds back good news.
func (l *ledger) endOutage(ctx context.Context, svc *monitor.Service, state *monitor.State, ended, at time.Time, reason string) error {
	outage := state.Outage
	if outage == nil {
		return nil
	}
	state.Outage = nil
	if !outage.ToldAt.IsZero() {
		l.send(state.AllClear(svc, outage, reason, at))
	}
	return l.conn.execOne(ctx, `UPDATE incidents SET ended_at = $2 WHERE id = $1`, outage.Incident, ended)
}

func (l *ledger) endSlowdown(svc *monitor.Service, state *monitor.State, at time.Time, reason string) {
	if state.Slowdown != nil {
		l.send(state.AllClear(svc, state.Slowdown, reason, at))
		state.Slowdown = nil
	}
}

func (l *ledger) send(event monitor.Event, channels []string) {
	event.ID = "evt_" + rand.Text()
	l.outgoing = append(l.outgoing, monitor.Dispatch{Event: event, Channels: channels})
}

// close writes the states and the outbox. The states' locks are held until the
// commit, so a service's rows in the outbox are in the order of its events.
func (l *ledger) close(ctx context.Context) error {
	if err := putMarks(ctx, l.conn, l.marks); err != nil {
		return err
	}
	if err := saveStates(ctx, l.conn, l.locked); err != nil || len(l.outgoing) == 0 {
		return err
	}
	return enqueue(ctx, l.conn, l.outgoing)
}
