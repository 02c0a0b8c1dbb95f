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
	return &story{svc: svc, timer: restart(store.Timer{}, svc, origin), moment: moment{now: origin, listening: origin, steady: day, calendar: monitor.NewCalendar(nil)}}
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
	if status == monitor.Down {
		return s.says(monitor.SignalFailure, "")
	}
	return s.says(monitor.SignalSuccess, "")
}

func (s *story) begin() *story { return s.says(monitor.SignalStart, "") }

func (s *story) says(signal monitor.Signal, run string) *story {
	s.timer, _ = ping{signal: signal, run: run}.apply(s.timer, s.svc, s.calendar, s.now)
	return s
}

func (s *story) listeningFrom(offset time.Duration) *story {
	s.listening = origin.Add(offset)
	return s
}

func (s *story) under(windows ...*monitor.Window) *story {
	s.calendar = monitor.NewCalendar(windows)
	return s
}

func window(from, length time.Duration) *monitor.Window {
	return &monitor.Window{Start: origin.Add(from), Duration: monitor.Duration(length)}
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
	const began, ended = monitor.SignalStart, monitor.SignalSuccess
	atThree := monitor.Heartbeat{Cron: "0 3 * * *", Grace: monitor.Duration(30 * time.Second)}
	bounded := monitor.Heartbeat{Cron: "0 3 * * *", MaxRuntime: monitor.Duration(2 * hour)}
	eachNight := &monitor.Window{Cron: "30 2 * * *", Duration: monitor.Duration(hour)}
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

		"a ping a little early counts for the coming run": {tell(atThree).until(hour - 29*time.Second).ping(monitor.Up).until(26 * hour), []string{"DOWN 1d1h0m30s"}},
		"one that is early by its grace does not":         {tell(atThree).until(hour - 30*time.Second).ping(monitor.Up).until(2 * hour), []string{"DOWN 1h0m30s"}},
		"nor one that is a minute early":                  {tell(monitor.Heartbeat{Cron: "0 3 * * *", Grace: monitor.Duration(hour)}).until(59 * time.Minute).ping(monitor.Up).until(3 * hour), []string{"DOWN 2h"}},
		"a stored schedule that is not valid is heard of": {tell(monitor.Heartbeat{Cron: "0 2,24 * * *"}).until(hour), []string{"DOWN 1m"}},
		"a log is no sign of life":                        {nightly().until(day).says(monitor.SignalLog, "").until(26 * hour), []string{"DOWN 1d1h"}},

		"a new start does not excuse an older one":        {nightly().begin().until(hour / 2).begin().until(2 * hour), []string{"DOWN 1h"}},
		"nor does the end of another run":                 {nightly().says(began, "a").says(began, "b").until(hour/2).says(ended, "b").until(2 * hour), []string{"DOWN 1h"}},
		"a start may be the first that an instance hears": {nightly().begin().listeningFrom(time.Second).until(2 * hour), []string{"DOWN 1h"}},
		"runs may overlap":                                {nightly().says(began, "a").says(began, "a").says(began, "b").says(ended, "a").says(ended, "b").until(day), nil},
		"a run that died is blamed once":                  {nightly().says(began, "a").until(2*hour).says(began, "b").says(ended, "b").until(day), []string{"DOWN 1h"}},
		"a run that started in time has max-runtime":      {tell(bounded).until(hour).begin().until(4 * hour), []string{"DOWN 3h"}},
		"max-runtime does not excuse a late start":        {tell(bounded).until(2 * hour), []string{"DOWN 1h1m"}},
		"max-runtime needs no schedule":                   {tell(monitor.Heartbeat{MaxRuntime: monitor.Duration(hour)}).begin().until(2 * hour), []string{"DOWN 1h"}},

		"a job gets one turn after a window":            {tell(frequent).under(window(5*time.Second, time.Minute)).until(80 * time.Second), []string{"DOWN 1m16s"}},
		"also if only its due time was inside":          {nightly().under(window(23*hour, 90*time.Minute)).until(50 * hour), []string{"DOWN 2d1h30m"}},
		"or if the window is ended early":               {tell(frequent).under(window(0, day)).until(30 * time.Second).under().until(45 * time.Second), []string{"DOWN 42s"}},
		"a window at another time excuses nothing":      {nightly().under(window(hour, hour)).until(26 * hour), []string{"DOWN 1d1h"}},
		"a nightly window does not hide a dead job":     {tell(atThree).under(eachNight).until(26 * hour), []string{"DOWN 1d1h0m30s"}},
		"a failure in a window waits for the next turn": {tell(atThree).under(eachNight).until(hour).ping(monitor.Down).with(failed(true, nil), 0).until(day), nil},
		"but a second one does not":                     {tell(atThree).under(eachNight).until(hour).ping(monitor.Down).with(failed(true, nil), 0).until(day + hour).ping(monitor.Down).until(40 * hour), []string{"DOWN 1d11h"}},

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
