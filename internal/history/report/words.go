package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/tocsin/tocsin/internal/monitor"
)

// row is a line, or the total, in words.
type row struct {
	Name, Label, Group, Availability, Observed, Down, Maintenance, Recovery, P95 string
	// SLO, Budget and Uncorrected are empty if there is none.
	SLO, Budget, Uncorrected string
	Incidents                int
	Missed                   bool
}

func (r Report) rows() (rows []row, total row) {
	for _, l := range r.Lines {
		c := l.record()
		shown := row{
			Name: c.Service, Label: c.Title, Group: c.Group, Availability: availability(c.Availability), Observed: percent(c.Observed, 1),
			Down: length(&c.DownSeconds), Maintenance: length(&c.MaintenanceSeconds), Incidents: c.Incidents, Recovery: length(c.MeanRecovery), P95: "-",
		}
		if c.P95 != nil {
			shown.P95 = fmt.Sprintf("%.0f ms", *c.P95)
		}
		if slo := l.Service.SLO; slo > 0 {
			shown.SLO, shown.Budget, shown.Missed = slo.String(), l.Budget(slo).String(), l.Budget(slo).Left < 0
		}
		if l.Uncorrected != nil {
			shown.Uncorrected = availability(c.Uncorrected)
		}
		rows = append(rows, shown)
	}
	t := r.Total
	total = row{
		Name: "total", Label: "Total", Availability: availability(t.Availability), Observed: percent(t.Observed, 1),
		Down: length(&t.DownSeconds), Maintenance: length(&t.MaintenanceSeconds), Incidents: t.Incidents, Recovery: length(t.MeanRecovery), P95: "-",
	}
	if t.Uncorrected != nil {
		total.Uncorrected = availability(t.Uncorrected)
	}
	return rows, total
}

func (r Report) hasSLO() bool {
	return slices.ContainsFunc(r.Lines, func(l Line) bool { return l.Service.SLO > 0 })
}

// clock writes a time in the report's zone.
func (r Report) clock(t time.Time) string {
	return t.In(r.From.Location()).Format("2006-01-02 15:04 MST")
}

func availability(share *float64) string {
	if share == nil {
		return "no data"
	}
	return percent(*share, 3)
}

// percent rounds down, so that only a period with no downtime shows as 100%.
func percent(share float64, decimals int) string {
	const floatError = 1e-9
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Floor(share*100*scale+floatError)/scale, 'f', decimals, 64) + "%"
}

func length(seconds *float64) string {
	const longest = 100 * 365 * monitor.Day
	switch {
	case seconds == nil:
		return "-"
	case *seconds > longest.Seconds():
		return fmt.Sprintf("%.0fd", *seconds/monitor.Day.Seconds())
	default:
		return monitor.Duration(time.Duration(math.Round(*seconds)) * time.Second).String()
	}
}

func (r Report) writeTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s to %s\n\n", r.clock(r.From), r.clock(r.To))
	write := func(slo []string, cells ...string) {
		if r.hasSLO() {
			cells = append(cells, cmp.Or(slo[0], "-"), cmp.Or(slo[1], "-"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	write([]string{"SLO", "BUDGET"}, "SERVICE", "AVAILABILITY", "OBSERVED", "DOWN", "MAINTENANCE", "INCIDENTS", "TIME TO RECOVER", "P95")
	rows, total := r.rows()
	if len(rows) > 1 {
		rows = append(rows, total)
	}
	for _, l := range rows {
		write([]string{l.SLO, l.Budget}, l.Name, l.Availability, l.Observed, l.Down, l.Maintenance, strconv.Itoa(l.Incidents), l.Recovery, l.P95)
	}
	if len(r.Outages) > 0 {
		fmt.Fprintln(table, "\nOUTAGE OF\tBEGAN\tDOWN\tNOTES")
	}
	for _, o := range r.Outages {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", o.Service.Name, r.clock(o.StartedAt), length(new(o.Down.Seconds())), cmp.Or(oneLine(strings.Join(o.Notes, " / ")), "-"))
	}
	if len(r.Corrections) > 0 {
		fmt.Fprintln(table, "\nCORRECTION OF\tFROM\tTO\tWITHOUT CORRECTIONS\tREASON")
	}
	for _, c := range r.corrections() {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", c.Name, c.From, c.To, c.Uncorrected, oneLine(c.Reason))
	}
	return table.Flush()
}

// correctionRow is a correction in words, with its service's row.
type correctionRow struct {
	row
	From, To, Reason string
}

func (r Report) corrections() (all []correctionRow) {
	rows, _ := r.rows()
	for _, c := range r.Corrections {
		if i := slices.IndexFunc(rows, func(l row) bool { return l.Name == c.Service }); i >= 0 {
			all = append(all, correctionRow{rows[i], r.clock(c.From), r.clock(c.To), c.Reason})
		}
	}
	return all
}

// oneLine also keeps a note from steering the terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
