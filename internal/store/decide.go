package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
)

// decide is the one door to states, incidents, notices and the outbox. It locks and
// loads what the inputs need, has alerting decide, and writes each table in one
// statement. An edit gives the catalog as it leaves it, and others give nil.
func (s *Store) decide(ctx context.Context, tx conn, catalog *monitor.Catalog, in alerting.Inputs) (alerting.Effects, error) {
	states, err := lockStates(ctx, tx, in)
	if err != nil {
		return alerting.Effects{}, err
	}
	snapshot, err := s.snapshot(ctx, tx, alerting.Snapshot{Catalog: catalog, States: states}, &in, `{for update}`)
	if err != nil {
		return alerting.Effects{}, err
	}
	effects := alerting.Decide(snapshot, in)
	return effects, writeEffects(ctx, tx, snapshot, &effects)
}

// snapshot completes one that has its states. It is read after their locks are held,
// and so sees every edit, silence and delivery that held them before.
func (s *Store) snapshot(ctx context.Context, c conn, snapshot alerting.Snapshot, in *alerting.Inputs, lock string) (_ alerting.Snapshot, err error) {
	snapshot.NewEventID = func() string { return "evt_" + rand.Text() }
	if in.NeedNotices() {
		snapshot.Notices, err = loadNotices(ctx, c, lock)
		if err != nil {
			return snapshot, err
		}
	}
	known := s.catalog.Load()
	var revision int64
	if err := c.row(ctx, `SELECT {now}, value FROM counters WHERE name = 'catalog'`)(&snapshot.Now, &revision); err != nil {
		return snapshot, err
	}
	if snapshot.Catalog == nil {
		snapshot.Catalog, err = s.catalogAt(ctx, c, known, revision)
		if err != nil {
			return snapshot, err
		}
	}
	snapshot.Holds, err = loadHolds(ctx, c, snapshot, in.Troubled(snapshot.States))
	if err != nil {
		return snapshot, err
	}
	snapshot.Locations, err = loadLocations(ctx, c, snapshot.Catalog)
	if err != nil {
		return snapshot, err
	}
	if in.Troubles != nil {
		in.Troubles, err = loadTroubles(ctx, c)
		if err != nil {
			return snapshot, err
		}
	}
	return snapshot, cmp.Or(traceDeliveries(ctx, c, in.Stuck), traceDeliveries(ctx, c, in.Resend))
}

func loadHolds(ctx context.Context, c conn, snapshot alerting.Snapshot, names []string) (holds alerting.Holds, err error) {
	if len(names) == 0 {
		return holds, nil
	}
	holds.Silenced = map[alerting.Target]bool{}
	err = c.each(ctx, func(scan scanFunc) error {
		var target alerting.Target
		err := scan(&target.Service, &target.Group)
		holds.Silenced[target] = true
		return err
	}, `SELECT coalesce(service, ''), coalesce(service_group, '') FROM silences WHERE ends_at > {now}`)
	if awaiting := snapshot.Awaiting(names); err == nil && len(awaiting) > 0 {
		holds.Undelivered, err = undelivered(ctx, c, awaiting)
	}
	parents := slices.DeleteFunc(alerting.Parents(snapshot.Catalog, names), func(name string) bool { return snapshot.States[name] != nil })
	if err != nil || len(parents) == 0 {
		return holds, err
	}
	holds.Parents, err = loadStates(ctx, c, selectStates+`WHERE service {in $1}`, parents)
	return holds, err
}

// writeEffects runs while the subjects' locks are held, so their rows in the outbox
// are in the order of their events.
func writeEffects(ctx context.Context, tx conn, snapshot alerting.Snapshot, e *alerting.Effects) error {
	for _, write := range []func() error{
		func() error { return insertRows(ctx, tx, e.History) },
		func() error { return putMarks(ctx, tx, newMarks(snapshot, e.History)) },
		func() error { return closeIncidents(ctx, tx, e.Closed) },
		func() error { return openIncidents(ctx, tx, e) },
		func() error { return writeLog(ctx, tx, e.Log) },
		func() error { return saveStates(ctx, tx, snapshot.Catalog, e.States) },
		func() error { return saveNotices(ctx, tx, e.Notices) },
		func() error { return shareAlerts(ctx, tx, snapshot.Catalog, e) },
		func() error { return withdrawReminders(ctx, tx, e.DropReminders) },
		func() error { return replaceReminders(ctx, tx, e.Replaced) },
		func() error { return requeue(ctx, tx, e.Requeue) },
		func() error { return abandon(ctx, tx, e.Forward, monitor.DeliveryForwarded) },
		func() error { return abandon(ctx, tx, e.Park, monitor.DeliveryParked) },
		func() error { return enqueue(ctx, tx, e.Dispatches) },
	} {
		if err := write(); err != nil {
			return err
		}
	}
	return nil
}

// newMarks leaves out the current hour of a service whose last result has marked it.
func newMarks(snapshot alerting.Snapshot, rows []monitor.Result) (marks []mark) {
	hour := uptime.Hourly.Floor(snapshot.Now)
	for i := range rows {
		m, state := markOf(&rows[i]), snapshot.States[rows[i].Service]
		if state == nil || !m.hour.Equal(hour) || !hour.Equal(uptime.Hourly.Floor(state.CheckedAt)) {
			marks = append(marks, m)
		}
	}
	return marks
}

// decideAlone is decide in a transaction of its own.
func (s *Store) decideAlone(ctx context.Context, in alerting.Inputs) error {
	defer s.signalQueued()
	return s.inTx(ctx, func(tx conn) error {
		_, err := s.decide(ctx, tx, nil, in)
		return err
	})
}
