package store

import (
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Timer is the clock of one heartbeat service. Its times are the database's.
type Timer struct {
	Service string
	// Schedule spells what the timer was set for, so that an edit restarts it.
	Schedule string
	// From is when the silence began.
	From time.Time
	// Runs have started and not finished, oldest first.
	Runs []Run
	// Firing are the alerts that Alertmanager has sent and not resolved, oldest first.
	Firing []FiringAlert
	// Excuse says how far the job is with its turn after maintenance.
	Excuse string
	Late   bool
	// LookAt is when there is next something to decide, and zero for never.
	LookAt time.Time
	// Version is zero for a timer that was never stored.
	Version int64
	// NewOutput is stored along with the timer, and is not read with it.
	NewOutput []monitor.Output
}

// FiringAlert is one of Alertmanager's. ID and Group are digests of its fingerprint and its group's key.
type FiringAlert struct {
	ID      string `json:"id"`
	Group   string `json:"group"`
	Summary string `json:"summary"`
	// HeardAt is in seconds since 1970.
	HeardAt int64 `json:"heardAt"`
}

// Run is one start of a job.
type Run struct {
	// ID is empty unless the job gave one.
	ID string `json:"id,omitempty"`
	// StartedAt is in microseconds since 1970.
	StartedAt int64 `json:"startedAt"`
}

// Start is when the job said that it began the run.
func (r Run) Start() time.Time { return time.UnixMicro(r.StartedAt).UTC() }

const selectTimers = `SELECT service, schedule, counted_from, runs, firing, excuse, late, look_at, version FROM heartbeat_timers `

func scanTimer(scan scanFunc) (t Timer, err error) {
	err = scan(&t.Service, &t.Schedule, &t.From, jsonText{&t.Runs}, jsonText{&t.Firing}, &t.Excuse, &t.Late, &t.LookAt, &t.Version)
	return t, err
}

// Timers returns the stored timers of the named services, or all if none is named.
func (s *Store) Timers(ctx context.Context, services ...string) ([]Timer, error) {
	if len(services) == 0 {
		return collect(ctx, s.read, scanTimer, selectTimers)
	}
	return collect(ctx, s.read, scanTimer, selectTimers+`WHERE service {in $1}`, services)
}

// DueTimers returns the timers whose LookAt has come, and those that were set
// before the clock stepped back.
func (s *Store) DueTimers(ctx context.Context, limit int) ([]Timer, error) {
	return collect(ctx, s.read, scanTimer, selectTimers+`
		WHERE look_at <= {now} OR look_at IS NOT NULL AND set_at > {now + $2}
		ORDER BY look_at LIMIT $1`, limit, time.Second)
}

// SetTimers stores timers, each of another service, and records their services' results
// in the same transaction. It does neither for one that is no longer at its Version, so
// a verdict of "late" cannot land after the ping that refutes it. It returns the
// services whose timers it stored.
func (s *Store) SetTimers(ctx context.Context, timers []Timer, results []monitor.Result) (stored map[string]bool, err error) {
	_, err = s.record(ctx, results, func(tx conn) ([]monitor.Result, error) {
		names, err := setTimers(ctx, tx, timers)
		stored = make(map[string]bool, len(names))
		for _, name := range names {
			stored[name] = true
		}
		if err == nil {
			err = addJobOutput(ctx, tx, slices.DeleteFunc(slices.Clone(timers), func(t Timer) bool { return !stored[t.Service] }))
		}
		return slices.DeleteFunc(slices.Clone(results), func(r monitor.Result) bool { return !stored[r.Service] }), err
	})
	return stored, err
}

func setTimers(ctx context.Context, tx conn, timers []Timer) ([]string, error) {
	rows := make([][]any, len(timers))
	for i, t := range timers {
		runs, err := jsonText{t.Runs}.Value()
		if err != nil {
			return nil, err
		}
		firing, err := jsonText{t.Firing}.Value()
		if err != nil {
			return nil, err
		}
		rows[i] = []any{t.Service, t.Schedule, t.From.UnixMicro(), runs, firing, t.Excuse, t.Late, microsOrNull(t.LookAt), t.Version + 1}
	}
	// Every instance locks them in the order of their names, so none deadlock.
	return collect(ctx, tx, scalar[string], `
		INSERT INTO heartbeat_timers (service, schedule, counted_from, runs, firing, excuse, late, look_at, set_at, version)
		SELECT service, schedule, counted_from, runs, firing, excuse, late, look_at, {now}, version
		FROM `+tx.rowSet("service text", "schedule text", "counted_from timestamptz", "runs text", "firing text", "excuse text", "late boolean", "look_at timestamptz", "version bigint")+` given
		WHERE true ORDER BY service
		ON CONFLICT (service) DO UPDATE SET
			schedule = excluded.schedule, counted_from = excluded.counted_from, runs = excluded.runs, firing = excluded.firing, excuse = excluded.excuse,
			late = excluded.late, look_at = excluded.look_at, set_at = excluded.set_at, version = excluded.version
		WHERE heartbeat_timers.version + 1 = excluded.version
		RETURNING service`, jsonText{rows})
}

// ListeningBreak is how long all instances must be silent for it to count as a break.
const ListeningBreak = 10 * time.Second

// Listen notes that pings and agents can be heard now, and returns since when some
// instance has said so without a break.
func (s *Store) Listen(ctx context.Context) (since time.Time, err error) {
	return scalar[time.Time](s.write.row(ctx, `
		INSERT INTO heartbeat_listening (id, since, heard_at) VALUES (1, {now}, {now})
		ON CONFLICT (id) DO UPDATE SET heard_at = excluded.heard_at, since = CASE
			WHEN heartbeat_listening.heard_at BETWEEN {now - $1} AND {now + $1} THEN heartbeat_listening.since
			ELSE excluded.since END
		RETURNING since`, ListeningBreak))
}
