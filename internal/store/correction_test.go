package store_test

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// correctable is three days of a service that is checked every five minutes, with what each
// minute should count as.
type correctable struct {
	*testing.T
	store           *store.Store
	down, corrected [3 * 24 * 60]bool
}

func (*correctable) at(minute int) time.Time {
	return time.Date(2024, 3, 1, 0, minute, 0, 0, time.UTC)
}

func newCorrectable(t *testing.T, s *store.Store, random *rand.Rand) *correctable {
	c := &correctable{T: t, store: s}
	storetest.Create(t, s, &monitor.Service{Name: "api", Interval: monitor.Duration(5 * time.Minute)})
	checks := storetest.Checks("api", c.at(0), 5*time.Minute, len(c.down)/5+1)
	for i := range len(checks) - 1 {
		if random.IntN(3) == 0 {
			checks[i].Status = monitor.Down
			copy(c.down[5*i:], []bool{true, true, true, true, true})
		}
	}
	storetest.Backfill(t, s, checks)
	return c
}

func (c *correctable) correct(from, to int) (id int64, _ error) {
	made := monitor.Correction{Service: "api", Span: monitor.Span{From: c.at(from), To: c.at(to)}, Reason: "planned"}
	err := c.store.AddCorrection(c.Context(), &made)
	for minute := from; minute < to && err == nil; minute++ {
		c.corrected[minute] = true
	}
	return made.ID, err
}

// compare has the store's figures, with and without the corrections, agree with a count of the minutes.
func (c *correctable) compare(minutes ...int) {
	c.Helper()
	q := store.UptimeQuery{Services: []string{"api"}}
	for _, minute := range minutes {
		q.Bounds = append(q.Bounds, c.at(minute))
	}
	for _, q.Uncorrected = range []bool{false, true} {
		periods, err := c.store.Uptime(c.Context(), q)
		if err != nil {
			c.Fatal(err)
		}
		for i, got := range periods["api"] {
			var up, down, maintenance time.Duration
			for minute := minutes[i]; minute < minutes[i+1]; minute++ {
				switch {
				case c.corrected[minute] && !q.Uncorrected:
					maintenance += time.Minute
				case c.down[minute]:
					down += time.Minute
				default:
					up += time.Minute
				}
			}
			if got.Up != up || got.Down != down || got.Maintenance != maintenance {
				c.Errorf("minutes %d to %d, uncorrected %t: up %s, down %s, maintenance %s; want %s, %s, %s",
					minutes[i], minutes[i+1], q.Uncorrected, got.Up, got.Down, got.Maintenance, up, down, maintenance)
			}
		}
	}
}

func TestCorrectionsCountToTheMinuteBeforeAndAfterTheChecksExpire(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		random := rand.New(rand.NewPCG(1, 2))
		c := newCorrectable(t, s, random)
		every := func(step int) (minutes []int) {
			for minute := 0; minute <= len(c.down); minute += step {
				minutes = append(minutes, minute)
			}
			return minutes
		}
		// Two lie in one hour, one fills an hour, one crosses an hour's end, and the last holds a whole day.
		var last int64
		for _, span := range [][2]int{{7, 19}, {19, 44}, {120, 180}, {230, 251}, {300, 333}, {1391, 2957}} {
			var err error
			last, err = c.correct(span[0], span[1])
			if err != nil {
				t.Fatal(err)
			}
		}
		if _, err := c.correct(43, 50); !errors.Is(err, store.ErrExists) {
			t.Errorf("one that overlaps: %v", err)
		}
		for _, step := range []int{13, 60, 97, 1440, len(c.down)} {
			c.compare(every(step)...)
		}
		for range 10 {
			from := random.IntN(len(c.down))
			c.compare(from, from+1+random.IntN(len(c.down)-from))
		}

		if err := s.NoteExpiry(t.Context(), c.at(len(c.down))); err != nil {
			t.Fatal(err)
		}
		if deleteBatch(t, s, &store.Sweep{Before: c.at(len(c.down))}, 10000) != len(c.down)/5 {
			t.Fatal("some checks were kept")
		}
		if _, err := c.correct(3010, 3120); !errors.Is(err, store.ErrExpired) {
			t.Errorf("one that begins inside an expired hour: %v", err)
		}
		if _, err := c.correct(3060, 3180); err != nil {
			t.Fatal(err)
		}
		for _, step := range []int{60, 420, 1440, len(c.down)} {
			c.compare(every(step)...)
		}

		if err := s.DeleteCorrection(t.Context(), "api", last); err != nil {
			t.Fatal(err)
		}
		clear(c.corrected[1391:2957])
		c.compare(every(1440)...)
	})
}
