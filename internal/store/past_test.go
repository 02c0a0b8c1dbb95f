package store_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/history/report"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// life edits the service api at times after midnight.
type life struct {
	*testing.T
	*store.Store
	database string
	svc      monitor.Service
}

func eachLife(t *testing.T, first monitor.Service, test func(*life)) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		l := &life{t, storetest.Open(t, database), database, first}
		l.svc.Name = "api"
		storetest.Create(t, l.Store, new(l.svc))
		test(l)
	})
}

func (l *life) happened(at time.Duration, err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
	storetest.Backdate(l.T, l.database, "api", midnight.Add(at))
}

func (l *life) edit(at time.Duration, change func(*monitor.Service)) {
	l.Helper()
	change(&l.svc)
	l.happened(at, l.UpdateService(l.Context(), monitor.Actor{}, new(l.svc), store.AnyVersion))
}

func (l *life) plan(at, start, length time.Duration) {
	l.Helper()
	l.happened(at, l.CreateWindow(l.Context(), monitor.Actor{}, &monitor.Window{Name: "work", Start: midnight.Add(start), Duration: monitor.Duration(length)}))
}

func (l *life) record(results ...monitor.Result) { storetest.Record(l.T, l.Store, results...) }

func (l *life) spent(to time.Duration) monitor.Period {
	return uptimeOf(l.T, l.Store, "", midnight, midnight.Add(to))[0]
}

func (l *life) incidents() []monitor.Incident {
	l.Helper()
	found, err := l.Incidents(l.Context(), "api", 0, 100)
	if err != nil {
		l.Fatal(err)
	}
	return found
}

func every(status monitor.Status, from, to, step time.Duration) (rows []monitor.Result) {
	for at := from; at < to; at += step {
		rows = append(rows, checkAt("api", status, at))
	}
	return rows
}

func pause(s *monitor.Service)  { s.Paused = true }
func resume(s *monitor.Service) { s.Paused = false }

var daily = monitor.Service{Heartbeat: &monitor.Heartbeat{Every: monitor.Duration(monitor.Day), Token: "t"}}

func TestALongerIntervalLeavesThePastAsItWas(t *testing.T) {
	eachLife(t, monitor.Service{Interval: monitor.Duration(2 * time.Second)}, func(l *life) {
		l.record(every(monitor.Down, 0, 15*time.Second, 2*time.Second)...)
		l.record(checkAt("api", monitor.Up, 2*time.Minute))
		before := l.spent(10 * time.Minute)
		l.edit(10*time.Minute, func(s *monitor.Service) { s.Interval = monitor.Duration(5 * time.Minute) })
		if diff := cmp.Diff(before, l.spent(10*time.Minute)); diff != "" || before.Down > 18*time.Second {
			l.Errorf("%v down, and (-before +after):\n%s", before.Down, diff)
		}
	})
}

func TestAGroupsReportHasAServiceForTheTimeThatItWasInIt(t *testing.T) {
	eachLife(t, monitor.Service{Group: "old"}, func(l *life) {
		l.record(slices.Concat(every(monitor.Down, 0, time.Hour, time.Minute), every(monitor.Up, time.Hour, 4*time.Hour, time.Minute))...)
		l.edit(2*time.Hour, func(s *monitor.Service) { s.Group = "new" })
		for group, want := range map[string]struct {
			up, down  time.Duration
			incidents int
		}{"old": {time.Hour, time.Hour, 1}, "new": {2 * time.Hour, 0, 0}} {
			r, err := report.Build(l.Context(), l.Store, report.Query{From: midnight, To: midnight.Add(4 * time.Hour), Group: group})
			if err != nil || len(r.Lines) != 1 || r.Lines[0].Group != group || r.Lines[0].Incidents != want.incidents {
				l.Fatalf("%s: %+v, %v", group, r.Lines, err)
			}
			wantSpent(l.T, r.Lines[0].Period, want.up, want.down, 0, 0)
		}
	})
}

