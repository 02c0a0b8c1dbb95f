package alerting_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// job is a heartbeat, which has no results but those that a test reports.
type job struct {
	t       *testing.T
	now     time.Time
	catalog *monitor.Catalog
	state   *monitor.State
	// undelivered has the sequence of the newest event that each channel is yet to take.
	undelivered map[alerting.Line]int64
	events      int
}

// newJob starts on a Monday at 12:00. The rotation primary hands over from ann to bob at 13:00.
func newJob(t *testing.T, alert monitor.Alert, routes ...*monitor.Route) *job {
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	catalog := &monitor.Catalog{
		Services:  map[string]*monitor.Service{"job": {Name: "job", Heartbeat: &monitor.Heartbeat{}, Alert: alert}},
		Rotations: map[string]*monitor.Rotation{"primary": {Name: "primary", Members: []string{"ann", "bob"}, Start: now, Shift: monitor.Duration(time.Hour)}},
		Channels:  map[string]*monitor.Channel{}, Routes: map[string]*monitor.Route{},
	}
	for _, name := range []string{"ann", "bob", "chat", "lead"} {
		catalog.Channels[name] = &monitor.Channel{Name: name}
	}
	for _, route := range routes {
		catalog.Routes[route.Name] = route
	}
	return &job{t: t, now: now, catalog: catalog, state: &monitor.State{Service: "job", Status: monitor.Unknown}, undelivered: map[alerting.Line]int64{}}
}

// twoSteps tells one target at once, and lead after 10 minutes.
func twoSteps(first string) *monitor.Route {
	return &monitor.Route{Name: "page", Steps: []monitor.RouteStep{{To: []string{first}}, {After: monitor.Duration(10 * time.Minute), To: []string{"lead"}}}}
}

// decide wants the inputs to send exactly these, each written as "down ann".
func (j *job) decide(in alerting.Inputs, want ...string) {
	j.t.Helper()
	snapshot := alerting.Snapshot{Now: j.now, Catalog: j.catalog, NewEventID: func() string {
		j.events++
		return strconv.Itoa(j.events)
	}}
	if in.NeedTold() || len(in.Services()) > 0 {
		snapshot.States = map[string]*monitor.State{"job": j.state}
	}
	if len(snapshot.Awaiting(in.Troubled(snapshot.States))) > 0 {
		snapshot.Holds.Undelivered = j.undelivered
	}
	effects := alerting.Decide(snapshot, in)
	effects.NumberIncidents([]int64{1})
	for _, state := range effects.States {
		j.state = state
	}
	var got []string
	for _, d := range effects.Dispatches {
		for _, channel := range d.Channels {
			got = append(got, strings.TrimPrefix(string(d.Event.Type), "service.")+" "+channel)
			j.undelivered[alerting.Line{Subject: "job", Channel: channel}] = d.Event.Sequence
		}
	}
	if !slices.Equal(got, want) {
		j.t.Fatalf("at %s: sent %q, want %q", j.now.Format("Mon 15:04:05"), got, want)
	}
}

func (j *job) report(status monitor.Status, want ...string) {
	j.t.Helper()
	j.decide(alerting.Inputs{Results: []monitor.Result{{Service: "job", Location: monitor.Local, Status: status, CheckedAt: j.now}}}, want...)
}

// wait lets time pass, and then reviews the state if it asks for that.
func (j *job) wait(d time.Duration, want ...string) {
	j.t.Helper()
	j.now = j.now.Add(d)
	var in alerting.Inputs
	if j.state.Waiting && !j.state.ReviewAt.After(j.now) {
		in.Review = []string{"job"}
	}
	j.decide(in, want...)
}

func (j *job) acknowledge(want ...string) {
	j.t.Helper()
	j.decide(alerting.Inputs{Acknowledgements: []alerting.Acknowledgement{{Service: "job", Incident: 1, By: "ann"}}}, want...)
}

func (j *job) deliver() { clear(j.undelivered) }

