package report

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// Total is all lines together. Its times are seconds, since a year of 300 services overflows a Duration.
type Total struct {
	// Availability is nil with no time up or down, and Uncorrected with no correction.
	Availability       *float64 `json:"availability"`
	Uncorrected        *float64 `json:"uncorrectedAvailability,omitempty"`
	Observed           float64  `json:"observed"`
	UpSeconds          float64  `json:"upSeconds"`
	DownSeconds        float64  `json:"downSeconds"`
	MaintenanceSeconds float64  `json:"maintenanceSeconds"`
	UnknownSeconds     float64  `json:"unknownSeconds"`
	Checks             int64    `json:"checks"`
	Incidents          int      `json:"incidents"`
	MeanRecovery       *float64 `json:"meanRecoverySeconds"`
}

func (r *Report) addUp() {
	t := &r.Total
	var recovery, recovered, up, down float64
	for _, l := range r.Lines {
		t.UpSeconds, t.DownSeconds = t.UpSeconds+l.Up.Seconds(), t.DownSeconds+l.Down.Seconds()
		t.MaintenanceSeconds, t.UnknownSeconds = t.MaintenanceSeconds+l.Maintenance.Seconds(), t.UnknownSeconds+l.Unknown.Seconds()
		t.Checks, t.Incidents = t.Checks+l.Checks, t.Incidents+l.Incidents
		recovery, recovered = recovery+l.Recovery.Seconds(), recovered+float64(l.Recovered)
		plain := cmp.Or(l.Uncorrected, &l.Period)
		up, down = up+plain.Up.Seconds(), down+plain.Down.Seconds()
	}
	seen := t.UpSeconds + t.DownSeconds + t.MaintenanceSeconds
	t.Observed = *cmp.Or(ratio(seen, seen+t.UnknownSeconds), new(0.0))
	t.Availability, t.MeanRecovery = ratio(t.UpSeconds, t.UpSeconds+t.DownSeconds), ratio(recovery, recovered)
	if len(r.Corrections) > 0 {
		t.Uncorrected = ratio(up, up+down)
	}
}

// ratio is nil of nothing.
func ratio(part, whole float64) *float64 {
	if whole == 0 {
		return nil
	}
	return new(part / whole)
}

func (r *Report) listOutages(ctx context.Context, s *store.Store, lines map[string]*Line, incidents []monitor.Incident) error {
	slices.SortFunc(incidents, func(a, b monitor.Incident) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.Service, b.Service))
	})
	incidents = incidents[max(len(incidents)-MaxOutages, 0):]
	if err := s.Measure(ctx, incidents); err != nil {
		return err
	}
	ids := make([]int64, len(incidents))
	for i, incident := range incidents {
		ids[i] = incident.ID
	}
	notes, err := s.PublicNotes(ctx, ids, 16<<20)
	for _, incident := range incidents {
		outage := Outage{Service: lines[incident.Service].Service, StartedAt: incident.StartedAt, EndedAt: incident.EndedAt, Down: incident.Spent.Down}
		for _, note := range notes[incident.ID] {
			outage.Notes = append(outage.Notes, note.Text)
		}
		r.Outages = append(r.Outages, outage)
	}
	return err
}

func (r *Report) listCorrections(ctx context.Context, s *store.Store, lines map[string]*Line) error {
	found, err := s.Corrections(ctx, slices.Collect(maps.Keys(lines)), monitor.Span{From: r.From, To: r.To})
	for _, c := range found {
		line := lines[c.Service]
		if !slices.ContainsFunc(line.spans, func(in monitor.Span) bool { return !c.Within(in.From, in.To).IsEmpty() }) {
			continue
		}
		r.Corrections = append(r.Corrections, c)
		if line.Uncorrected == nil {
			plain, err := s.UncorrectedOver(ctx, c.Service, line.spans)
			if err != nil {
				return err
			}
			line.Uncorrected = &plain
		}
	}
	return err
}
