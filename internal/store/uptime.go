package store

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
)

// UptimeQuery asks how services spent some periods.
type UptimeQuery struct {
	Services []string
	// Location is empty for each service as a whole.
	Location string
	// Bounds rise, and n+1 of them make n periods. Whole days and hours of UTC are
	// read from rollups; only what is left over, and the current hour, from raw rows.
	Bounds []time.Time
	// Latency asks for the percentiles, which cost more than the rest.
	Latency bool
	// Uncorrected asks for the figures as they would be without any correction.
	Uncorrected bool
}

// Uptime returns the periods of each service.
func (s *Store) Uptime(ctx context.Context, q UptimeQuery) (map[string][]monitor.Period, error) {
	periods := make(map[string][]monitor.Period, len(q.Services))
	return periods, s.tally(ctx, q, func(name string, tallies []uptime.Tally, now time.Time) (err error) {
		periods[name] = make([]monitor.Period, len(tallies))
		for i := 0; i < len(tallies) && err == nil; i++ {
			periods[name][i], err = tallies[i].Period(q.Bounds[i], q.Bounds[i+1], now)
		}
		return err
	})
}

// UptimeOver is one period made of some spans, which are in order and apart.
func (s *Store) UptimeOver(ctx context.Context, service string, spans []monitor.Span) (monitor.Period, error) {
	return s.uptimeOver(ctx, UptimeQuery{Services: []string{service}, Latency: true}, spans)
}

// UncorrectedOver is UptimeOver as it would be without any correction.
func (s *Store) UncorrectedOver(ctx context.Context, service string, spans []monitor.Span) (monitor.Period, error) {
	return s.uptimeOver(ctx, UptimeQuery{Services: []string{service}, Uncorrected: true}, spans)
}

func (s *Store) uptimeOver(ctx context.Context, q UptimeQuery, spans []monitor.Span) (whole monitor.Period, _ error) {
	for _, span := range spans {
		q.Bounds = append(q.Bounds, span.From, span.To)
	}
	err := s.tally(ctx, q, func(_ string, tallies []uptime.Tally, now time.Time) (err error) {
		var sum uptime.Tally
		start, end := spans[0].From, spans[0].From
		for i, span := range spans {
			end = end.Add(max(span.Within(time.Time{}, now).To.Sub(span.From), 0))
			if err := sum.Add(tallies[2*i], tallies[2*i].Latencies()); err != nil {
				return err
			}
		}
		whole, err = sum.Period(start, end, end)
		whole.End = spans[len(spans)-1].To
		return err
	})
	return whole, err
}

// tally calls visit with each service's tallies, as they stand now.
func (s *Store) tally(ctx context.Context, q UptimeQuery, visit func(name string, tallies []uptime.Tally, now time.Time) error) error {
	now, err := s.Now(ctx)
	if err != nil {
		return err
	}
	if err := s.catchUp(ctx, `service {in $1}`, q.Services); err != nil {
		return err
	}
	rolled := rolledUntil(now)
	err = s.rollUp(ctx, rolled, rolled, `SELECT DISTINCT service FROM rollups_pending WHERE service {in $1} AND hour < $2`, q.Services, rolled)
	if err != nil {
		return err
	}
	past, err := s.Past(ctx, q.Services, q.Bounds[0])
	if err != nil {
		return err
	}
	var corrections []correction
	if whole := (monitor.Span{From: q.Bounds[0], To: q.Bounds[len(q.Bounds)-1]}); !q.Uncorrected && !whole.IsEmpty() {
		corrections, err = s.corrections(ctx, q.Services, whole)
		if err != nil {
			return err
		}
	}
	plan := uptime.Plan(q.Bounds, rolled, now)
	// A few services at a time bound the memory that their sketches take.
	for names := range slices.Chunk(q.Services, 100) {
		sums := uptimeSums{q, past, make(map[string][]uptime.Tally, len(names))}
		for _, name := range names {
			sums.tallies[name] = make([]uptime.Tally, len(q.Bounds)-1)
		}
		for _, stretch := range plan {
			add := sums.addRollups
			if stretch.Grain == uptime.Raw {
				add = sums.addRaw
			}
			if err := add(ctx, s, stretch); err != nil {
				return fmt.Errorf("read the uptime: %w", err)
			}
		}
		for _, c := range corrections {
			if sums.tallies[c.Service] == nil {
				continue
			}
			if err := sums.correct(ctx, s, c); err != nil {
				return fmt.Errorf("apply a correction: %w", err)
			}
		}
		for name, tallies := range sums.tallies {
			if err := visit(name, tallies, now); err != nil {
				return err
			}
		}
	}
	return nil
}

