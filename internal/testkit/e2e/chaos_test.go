package e2e_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/check/schedule"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit/e2e/audit"
	"github.com/tocsin/tocsin/internal/testkit/e2e/chaos"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

func TestAShortChaosRunFindsNothing(t *testing.T) {
	t.Parallel()
	// RabbitMQ is left to its own test: each start of it costs seconds of CPU.
	for name, o := range map[string]chaos.Options{"postgres": {Seed: 1, Faults: 10, Crowd: 10}, "sqlite": {Seed: 1, Faults: 6, Crowd: 10, SQLite: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var logs strings.Builder
			o.Progress, o.Logs = func(line string) { t.Log(line) }, &logs
			report, err := chaos.Run(t.Context(), o)
			if t.Log(&report); err != nil || len(report.Findings) > 0 || report.Escalations == 0 {
				t.Errorf("the run ended with %v\n%s", err, &logs)
			}
		})
	}
}

// evidence is two outages, stored and sent as they should be.
type evidence struct {
	audit.Record
	arrivals []harness.Arrival
	requests int
}

func soundEvidence() *evidence {
	e := &evidence{Record: audit.Record{Service: "api"}}
	slot := schedule.SlotAt(&monitor.Service{Name: "api", Interval: monitor.Duration(harness.Interval)}, time.Unix(1e9, 0))
	for i, letter := range "UUDUDDDUUDDUU" {
		row := harness.Row{Status: monitor.Up, CheckedAt: slot.Add(time.Duration(i)*harness.Interval + time.Millisecond)}
		if letter == 'D' {
			row.Status, row.Reason = monitor.Down, "HTTP 503"
		}
		e.Rows, e.requests = append(e.Rows, row), i+1
	}
	e.Incidents = []harness.Incident{
		{ID: "7", StartedAt: e.Rows[4].CheckedAt, EndedAt: e.Rows[7].CheckedAt},
		{ID: "9", StartedAt: e.Rows[9].CheckedAt, EndedAt: e.Rows[11].CheckedAt},
	}
	for i := range 4 {
		a := harness.Arrival{Key: "evt_" + strconv.Itoa(i), Type: []monitor.EventType{monitor.ServiceDown, monitor.ServiceUp}[i%2]}
		a.Data.ID, a.Data.Service, a.Data.Incident, a.Data.Sequence = a.Key, "api", e.Incidents[i/2].ID, int64(i+1)
		e.arrivals = append(e.arrivals, a)
	}
	return e
}

func (e *evidence) repeatRow(i int, later time.Duration) {
	e.Rows = slices.Insert(e.Rows, i+1, e.Rows[i])
	e.Rows[i+1].CheckedAt = e.Rows[i].CheckedAt.Add(later)
}

func TestTheAuditFindsEachBrokenPromise(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*evidence)
		want   audit.Kind
	}{
		"nothing":         {func(*evidence) {}, ""},
		"a plain repeat":  {func(e *evidence) { e.arrivals = slices.Insert(e.arrivals, 1, e.arrivals[0]) }, ""},
		"a held-up check": {func(e *evidence) { e.Rows[2].CheckedAt = e.Rows[3].CheckedAt.Add(-time.Microsecond) }, ""},
		"a missing up":    {func(e *evidence) { e.arrivals = e.arrivals[:3] }, audit.Lost},
		"up before down":  {func(e *evidence) { e.arrivals[0], e.arrivals[1] = e.arrivals[1], e.arrivals[0] }, audit.OutOfOrder},
		"a late repeat":   {func(e *evidence) { e.arrivals = append(e.arrivals, e.arrivals[0]) }, audit.OutOfOrder},
		"a second id": {func(e *evidence) {
			e.arrivals = append(e.arrivals, e.arrivals[3])
			e.arrivals[4].Key, e.arrivals[4].Data.ID = "other", "other"
		}, audit.ChangedID},
		"a shared id":          {func(e *evidence) { e.arrivals[1].Key, e.arrivals[1].Data.ID = "evt_0", "evt_0" }, audit.ChangedID},
		"a made-up incident":   {func(e *evidence) { e.arrivals[0].Data.Incident = "8" }, audit.Unfounded},
		"a row stored twice":   {func(e *evidence) { e.repeatRow(5, 0) }, audit.DuplicateRow},
		"a slot checked twice": {func(e *evidence) { e.repeatRow(5, 400*time.Millisecond) }, audit.DuplicateRow},
		"a missing row":        {func(e *evidence) { e.Rows = e.Rows[1:] }, audit.LostRow},
		"a timeout":            {func(e *evidence) { e.Rows[2].Reason = "timed out" }, audit.FalseDown},
		"a missing incident":   {func(e *evidence) { e.Incidents, e.arrivals = e.Incidents[:1], e.arrivals[:2] }, audit.WrongIncident},
		"a late incident":      {func(e *evidence) { e.Incidents[0].StartedAt = e.Rows[5].CheckedAt }, audit.WrongIncident},
	} {
		e := soundEvidence()
		c.change(e)
		findings := slices.Concat(e.History(), e.Alerts(e.arrivals), e.Complete(e.requests))
		if c.want == "" && len(findings) > 0 || c.want != "" && !audit.Has(findings, c.want) {
			t.Errorf("%s gives %v, want %q", name, findings, c.want)
		}
	}
}
