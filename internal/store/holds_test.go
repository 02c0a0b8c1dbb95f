package store_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func (s *scene) wantAwaited(want ...string) {
	s.Helper()
	if got := s.review(); !slices.Equal(got, want) {
		s.Fatalf("alerts wait for a check of %v, want %v", got, want)
	}
}

var hourly = monitor.Duration(time.Hour)

func TestAServiceThatFailedInAWindowIsCheckedWhenThatEnds(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api", Interval: hourly, Alert: edgy})
		s.define(monitor.Service{Name: "patient", Interval: hourly})
		s.check(s.store.CreateWindow(s.Context(), monitor.Actor{}, &monitor.Window{Name: "w", Start: s.now, Duration: hourly}))
		s.see("api", "D")
		s.see("patient", "D")
		s.wantAwaited()
		s.check(s.store.DeleteWindow(s.Context(), monitor.Actor{}, "w", store.AnyVersion))
		s.wantAwaited("api")
		s.see("api", "D")
		s.wantEvents("api", "down")
		s.wantAwaited()
	})
}

func TestADependentIsCheckedWhenItsParentRecovers(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "gateway", Interval: hourly, Alert: edgy})
		s.define(monitor.Service{Name: "api", Interval: hourly, DependsOn: []string{"gateway"}, Alert: edgy})
		s.see("gateway", "D")
		s.see("api", "D")
		s.wantAwaited()
		s.see("gateway", "U")
		s.wantAwaited("api")
		s.see("api", "D")
		s.wantEvents("api", "down")
		s.wantAwaited()
	})
}

func TestAParentThatWasOnlySlowHidesNoOutage(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "gateway", Interval: hourly})
		s.define(monitor.Service{Name: "api", Interval: hourly, DependsOn: []string{"gateway"}, Alert: edgy})
		s.see("gateway", "U")
		s.see("api", "D")
		s.see("gateway", "SU")
		s.review()
		s.wantEvents("api", "down")
	})
}

func TestAJobThatFailedWithItsParentAlertsAnIntervalAfterThatRecovers(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "db", Interval: hourly, Alert: edgy})
		s.see("db", "D")
		for name, interval := range map[string]time.Duration{"backup": 10 * time.Second, "patient": time.Hour} {
			s.define(monitor.Service{
				Name: name, Heartbeat: &monitor.Heartbeat{Every: monitor.Duration(monitor.Day)},
				Interval: monitor.Duration(interval), DependsOn: []string{"db"},
			})
			s.see(name, "D")
		}
		s.see("db", "U")
		s.review()
		s.wantEvents("backup", "down")
		s.wantEvents("patient", "")
	})
}

func TestACircleOfDependenciesHidesNoOutageButItsParentDoes(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "gateway", Alert: edgy})
		s.see("gateway", "D")
		for name, parents := range map[string][]string{"a": {"b"}, "b": {"c"}, "c": {"a", "gateway"}, "outside": {"a"}} {
			s.define(monitor.Service{Name: name, DependsOn: parents, Alert: edgy})
		}
		for _, c := range [][2]string{{"a", "down"}, {"b", "down"}, {"c", ""}, {"outside", ""}} {
			s.see(c[0], "D")
			s.wantEvents(c[0], c[1])
		}
	})
}

func TestAReminderIsNotPutOffByAProbeThatStartsAMomentEarly(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api", Interval: hourly, Alert: monitor.Alert{AfterFailures: 1, RemindEvery: hourly}})
		s.see("api", "D")
		s.now = s.now.Add(time.Hour - time.Second - 3*time.Millisecond)
		s.see("api", "D")
		s.wantEvents("api", "down reminder")
	})
}

func TestAFrequentJobThatStaysSilentAlertsOnceAnHour(t *testing.T) {
	eachScene(t, func(s *scene) {
		const every = 10 * time.Second
		s.define(monitor.Service{Name: "job", Heartbeat: &monitor.Heartbeat{Every: monitor.Duration(every)}, Alert: monitor.Alert{RemindEvery: hourly}})
		late := storetest.Checks("job", s.now.Add(-time.Hour), every, 361)
		for i := range late {
			late[i].Status = monitor.Down
		}
		storetest.Record(s.T, s.store, late[:360]...)
		s.wantEvents("job", "down")
		storetest.Record(s.T, s.store, late[360])
		s.wantEvents("job", "down reminder")
	})
}
