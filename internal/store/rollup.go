package store

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
)

// An hour is always rolled up afresh from the raw rows, never adjusted. So it does
// not matter when, how often or in what order its results arrived.

const (
	// rollHours is the most of one service that is rolled up at a time.
	rollHours = 31 * 24
	// rollsPerCommit keeps a transaction short enough not to hold up results.
	rollsPerCommit = 500
)

// roll is the new hourly rollups of one run of a service's marked hours.
type roll struct {
	marks []mark
	span  monitor.Span
	rows  []rollupRow
	// next is the hour after the run, if a result reaches into it and it has not
	// been counted. A nightly job's one result fills many hours so.
	next []mark
}

// RollUp brings the rollups of every hour that has ended up to date.
func (s *Store) RollUp(ctx context.Context) error { return s.RollUpBefore(ctx, time.Time{}) }

// RollUpBefore is RollUp for the hours that begin before cutoff, or for all if
// that is zero. Their raw rows can be deleted afterwards.
func (s *Store) RollUpBefore(ctx context.Context, cutoff time.Time) error {
	now, err := s.Now(ctx)
	if err != nil {
		return err
	}
	if rolled := rolledUntil(now); cutoff.IsZero() || cutoff.After(rolled) {
		cutoff = rolled
	}
	if err := s.finishRenames(ctx); err != nil {
		return err
	}
	if err := s.catchUp(ctx, `true`); err != nil {
		return err
	}
	if err := s.rollUp(ctx, cutoff, rolledUntil(now), `SELECT DISTINCT service FROM rollups_pending WHERE hour < $1`, cutoff); err != nil {
		return err
	}
	return s.measureEnded(ctx, rolledUntil(now))
}

// rollUp goes on until the query, which lists services with marks before cutoff, finds none.
func (s *Store) rollUp(ctx context.Context, cutoff, rolled time.Time, pending string, args ...any) error {
	for {
		names, err := collect(ctx, s.read, scalar[string], pending, args...)
		if err != nil || len(names) == 0 {
			return err
		}
		oldest, err := scalar[time.Time](s.read.row(ctx, `SELECT `+oldestUnrolled))
		if err != nil || oldest.IsZero() {
			return err
		}
		past, err := s.Past(ctx, names, oldest)
		if err != nil {
			return err
		}
		// Instances that start together then rarely do the same work.
		rand.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		var rolls []roll
		rows := 0
		for i, name := range names {
			made, err := s.makeRolls(ctx, past.Life(name), cutoff, rolled)
			if err != nil {
				return fmt.Errorf("roll up %s: %w", name, err)
			}
			for _, r := range made {
				rolls, rows = append(rolls, r), rows+len(r.rows)+1
			}
			if rows >= rollsPerCommit || i == len(names)-1 {
				if err := s.saveRolls(ctx, rolls, past.Revision); err != nil {
					return fmt.Errorf("store rollups: %w", err)
				}
				rolls, rows = nil, 0
			}
		}
	}
}

// makeRolls reads the history of a service's oldest marks, outside any transaction.
func (s *Store) makeRolls(ctx context.Context, life uptime.Life, cutoff, rolled time.Time) ([]roll, error) {
	marks, err := readMarks(ctx, s.read, life.Name(), time.Time{}, cutoff, ``)
	if err != nil || len(marks) == 0 {
		return nil, err
	}
	limit := marks[0].hour.Add(rollHours * time.Hour)
	if limit.After(rolled) {
		limit = rolled
	}
	var rolls []roll
	for len(marks) > 0 && marks[0].hour.Before(limit) {
		// A run goes as far as a result in its last marked hour can reach.
		from, to, n := marks[0].hour, marks[0].hour, 0
		for ; n < len(marks) && !marks[n].hour.After(to) && marks[n].hour.Before(limit); n++ {
			to = uptime.Hourly.Ceil(marks[n].hour.Add(time.Hour).Add(life.Reach()))
		}
		cut := to.After(limit)
		if cut {
			to = limit
		}
		r, reachesOn, err := s.makeRoll(ctx, life, from, to)
		if err != nil {
			return nil, err
		}
		r.marks, marks = marks[:n], marks[n:]
		if cut && reachesOn {
			r.next = []mark{{service: life.Name(), hour: to}}
		}
		rolls = append(rolls, r)
	}
	return rolls, nil
}

func (s *Store) makeRoll(ctx context.Context, life uptime.Life, from, to time.Time) (r roll, reachesOn bool, err error) {
	hours, err := uptime.Bounds(from, to, time.Hour)
	if err != nil {
		return r, false, err
	}
	timeline, err := s.timeline(ctx, life, hours)
	if err != nil {
		return r, false, err
	}
	r.span, reachesOn = monitor.Span{From: from, To: to}, timeline.Close()
	for location, tallies := range timeline.Tallies {
		// An empty hour is written too: a late result may have cut short one that filled it.
		for i := range tallies {
			if life.Key(location, hours[i]) == location {
				r.rows = append(r.rows, newRollupRow(life.Name(), location, uptime.Hourly, hours[i], &tallies[i]))
			}
		}
	}
	return r, reachesOn, nil
}

// saveRolls skips a roll whose marks have changed, or whose service has been edited since
// the revision that it was made at. Its hours are rolled up again.
func (s *Store) saveRolls(ctx context.Context, rolls []roll, revision int64) error {
	slices.SortStableFunc(rolls, func(a, b roll) int { return cmp.Compare(a.marks[0].service, b.marks[0].service) })
	return s.inTx(ctx, func(tx conn) error {
		if tx.postgres {
			// A day is the sum of its hours, so two of these must not interleave.
			if _, err := tx.exec(ctx, `SELECT pg_advisory_xact_lock($1)`, rollupLock); err != nil {
				return err
			}
		}
		edited, err := collect(ctx, tx, scalar[string], `SELECT name FROM services WHERE revision > $1`, revision)
		if err != nil {
			return err
		}
		var hours []rollupRow
		for _, r := range rolls {
			service, from, to := r.marks[0].service, r.marks[0].hour, r.marks[len(r.marks)-1].hour.Add(time.Hour)
			current, err := readMarks(ctx, tx, service, from, to, `{for update}`)
			if err != nil {
				return err
			}
			if !slices.Equal(current, r.marks) || slices.Contains(edited, service) {
				continue
			}
			if err := dropMarks(ctx, tx, r.marks); err != nil {
				return err
			}
			for _, next := range r.next {
				if _, err := tx.exec(ctx, `INSERT INTO rollups_pending VALUES ($1, $2, 0) ON CONFLICT DO NOTHING`, service, next.hour); err != nil {
					return err
				}
			}
			hours = append(hours, r.rows...)
		}
		expired, err := expiredBefore(ctx, tx)
		if err != nil {
			return err
		}
		if err := putRollups(ctx, tx, hours, expired); err != nil {
			return err
		}
		if err := sumDays(ctx, tx, hours); err != nil || len(hours) == 0 {
			return err
		}
		return forgetMeasures(ctx, tx, rolls, expired)
	})
}

// dropMarks goes by the stamps too, since a mark between two of these may have
// been committed after they were locked.
func dropMarks(ctx context.Context, tx conn, marks []mark) error {
	stamps := make([]int64, len(marks))
	for i, m := range marks {
		stamps[i] = m.stamp
	}
	_, err := tx.exec(ctx, `DELETE FROM rollups_pending WHERE service = $1 AND hour BETWEEN $2 AND $3 AND stamp {in $4}`,
		marks[0].service, marks[0].hour, marks[len(marks)-1].hour, stamps)
	return err
}
