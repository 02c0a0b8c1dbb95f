package store_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

var midnight = time.Date(2026, time.March, 10, 0, 0, 0, 0, time.UTC)

func checkAt(service string, status monitor.Status, after time.Duration) monitor.Result {
	return monitor.Result{Service: service, Location: monitor.Local, Status: status, CheckedAt: midnight.Add(after)}
}

// everyMinute has a check for each minute from from up to to.
func everyMinute(status monitor.Status, from, to time.Duration) (rows []monitor.Result) {
	for at := from; at < to; at += time.Minute {
		rows = append(rows, checkAt("api", status, at))
	}
	return rows
}

func addHistory(t *testing.T, s *store.Store, rows ...monitor.Result) {
	t.Helper()
	if err := s.AddHistory(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
}

func uptimeOf(t *testing.T, s *store.Store, location string, bounds ...time.Time) []monitor.Period {
	t.Helper()
	periods, err := s.Uptime(t.Context(), store.UptimeQuery{Services: []string{"api"}, Location: location, Bounds: bounds, Latency: true})
	if err != nil {
		t.Fatal(err)
	}
	return periods["api"]
}

func wantSpent(t *testing.T, p monitor.Period, up, down, maintenance, unknown time.Duration) {
	t.Helper()
	if got, want := [...]time.Duration{p.Up, p.Down, p.Maintenance, p.Unknown}, [...]time.Duration{up, down, maintenance, unknown}; got != want {
		t.Errorf("up, down, maintenance and unknown are %v, want %v", got, want)
	}
}

func TestUptimeIsWeightedByTimeNotByChecks(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		addHistory(t, s, everyMinute(monitor.Up, 0, 54*time.Minute)...)
		for at := 54 * time.Minute; at < time.Hour; at += time.Second {
			addHistory(t, s, checkAt("api", monitor.Down, at))
			at += 4 * time.Second
		}
		hour := uptimeOf(t, s, "", midnight, midnight.Add(time.Hour))[0]
		wantSpent(t, hour, 54*time.Minute, 6*time.Minute, 0, 0)
		if share, _ := hour.Availability(); share != 0.9 || hour.Checks != 54+72 {
			t.Errorf("%d checks give %v, want 126 and 0.9", hour.Checks, share)
		}
	})
}

func TestTimeWhileTheMonitorWasOffIsUnknownAndLeftOut(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		addHistory(t, s, slices.Concat(everyMinute(monitor.Up, 0, 20*time.Minute), everyMinute(monitor.Up, 25*time.Minute, time.Hour))...)
		hour := uptimeOf(t, s, "", midnight, midnight.Add(time.Hour))[0]
		wantSpent(t, hour, 55*time.Minute+30*time.Second, 0, 0, 4*time.Minute+30*time.Second)
		if share, ok := hour.Availability(); share != 1 || !ok {
			t.Errorf("availability is %v, want 1", share)
		}
	})
}

func TestAnHourThatTheClockRepeatsIsCountedOnce(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		addHistory(t, s, everyMinute(monitor.Up, 0, time.Hour)...)
		addHistory(t, s, everyMinute(monitor.Down, 30*time.Second, time.Hour)...)
		wantSpent(t, uptimeOf(t, s, "", midnight, midnight.Add(time.Hour))[0], 30*time.Minute, 30*time.Minute, 0, 0)
	})
}

func TestChecksInAWindowCountAsMaintenance(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Create(t, s, &monitor.Service{Name: "api"})
		window := &monitor.Window{Name: "upgrade", Start: midnight.Add(10 * time.Minute), Duration: monitor.Duration(15 * time.Minute)}
		if err := s.CreateWindow(t.Context(), monitor.Actor{}, window); err != nil {
			t.Fatal(err)
		}
		storetest.Record(t, s, slices.Concat(everyMinute(monitor.Up, 0, 10*time.Minute),
			everyMinute(monitor.Down, 10*time.Minute, 30*time.Minute), everyMinute(monitor.Up, 30*time.Minute, time.Hour))...)
		wantSpent(t, uptimeOf(t, s, "", midnight, midnight.Add(time.Hour))[0], 40*time.Minute, 5*time.Minute, 15*time.Minute, 0)
	})
}

func TestOneCallOfANightlyJobFillsItsDay(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Create(t, s, &monitor.Service{Name: "api", Heartbeat: &monitor.Heartbeat{Every: monitor.Duration(monitor.Day)}})
		// Forty nights are more than is rolled up at a time.
		for night := range 40 {
			addHistory(t, s, checkAt("api", monitor.Up, time.Duration(night)*monitor.Day))
		}
		wantSpent(t, uptimeOf(t, s, "", midnight, midnight.Add(40*monitor.Day))[0], 40*monitor.Day, 0, 0, 0)
	})
}

func TestUptimeFollowsTheQuorumAndKeepsEachLocation(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Create(t, s, &monitor.Service{Name: "api", Locations: []string{"local", "eu", "us"}})
		for location, downFor := range map[string]time.Duration{"local": 0, "eu": 10 * time.Minute, "us": 30 * time.Minute} {
			rows := slices.Concat(everyMinute(monitor.Down, 0, downFor), everyMinute(monitor.Up, downFor, time.Hour))
			for i := range rows {
				rows[i].Location = location
			}
			addHistory(t, s, rows...)
		}
		wantSpent(t, uptimeOf(t, s, "", midnight, midnight.Add(time.Hour))[0], 50*time.Minute, 10*time.Minute, 0, 0)
		wantSpent(t, uptimeOf(t, s, "us", midnight, midnight.Add(time.Hour))[0], 30*time.Minute, 30*time.Minute, 0, 0)
	})
}