func TestAReminderOnItsWayDoesNotMakeTheStepBeforeItFail(t *testing.T) {
	t.Run("of remind-every", func(t *testing.T) {
		j := newJob(t, monitor.Alert{RemindEvery: monitor.Duration(time.Minute)}, twoSteps("chat"))
		j.report(monitor.Down, "down chat")
		j.deliver()
		j.wait(119 * time.Second)
		j.report(monitor.Down, "reminder chat")
		j.wait(time.Second)
		j.wait(8*time.Minute, "down lead")
	})
	t.Run("of another route", func(t *testing.T) {
		nag := &monitor.Route{Name: "nag", Steps: []monitor.RouteStep{{To: []string{"chat"}}}, RepeatEvery: monitor.Duration(time.Minute)}
		j := newJob(t, monitor.Alert{}, twoSteps("chat"), nag)
		j.report(monitor.Down, "down chat")
		j.deliver()
		j.wait(119*time.Second, "reminder chat")
		j.wait(time.Second)
	})
}

func TestAStepThatNobodyTookFailsDespiteAReminder(t *testing.T) {
	j := newJob(t, monitor.Alert{RemindEvery: monitor.Duration(time.Minute)}, twoSteps("chat"))
	j.report(monitor.Down, "down chat")
	j.wait(time.Minute)
	j.report(monitor.Down, "reminder chat")
	j.wait(time.Minute, "down lead")
}

func TestStepsAfterALapseOutsideTheHoursCountFromWhenTheyBegin(t *testing.T) {
	route := twoSteps("chat")
	route.Hours = &monitor.Hours{From: "09:00", To: "13:00"}
	j := newJob(t, monitor.Alert{AcknowledgeFor: monitor.Duration(2 * time.Hour)}, route)
	j.report(monitor.Down, "down chat")
	j.acknowledge()
	j.wait(2 * time.Hour)
	j.wait(19*time.Hour, "reminder chat")
	j.deliver()
	j.wait(9 * time.Minute)
	j.wait(time.Minute, "down lead")
}

func TestAnAcknowledgementReachesThoseWhomAnEarlierRoundTold(t *testing.T) {
	route := twoSteps("primary")
	route.Events, route.RepeatEvery = []monitor.RouteEvent{monitor.OnDown, monitor.OnAcknowledged}, monitor.Duration(time.Hour)
	j := newJob(t, monitor.Alert{Channels: []string{"chat"}}, route)
	j.report(monitor.Down, "down chat", "down ann")
	j.deliver()
	j.wait(10*time.Minute, "down lead")
	j.wait(50*time.Minute, "down bob")
	j.acknowledge("acknowledged ann", "acknowledged bob", "acknowledged lead")
}

func TestWhoeverComesOnCallForAServiceIsToldWithoutAResult(t *testing.T) {
	j := newJob(t, monitor.Alert{Channels: []string{"primary"}})
	j.report(monitor.Down, "down ann")
	j.wait(time.Hour, "down bob")

	o := &monitor.Override{Name: "o", Rotation: "primary", Member: "lead", From: j.now, Until: j.now.Add(time.Minute)}
	j.catalog = &monitor.Catalog{Services: j.catalog.Services, Channels: j.catalog.Channels, Rotations: j.catalog.Rotations, Overrides: map[string]*monitor.Override{"o": o}}
	j.decide(alerting.Inputs{Changes: monitor.Changes{Overrides: []monitor.Change[monitor.Override]{{Name: "o", After: o}}}})
	j.wait(time.Second, "down lead")
	j.report(monitor.Up, "up ann", "up bob", "up lead")
}

func TestAfterARestoreAnEndGoesToAllWhomARouteMayHaveToldSinceTheBackup(t *testing.T) {
	restore := alerting.Inputs{Restored: []string{"job"}}
	t.Run("up in the backup, and found up", func(t *testing.T) {
		j := newJob(t, monitor.Alert{}, twoSteps("primary"))
		j.report(monitor.Up)
		j.decide(restore)
		j.report(monitor.Up, "up ann", "up lead")
	})
	t.Run("up in the backup, and found down", func(t *testing.T) {
		j := newJob(t, monitor.Alert{}, twoSteps("chat"))
		j.report(monitor.Up)
		j.decide(restore)
		j.report(monitor.Down, "down chat")
		j.report(monitor.Up, "up chat", "up lead")
	})
	t.Run("down in the backup, and found up", func(t *testing.T) {
		j := newJob(t, monitor.Alert{}, twoSteps("chat"))
		j.report(monitor.Down, "down chat")
		j.decide(restore)
		j.report(monitor.Up, "up chat", "up lead")
	})
}
