package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/check/schedule"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

// History checks the rows, and the incidents against them. Restarts are when an
// instance started with no other running: its first check is an extra one.
func (r Record) History(restarts ...time.Time) []Finding {
	return slices.Concat(r.duplicates(restarts), r.falseDowns(), r.wrongIncidents())
}

func (r Record) duplicates(restarts []time.Time) (findings []Finding) {
	svc := &monitor.Service{Name: r.Service, Interval: monitor.Duration(harness.Interval)}
	// taken is the last slot that a row stands for, and beforeIt the one before.
	var taken, beforeIt time.Time
	for i := 1; i < len(r.Rows); i++ {
		last, at := r.Rows[i-1].CheckedAt, r.Rows[i].CheckedAt
		if slices.ContainsFunc(restarts, func(t time.Time) bool { return t.After(last) && !t.After(at) }) {
			continue
		}
		slot := schedule.SlotAt(svc, at)
		switch previous := slot.Add(-harness.Interval); {
		case slot.After(taken) && at.After(last):
			beforeIt, taken = taken, slot
		case previous.After(beforeIt) && at.After(last):
			// The last row may be that of the empty slot before, held up on its way.
			beforeIt = previous
		default:
			findings = append(findings, r.found(DuplicateRow, "%s and %s", monitor.FormatTime(last), monitor.FormatTime(at)))
		}
	}
	return findings
}

func (r Record) falseDowns() (findings []Finding) {
	for _, row := range r.Rows {
		if row.Status == monitor.Down && row.Reason != "HTTP 503" {
			findings = append(findings, r.found(FalseDown, "at %s: %s", monitor.FormatTime(row.CheckedAt), row.Reason))
		}
	}
	return findings
}

// wrongIncidents works out the outages from the rows alone.
func (r Record) wrongIncidents() []Finding {
	var want []harness.Incident
	var contrary []harness.Row
	var since, last time.Time
	open := false
	for _, row := range r.Rows {
		if row.CheckedAt.Sub(last) > harness.Validity { // An outage is not dated from before a gap.
			since = time.Time{}
		}
		last = row.CheckedAt
		if row.Status == monitor.Unknown {
			continue
		}
		if down := row.Status == monitor.Down; down == open {
			contrary, since = nil, time.Time{}
			continue
		}
		contrary, since = append(contrary, row), cmp.Or(since, row.CheckedAt)
		if len(contrary) < harness.Threshold {
			continue
		}
		if open {
			want[len(want)-1].EndedAt = contrary[0].CheckedAt
		} else {
			want = append(want, harness.Incident{StartedAt: since})
		}
		open, contrary, since = !open, nil, time.Time{}
	}
	for i, got := range r.Incidents[:min(len(r.Incidents), len(want))] {
		if !got.StartedAt.Equal(want[i].StartedAt) || !got.EndedAt.Equal(want[i].EndedAt) {
			return []Finding{r.found(WrongIncident, "%v, where the rows give %v", got, want[i])}
		}
	}
	if len(want) != len(r.Incidents) {
		return []Finding{r.found(WrongIncident, "%d incidents for %d outages", len(r.Incidents), len(want))}
	}
	return nil
}

// Complete checks that there is a row for each request that the target got.
func (r Record) Complete(requests int) []Finding {
	if len(r.Rows) < requests {
		return []Finding{r.found(LostRow, "%d rows for %d checks", len(r.Rows), requests)}
	}
	return nil
}

// Resumed returns the first check after a time, or the zero time.
func (r Record) Resumed(after time.Time) time.Time {
	if i := slices.IndexFunc(r.Rows, func(row harness.Row) bool { return row.CheckedAt.After(after) }); i >= 0 {
		return r.Rows[i].CheckedAt
	}
	return time.Time{}
}

// EndsUp reports whether the newest rows are after a time, and close any incident.
func (r Record) EndsUp(after time.Time) bool {
	return len(r.Rows) >= harness.Threshold && !slices.ContainsFunc(r.Rows[len(r.Rows)-harness.Threshold:], func(row harness.Row) bool {
		return row.Status != monitor.Up || !row.CheckedAt.After(after)
	})
}

// CompleteUpTo is Complete for a service that is still being checked: requests is how many
// its target had got by a time.
func (r Record) CompleteUpTo(at time.Time, requests int) []Finding {
	r.Rows = slices.DeleteFunc(slices.Clone(r.Rows), func(row harness.Row) bool { return row.CheckedAt.After(at) })
	return r.Complete(requests)
}
