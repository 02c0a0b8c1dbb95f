package report

import (
	_ "embed"
	"html/template"
	"io"
	"regexp"
	"time"
)

//go:embed report.html
var page string

// unit finds where 1h30m takes a space, for readers who write no configs.
var unit = regexp.MustCompile(`([dhm])(\d)`)

// writeHTML writes one file that loads nothing else.
func (r Report) writeHTML(w io.Writer) error {
	t, err := template.New("").Funcs(template.FuncMap{
		"clock":  r.clock,
		"length": func(d time.Duration) string { return length(new(d.Seconds())) },
		"spaced": func(lengths string) string { return unit.ReplaceAllString(lengths, "$1\u00a0$2") },
	}).Parse(page)
	if err != nil {
		return err
	}
	rows, total := r.rows()
	period := r.clock(r.From) + " to " + r.clock(r.To)
	if from, to, err := ParseMonth(r.From.Format("2006-01"), r.From.Location()); err == nil && from.Equal(r.From) && to.Equal(r.To) {
		period = r.From.Format("January 2006")
	}
	return t.Execute(w, map[string]any{
		"Report": r, "Period": period, "Rows": rows, "Total": total, "HasSLO": r.hasSLO(), "Corrections": r.corrections(),
		"Unlisted": r.Total.Incidents - len(r.Outages),
	})
}
