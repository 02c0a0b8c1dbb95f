package heartbeat

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	hour = time.Hour
	day  = monitor.Day
)

var origin = time.Date(2027, time.January, 4, 2, 0, 0, 0, time.UTC)

// story runs one timer through the sweeps of an instance, on a clock of its own.
type story struct {
	svc   *monitor.Service
	timer store.Timer
	moment
	results []string
}

func nightly() *story {
	return tell(monitor.Heartbeat{Every: monitor.Duration(day), Grace: monitor.Duration(hour)})
}

func tell(h monitor.Heartbeat) *story {
	svc := &monitor.Service{Name: "job", Heartbeat: &h, Interval: monitor.Duration(10 * hour)}
	return &story{svc: svc, timer: restart(store.Timer{}, svc, origin), moment: moment{now: origin, listening: origin, steady: day}}
}

func (s *story) until(offset time.Duration) *story {
	end := origin.Add(offset)
	for !s.timer.LookAt.IsZero() && !s.timer.LookAt.After(end) {
		wait := max(0, s.timer.LookAt.Sub(s.now))
		s.now, s.steady = s.now.Add(wait), s.steady+wait
		var results []monitor.Result
		s.timer, results = judge(s.timer, s.svc, s.moment)
		for _, r := range results {
			s.results = append(s.results, fmt.Sprint(r.Status, " ", monitor.Duration(r.CheckedAt.Sub(origin))))
		}
	}
	s.now, s.steady = end, s.steady+end.Sub(s.now)
	return s
}

func (s *story) off(length time.Duration) *story {
	s.now, s.steady = s.now.Add(length), 0
	if length > 10*time.Second {
		s.listening = s.now
	}
	return s
}

func (s *story) ping(status monitor.Status) *story {
	s.timer = finish(s.timer, s.svc, status, s.now)
	return s
}

func (s *story) begin() *story {
	s.timer = start(s.timer, s.svc, s.now)
	return s
}

func (s *story) with(state monitor.State, remindEvery time.Duration) *story {
	s.state, s.svc.Alert.RemindEvery = &state, monitor.Duration(remindEvery)
	return s
}

func TestWhenAJobIsLate(t *testing.T) {
	frequent := monitor.Heartbeat{Every: monitor.Duration(10 * time.Second)}
	failed := func(failing bool, outage *monitor.Episode) monitor.State {
		return monitor.State{Status: monitor.Down, Outage: outage, Locations: []monitor.LocationState{{Failing: failing}}}
	}
	for name, c := range map[string]struct {
		*story
		want []string
	}{
		"a new job has a whole period and its grace": {nightly().until(40 * hour), []string{"DOWN 1d1h", "DOWN 1d11h"}},
		"a ping inside the grace is on time":         {nightly().until(day + hour - 1).ping(monitor.Up).until(2 * day), nil},
		"a ping ends the repeats":                    {nightly().until(26 * hour).ping(monitor.Up).until(2 * day), []string{"DOWN 1d1h"}},
		"no grace still allows for jitter":           {tell(frequent).until(25 * time.Second), []string{"DOWN 11s", "DOWN 21s"}},
		"cron follows its zone":                      {tell(monitor.Heartbeat{Cron: "0 5 * * *", Timezone: "Europe/Berlin"}).until(3 * hour), []string{"DOWN 2h1m"}},
		"no schedule is never late":                  {tell(monitor.Heartbeat{}).begin().until(999 * day), nil},
		"a run must finish within the grace":         {nightly().until(hour).begin().until(3 * hour), []string{"DOWN 2h"}},
		"a start does not put the deadline off":      {nightly().until(day + hour/2).begin().until(26 * hour), []string{"DOWN 1d1h"}},

		"being off when the ping was due is not the job's fault": {nightly().until(day - time.Minute).off(6 * time.Minute).until(50 * hour), []string{"UNKNOWN 1d1h", "DOWN 2d1h5m"}},
		"nor is being off past the deadline":                     {nightly().until(hour).off(3 * day).until(4 * day), []string{"UNKNOWN 3d1h"}},
		"being off at another time puts nothing off":             {nightly().until(5 * hour).off(hour).until(26 * hour), []string{"DOWN 1d1h"}},
		"a job that was late before we went off stays late":      {nightly().until(26 * hour).off(day).until(50 * hour), []string{"DOWN 1d1h", "DOWN 2d2h"}},
		"a quick restart gives a frequent job another turn":      {tell(frequent).until(9 * time.Second).off(2 * time.Second).until(25 * time.Second), []string{"DOWN 22s"}},

		"one failed run is not counted again":      {nightly().ping(monitor.Down).with(failed(false, nil), hour).until(day), nil},
		"an announced failure is left alone":       {nightly().ping(monitor.Down).with(failed(true, &monitor.Episode{ToldAt: origin}), 0).until(day), nil},
		"a failure is restated for its reminder":   {nightly().ping(monitor.Down).with(failed(true, &monitor.Episode{ToldAt: origin}), 15*hour).until(day), []string{"DOWN 20h"}},
		"and until maintenance lets it be noticed": {nightly().ping(monitor.Down).with(failed(true, nil), 0).until(15 * hour), []string{"DOWN 10h"}},
	} {
		if !slices.Equal(c.results, c.want) {
			t.Errorf("%s: got %q, want %q", name, c.results, c.want)
		}
	}
}

func TestClockThatStepsBackRestartsTheTimer(t *testing.T) {
	s := tell(monitor.Heartbeat{Every: monitor.Duration(10 * time.Second)})
	s.now = origin.Add(-hour)
	timer, results := judge(s.timer, s.svc, s.moment)
	if results != nil || timer.LookAt.Sub(s.now) != 11*time.Second {
		t.Errorf("timer = %+v, results = %v", timer, results)
	}
}