func TestAnIncidentsDowntimeLeavesOutAPauseAndAWindowAndOutlivesItsChecks(t *testing.T) {
	eachLife(t, monitor.Service{}, func(l *life) {
		l.plan(0, 30*time.Minute, 5*time.Minute)
		l.record(every(monitor.Down, 0, 10*time.Minute, time.Minute)...)
		l.edit(10*time.Minute, pause)
		l.edit(20*time.Minute, resume)
		l.record(slices.Concat(every(monitor.Down, 20*time.Minute, 40*time.Minute, time.Minute), every(monitor.Up, 40*time.Minute, time.Hour, time.Minute))...)
		want := monitor.Spent{Down: 25 * time.Minute, Maintenance: 5 * time.Minute, Unknown: 10 * time.Minute}
		wantSpent(l.T, l.spent(time.Hour), 20*time.Minute, want.Down, want.Maintenance, want.Unknown)
		for _, then := range []func() error{
			func() error { return l.RollUp(l.Context()) },
			func() error {
				_, err := storetest.SQL(l.T, l.database).ExecContext(l.Context(), `DELETE FROM health_check_history`)
				return err
			},
			func() error { return nil },
		} {
			if got := l.incidents(); len(got) != 1 || *got[0].Spent != want {
				l.Fatalf("got %+v, want one with %+v", got, want)
			}
			if err := then(); err != nil {
				l.Fatal(err)
			}
		}
	})
}

func TestAPingStopsCountingAtAPause(t *testing.T) {
	eachLife(t, daily, func(l *life) {
		l.record(checkAt("api", monitor.Down, 0))
		wantSpent(l.T, l.spent(5*time.Hour), 0, 5*time.Hour, 0, 0)
		l.edit(90*time.Minute, pause)
		l.edit(2*time.Hour, resume)
		wantSpent(l.T, l.spent(5*time.Hour), 0, 90*time.Minute, 0, 210*time.Minute)
	})
}

func TestMaintenanceIsExactlyTheWindowsTimeEvenOnceThatIsDeleted(t *testing.T) {
	eachLife(t, daily, func(l *life) {
		l.plan(0, time.Minute, 4*time.Second)
		l.record(checkAt("api", monitor.Up, 0), checkAt("api", monitor.Up, 61*time.Second))
		l.happened(time.Hour, l.DeleteWindow(l.Context(), monitor.Actor{}, "work", store.AnyVersion))
		l.plan(time.Hour, 0, time.Hour) // It is planned too late to count.
		wantSpent(l.T, l.spent(2*time.Hour), 2*time.Hour-4*time.Second, 0, 4*time.Second, 0)
	})
}

func TestAProbesCheckSaysNothingOfTheHeartbeatThatItsServiceBecomes(t *testing.T) {
	eachLife(t, monitor.Service{}, func(l *life) {
		l.record(checkAt("api", monitor.Up, 0))
		l.edit(30*time.Second, func(s *monitor.Service) { s.Heartbeat = daily.Heartbeat })
		inFlight := checkAt("api", monitor.Up, 31*time.Second)
		inFlight.Order = monitor.Order{Epoch: 1, N: 1}
		l.record(inFlight)
		wantSpent(l.T, l.spent(time.Hour), 30*time.Second, 0, 0, time.Hour-30*time.Second)
	})
}

func TestALocationKeepsItsFiguresWhenAnotherIsAdded(t *testing.T) {
	eachLife(t, monitor.Service{}, func(l *life) {
		l.record(every(monitor.Down, 0, 26*time.Hour, time.Minute)...)
		before := uptimeOf(l.T, l.Store, monitor.Local, midnight, midnight.Add(26*time.Hour))
		l.edit(26*time.Hour, func(s *monitor.Service) { s.Locations = []string{monitor.Local, "eu"} })
		if diff := cmp.Diff(before, uptimeOf(l.T, l.Store, monitor.Local, midnight, midnight.Add(26*time.Hour))); diff != "" || before[0].Down != 26*time.Hour {
			l.Errorf("%v down, and (-before +after):\n%s", before[0].Down, diff)
		}
	})
}

func TestOneSlowCheckInFifteenIsTheHighPercentiles(t *testing.T) {
	eachLife(t, monitor.Service{}, func(l *life) {
		rows := every(monitor.Up, 0, 15*time.Minute, time.Minute)
		for i := range rows {
			rows[i].Duration = 30 * time.Millisecond
		}
		rows[7].Duration = 5 * time.Second
		l.record(rows...)
		if p := l.spent(15 * time.Minute); p.P50 != 30*time.Millisecond || p.P95 < 4900*time.Millisecond || p.P99 != p.P95 {
			l.Errorf("the percentiles are %v, %v and %v", p.P50, p.P95, p.P99)
		}
	})
}
