package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/monitor"
)

// WriteTable writes the report for a person.
func (r Report) WriteTable(w io.Writer) error {
	const layout = "2006-01-02 15:04 MST"
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s to %s\n\n", r.From.Format(layout), r.To.Format(layout))
	fmt.Fprintln(table, "SERVICE\tAVAILABILITY\tOBSERVED\tDOWN\tMAINTENANCE\tINCIDENTS\tTIME TO RECOVER\tP95")
	for _, l := range r.Lines {
		availability, recovery, p95 := "no data", "-", "-"
		if share, ok := l.Availability(); ok {
			availability = percent(share, 3)
		}
		if mean, ok := l.MeanRecovery(); ok {
			recovery = seconds(mean)
		}
		if l.P95 >= 0 {
			p95 = fmt.Sprintf("%d ms", l.P95.Milliseconds())
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%d\t%s\t%s\n",
			l.Service.Name, availability, percent(l.Observed(), 1), seconds(l.Down), seconds(l.Maintenance), l.Incidents, recovery, p95)
	}
	return table.Flush()
}

// percent rounds down, so that only a period with no downtime shows as 100%.
func percent(share float64, decimals int) string {
	const floatError = 1e-9
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Floor(share*100*scale+floatError)/scale, 'f', decimals, 64) + "%"
}

func seconds(d time.Duration) string { return monitor.Duration(d.Round(time.Second)).String() }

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
	return record{
		Service: l.Service.Name, Title: l.Service.Label(), Group: l.Group,
		Availability: optional(l.Availability()), Observed: l.Observed(),
		UpSeconds: l.Up.Seconds(), DownSeconds: l.Down.Seconds(),
		MaintenanceSeconds: l.Maintenance.Seconds(), UnknownSeconds: l.Unknown.Seconds(),
		Checks: l.Checks, Incidents: l.Incidents, MeanRecovery: optional(mean.Seconds(), recovered),
		P50: latency(l.P50), P95: latency(l.P95), P99: latency(l.P99),
	}
}

// WriteJSON writes the report as one object.
func (r Report) WriteJSON(w io.Writer) error {
	records := make([]record, len(r.Lines))
	for i, l := range r.Lines {
		records[i] = l.record()
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		From     string   `json:"from"`
		To       string   `json:"to"`
		Timezone string   `json:"timezone"`
		Services []record `json:"services"`
	}{monitor.FormatTime(r.From), monitor.FormatTime(r.To), r.From.Location().String(), records})
}

// WriteCSV writes a row for each service, which a spreadsheet can open safely.
func (r Report) WriteCSV(w io.Writer) error {
	rows := [][]string{{
		"service", "title", "group", "availability", "observed", "up_seconds", "down_seconds", "maintenance_seconds",
		"unknown_seconds", "checks", "incidents", "mean_recovery_seconds", "p50_ms", "p95_ms", "p99_ms",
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
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}