func TestAServicesOnlyLocationHasItsFiguresAtEveryGrain(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		rows := everyMinute(monitor.Up, 0, 2*time.Hour)
		for i := range rows {
			rows[i].Location = "elsewhere"
		}
		addHistory(t, s, rows...)
		wantSpent(t, uptimeOf(t, s, monitor.Local, midnight, midnight.Add(90*time.Minute))[0], 90*time.Minute, 0, 0, 0)
	})
}

func TestPercentilesMergeAcrossHoursWithinOnePercent(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		rows := everyMinute(monitor.Up, 0, 1000*time.Minute)
		for i := range rows {
			rows[i].Duration = time.Duration(i+1) * time.Millisecond
		}
		timedOut := checkAt("api", monitor.Down, 1000*time.Minute)
		timedOut.Duration = 10 * time.Second
		addHistory(t, s, append(rows, timedOut)...)
		day := uptimeOf(t, s, "", midnight, midnight.Add(monitor.Day))[0]
		for want, got := range map[time.Duration]time.Duration{500 * time.Millisecond: day.P50, 950 * time.Millisecond: day.P95, 990 * time.Millisecond: day.P99} {
			if (got - want).Abs() > want/100+time.Millisecond {
				t.Errorf("a percentile is %v, want %v", got, want)
			}
		}
	})
}

// The reference is one pass over all the rows in order, with no rollups.
func TestRollupsMatchTheRawRowsWhateverOrderTheyArriveIn(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		random := rand.New(rand.NewPCG(1, 2))
		svc := &monitor.Service{Name: "api", Interval: monitor.Duration(50 * time.Minute)}
		storetest.Create(t, s, svc)
		var rows []monitor.Result
		for range 20 {
			batch := make([]monitor.Result, 1+random.IntN(12))
			for i := range batch {
				status := []monitor.Status{monitor.Up, monitor.Degraded, monitor.Down, monitor.Unknown}[random.IntN(4)]
				batch[i] = checkAt("api", status, time.Duration(random.IntN(4*24*3600))*time.Second)
				batch[i].Duration = time.Duration(random.IntN(900)) * time.Millisecond
			}
			addHistory(t, s, batch...)
			rows = append(rows, batch...)
			slices.SortStableFunc(rows, func(a, b monitor.Result) int { return a.CheckedAt.Compare(b.CheckedAt) })

			from := midnight.Add(time.Duration(random.IntN(48)) * 15 * time.Minute)
			bounds, err := uptime.Bounds(from, from.Add(4*monitor.Day), []time.Duration{0, time.Hour, 7 * time.Hour, 40 * time.Hour}[random.IntN(4)])
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(onePass(t, svc, rows, bounds), uptimeOf(t, s, "", bounds...)); diff != "" {
				t.Fatalf("(-raw +rollups):\n%s", diff)
			}
		}
	})
}

func onePass(t *testing.T, svc *monitor.Service, rows []monitor.Result, bounds []time.Time) (periods []monitor.Period) {
	t.Helper()
	timeline := uptime.NewTimeline(uptime.Life{Eras: []uptime.Era{{Service: svc}}}, bounds)
	for _, r := range rows {
		if err := timeline.Add(r); err != nil {
			t.Fatal(err)
		}
	}
	timeline.Close()
	for i, tally := range timeline.Tallies[uptime.Whole] {
		p, err := tally.Period(bounds[i], bounds[i+1], time.Now())
		if err != nil {
			t.Fatal(err)
		}
		periods = append(periods, p)
	}
	return periods
}

func TestTheCurrentHourIsCountedBeforeItIsRolledUp(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Create(t, s, &monitor.Service{Name: "api"})
		start := time.Now().Add(-20 * time.Second).Truncate(time.Second)
		storetest.Record(t, s, checkAt("api", monitor.Down, start.Sub(midnight)), checkAt("api", monitor.Up, start.Sub(midnight)+10*time.Second))
		p := uptimeOf(t, s, "", start.Add(-monitor.Day), start.Add(monitor.Day))[0]
		if p.Down != 10*time.Second || p.Up < 10*time.Second || p.Checks != 2 || p.Unknown < monitor.Day {
			t.Errorf("got %+v, want 10s down, at least 10s up, and the day before unknown", p)
		}
	})
}

func TestImportedDaysYieldOnlyToFullerOnes(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		day := store.Summary{Grain: uptime.Daily, Start: midnight, Up: 23 * time.Hour, Down: time.Hour, Checks: 1440, Latency: 40 * time.Millisecond}
		if err := s.ImportSummaries(t.Context(), "api", []store.Summary{day}); err != nil {
			t.Fatal(err)
		}
		addHistory(t, s, checkAt("api", monitor.Down, time.Hour))
		got := uptimeOf(t, s, "", midnight, midnight.Add(monitor.Day))[0]
		if wantSpent(t, got, 23*time.Hour, time.Hour, 0, 0); got.P50 != day.Latency {
			t.Errorf("the median is %v, want %v", got.P50, day.Latency)
		}
	})
}
