package web

import (
	"fmt"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/web/page"
)

const recentBars = manage.GlanceChecks

// check is a row of history. Gap is set if nothing was checked for so long after it.
type check struct {
	monitor.Result
	Gap time.Duration
}

// withGaps is gapsAmong for the visited service.
func (v *visit) withGaps(results []monitor.Result, next time.Time) ([]check, error) {
	if len(results) == 0 {
		return nil, nil
	}
	life, err := v.manage.Life(v.ctx, v.who, v.name(), results[len(results)-1].CheckedAt)
	if err != nil {
		return nil, err
	}
	return gapsAmong(results, next, life), nil
}

// gapsAmong finds the time that no check speaks for among results, newest first, which
// come before the time next. If that is zero it looks for none.
func gapsAmong(results []monitor.Result, next time.Time, life uptime.Life) []check {
	checks := make([]check, len(results))
	for i, r := range results {
		checks[i].Result = r
		if next.IsZero() {
			continue
		}
		if gap := next.Sub(r.CheckedAt); gap > life.At(r.CheckedAt).Validity() {
			checks[i].Gap = gap
		}
		next = r.CheckedAt
	}
	return checks
}

// checkBars draws the latest results, with a bar for each gap, so that an old
// success never looks like a recent one.
func checkBars(results []monitor.Result, life uptime.Life) []page.Bar {
	var bars []page.Bar
	for _, c := range gapsAmong(results, time.Now(), life) {
		if c.Gap > 0 {
			bars = append(bars, page.Bar{Look: page.Unknown, At: c.CheckedAt, Tip: "No data for " + page.Span(c.Gap)})
		}
		bar := page.Bar{Look: page.LookOf(c.Status), At: c.CheckedAt}
		bar.Tip = bar.Look.Word()
		if c.Duration >= 0 {
			bar.Tip += ", " + page.Millis(c.Duration)
		}
		if c.Location != monitor.Local {
			bar.Tip += ", from " + c.Location
		}
		if c.Reason != "" {
			bar.Tip += fmt.Sprintf("\n%.120s", c.Reason)
		}
		if c.Detail.Maintenance {
			bar.Look, bar.Tip = page.Maintenance, "In maintenance: "+bar.Tip
		}
		bars = append(bars, bar)
	}
	for len(bars) < recentBars {
		bars = append(bars, page.Bar{Look: page.Unknown})
	}
	bars = bars[:recentBars]
	slices.Reverse(bars)
	return bars
}