type uptimeSums struct {
	UptimeQuery
	past    *Past
	tallies map[string][]uptime.Tally
}

// periodOf is the index of the period that t is in.
func (u *uptimeSums) periodOf(t time.Time) int {
	return sort.Search(len(u.Bounds), func(i int) bool { return u.Bounds[i].After(t) }) - 1
}

func (u *uptimeSums) addRollups(ctx context.Context, s *Store, in uptime.Stretch) error {
	for _, key := range slices.Compact([]string{uptime.Whole, u.Location}) {
		err := eachRollup(ctx, s.read, sortedKeys(u.tallies), key, in, u.Latency, func(row rollupRow) error {
			if u.Location != uptime.Whole && u.past.Life(row.service).Key(u.Location, row.start) != key {
				return nil
			}
			return u.tallies[row.service][u.periodOf(row.start)].Add(row.tally, row.latency)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *uptimeSums) addRaw(ctx context.Context, s *Store, in uptime.Stretch) error {
	first, last := u.periodOf(in.From), u.periodOf(in.To.Add(-1))
	bounds := slices.Concat([]time.Time{in.From}, u.Bounds[first+1:last+1], []time.Time{in.To})
	for name, sums := range u.tallies {
		life := u.past.Life(name)
		timeline, err := s.timeline(ctx, life, bounds)
		if err != nil {
			return err
		}
		timeline.Close()
		for i := range len(bounds) - 1 {
			own := timeline.Tallies[life.Key(u.Location, bounds[i])]
			if own == nil {
				continue
			}
			tally := own[i]
			var latencies []byte
			if u.Latency {
				latencies = tally.Latencies()
			}
			if err := sums[first+i].Add(tally, latencies); err != nil {
				return err
			}
		}
	}
	return nil
}

// timeline feeds a service's raw rows between the bounds into a Timeline, after
// the few from before them that may reach in.
func (s *Store) timeline(ctx context.Context, life uptime.Life, bounds []time.Time) (*uptime.Timeline, error) {
	const rows = `
		SELECT status, checked_at, coalesce(duration_ms, -1), coalesce(location, 'local'),
		       coalesce(detail LIKE '%"maintenance":true%', false), coalesce(detail LIKE '%"stray":true%', false)
		FROM health_check_history WHERE service = $1 AND checked_at >= $2 AND checked_at < $3 `
	read := func(scan scanFunc) (monitor.Result, error) {
		var r monitor.Result
		var milliseconds int64
		err := scan((*string)(&r.Status), &r.CheckedAt, &milliseconds, &r.Location, &r.Detail.Maintenance, &r.Detail.Stray)
		r.Duration = time.Duration(milliseconds) * time.Millisecond
		return r, err
	}
	from, to := ceilMicro(bounds[0]), ceilMicro(bounds[len(bounds)-1])
	before, err := collect(ctx, s.read, read, rows+`ORDER BY checked_at DESC, id DESC LIMIT $4`,
		life.Name(), from.Add(-life.Reach()), from, 16*life.MostLocations())
	if err != nil {
		return nil, err
	}
	timeline := uptime.NewTimeline(life, bounds)
	for _, r := range slices.Backward(before) {
		if err := timeline.Add(r); err != nil {
			return nil, err
		}
	}
	return timeline, s.read.each(ctx, func(scan scanFunc) error {
		r, err := read(scan)
		if err != nil {
			return err
		}
		return timeline.Add(r)
	}, rows+`ORDER BY checked_at, id`, life.Name(), from, to)
}
