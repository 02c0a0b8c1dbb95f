package report

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"time"

	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Write writes the report as a table, or as csv, json or html.
func (r Report) Write(w io.Writer, format string) error {
	switch format {
	case "csv":
		return r.writeCSV(w)
	case "json":
		return r.writeJSON(w)
	case "html":
		return r.writeHTML(w)
	default:
		return r.writeTable(w)
	}
}

// record is a Line for programs. A figure that does not exist is null.
type record struct {
	Service            string   `json:"service"`
	Title              string   `json:"title"`
	Group              string   `json:"group"`
	Availability       *float64 `json:"availability"`
	Observed           float64  `json:"observed"`
	UpSeconds          float64  `json:"upSeconds"`
	DownSeconds        float64  `json:"downSeconds"`
	MaintenanceSeconds float64  `json:"maintenanceSeconds"`
	UnknownSeconds     float64  `json:"unknownSeconds"`
	Checks             int64    `json:"checks"`
	Incidents          int      `json:"incidents"`
	MeanRecovery       *float64 `json:"meanRecoverySeconds"`
	P50                *float64 `json:"p50Ms"`
	P95                *float64 `json:"p95Ms"`
	P99                *float64 `json:"p99Ms"`
	SLO                *float64 `json:"slo"`
	Budget             *float64 `json:"budgetSeconds"`
	BudgetLeft         *float64 `json:"budgetLeftSeconds"`
	Uncorrected        *float64 `json:"uncorrectedAvailability"`
}

func (l Line) record() record {
	optional := func(value float64, ok bool) *float64 {
		if !ok {
			return nil
		}
		return &value
	}
	latency := func(d time.Duration) *float64 { return optional(float64(d.Milliseconds()), d >= 0) }
	mean, recovered := l.MeanRecovery()
	slo, budget := float64(l.Service.SLO), l.Budget(l.Service.SLO)
	return record{
		SLO: optional(slo, slo > 0), Budget: optional(budget.Allowed.Seconds(), slo > 0), BudgetLeft: optional(budget.Left.Seconds(), slo > 0),
		Uncorrected: optional(cmp.Or(l.Uncorrected, &monitor.Period{}).Availability()),
		Service:     l.Service.Name, Title: l.Service.Label(), Group: l.Group,
		Availability: optional(l.Availability()), Observed: l.Observed(),
		UpSeconds: l.Up.Seconds(), DownSeconds: l.Down.Seconds(),
		MaintenanceSeconds: l.Maintenance.Seconds(), UnknownSeconds: l.Unknown.Seconds(),
		Checks: l.Checks, Incidents: l.Incidents, MeanRecovery: optional(mean.Seconds(), recovered),
		P50: latency(l.P50), P95: latency(l.P95), P99: latency(l.P99),
	}
}

// writeJSON writes the report as one object.
func (r Report) writeJSON(w io.Writer) error {
	records := make([]record, len(r.Lines))
	for i, l := range r.Lines {
		records[i] = l.record()
	}
	type outage struct {
		Service     string   `json:"service"`
		StartedAt   string   `json:"startedAt"`
		EndedAt     *string  `json:"endedAt"`
		DownSeconds float64  `json:"downSeconds"`
		Notes       []string `json:"notes"`
	}
	outages := make([]outage, len(r.Outages))
	for i, o := range r.Outages {
		outages[i] = outage{o.Service.Name, monitor.FormatTime(o.StartedAt), nil, o.Down.Seconds(), append([]string{}, o.Notes...)}
		if !o.EndedAt.IsZero() {
			outages[i].EndedAt = new(monitor.FormatTime(o.EndedAt))
		}
	}
	type correction struct {
		Service string `json:"service"`
		From    string `json:"from"`
		To      string `json:"to"`
		Reason  string `json:"reason"`
	}
	corrections := make([]correction, len(r.Corrections))
	for i, c := range r.Corrections {
		corrections[i] = correction{c.Service, monitor.FormatTime(c.From), monitor.FormatTime(c.To), c.Reason}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		From        string       `json:"from"`
		To          string       `json:"to"`
		Timezone    string       `json:"timezone"`
		Services    []record     `json:"services"`
		Total       Total        `json:"total"`
		Outages     []outage     `json:"outages"`
		Corrections []correction `json:"corrections"`
	}{monitor.FormatTime(r.From), monitor.FormatTime(r.To), r.From.Location().String(), records, r.Total, outages, corrections})
}

// writeCSV writes a row for each service, which a spreadsheet can open safely.
func (r Report) writeCSV(w io.Writer) error {
	rows := [][]string{{
		"service", "title", "group", "availability", "observed", "up_seconds", "down_seconds", "maintenance_seconds",
		"unknown_seconds", "checks", "incidents", "mean_recovery_seconds", "p50_ms", "p95_ms", "p99_ms",
		"slo", "budget_seconds", "budget_left_seconds", "uncorrected_availability",
	}}
	number := func(value *float64) string {
		if value == nil {
			return ""
		}
		return strconv.FormatFloat(*value, 'f', -1, 64)
	}
	for _, l := range r.Lines {
		c := l.record()
		rows = append(rows, []string{
			c.Service, formats.Disarm(c.Title), formats.Disarm(c.Group), number(c.Availability), number(&c.Observed),
			number(&c.UpSeconds), number(&c.DownSeconds), number(&c.MaintenanceSeconds), number(&c.UnknownSeconds),
			strconv.FormatInt(c.Checks, 10), strconv.Itoa(c.Incidents), number(c.MeanRecovery), number(c.P50), number(c.P95), number(c.P99),
			number(c.SLO), number(c.Budget), number(c.BudgetLeft), number(c.Uncorrected),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}
