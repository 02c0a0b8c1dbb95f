package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
)

// chartRange is a length of time that the charts can show, and its usual step.
type chartRange struct {
	name         string
	length, step time.Duration
}

func chartRanges() []chartRange {
	return []chartRange{
		{"1h", time.Hour, time.Minute},
		{"6h", 6 * time.Hour, 5 * time.Minute},
		{"24h", monitor.Day, 15 * time.Minute},
		{"7d", 7 * monitor.Day, 2 * time.Hour},
		{"30d", 30 * monitor.Day, 8 * time.Hour},
		{"90d", 90 * monitor.Day, monitor.Day},
		{"1y", 365 * monitor.Day, 4 * monitor.Day},
	}
}

// maxRawChecks is as many checks as a chart reads one by one. Steps of whole
// hours come from rollups instead.
const maxRawChecks = 10_000

// stepFor is long enough to hold a check, or the line would be all gaps.
func (c chartRange) stepFor(svc *monitor.Service) time.Duration {
	step := c.step
	if int(c.length/svc.Every())*len(svc.CheckedFrom()) > maxRawChecks && c.length >= monitor.Day {
		step = max(step, time.Hour)
	}
	for step < svc.Every() && step < c.length/8 {
		step += c.step
	}
	return step
}

type overviewBody struct {
	Ranges, Locations []choice
	Total             monitor.Period
	Uptime            page.Strip
	// Chart is uPlot's columns, as JSON: times, then each percentile in milliseconds.
	Chart     string
	Checks    []check
	Incidents []manage.Incident
	// Tellings say who would be told of news that came at Now.
	Tellings []alerting.Telling
	Now      time.Time
	// Deploys is the chart's marks: the Unix time of each, with a space after it.
	Deploys string
	// Budget is that of monitor.SLOWindow, for a service with an objective.
	Budget *monitor.Budget
	// Badge is the address under which the service's badges are.
	Badge string
}

func overview(v *visit, s *serviceView) (*overviewBody, error) {
	o := &overviewBody{Badge: v.site().URL(v.r, "/badge/"+v.name())}
	if err := o.addCharts(v, s); err != nil {
		return nil, err
	}
	recent, err := v.manage.History(v.ctx, v.who, v.name(), manage.HistoryQuery{Size: 10})
	if err != nil {
		return nil, err
	}
	incidents, err := v.manage.Incidents(v.ctx, v.who, v.name(), manage.Paging{Size: 4})
	if err != nil {
		return nil, err
	}
	if slo := s.Service.SLO; slo > 0 {
		spent, err := v.manage.Uptime(v.ctx, v.who, v.name(), manage.UptimeQuery{From: new(time.Now().Add(-monitor.SLOWindow).Truncate(time.Hour))})
		if err != nil {
			return nil, err
		}
		o.Budget = new(spent[0].Budget(slo))
	}
	o.Incidents, o.Now = incidents.Items, time.Now()
	o.Tellings, err = v.manage.Explain(v.ctx, v.who, v.name(), o.Now)
	if err != nil {
		return nil, err
	}
	o.Checks, err = v.withGaps(recent.Items, time.Now())
	return o, err
}

func (o *overviewBody) addCharts(v *visit, s *serviceView) error {
	query, ranges := v.r.URL.Query(), chartRanges()
	chosen := ranges[max(0, slices.IndexFunc(ranges, func(c chartRange) bool { return c.name == cmp.Or(query.Get("range"), "24h") }))]
	for _, c := range ranges {
		o.Ranges = append(o.Ranges, choice{Label: c.name, Link: linkWith(query, "range", c.name), Current: c == chosen})
	}
	location := query.Get("location")
	if len(s.Service.CheckedFrom()) > 1 {
		for _, name := range append([]string{""}, s.Service.CheckedFrom()...) {
			o.Locations = append(o.Locations, choice{Label: cmp.Or(name, "All locations"), Link: linkWith(query, "location", name), Current: name == location})
		}
	}

	step := chosen.stepFor(s.Service.Service)
	// The figures are of exactly the range, and the bars go on to whole steps.
	now := time.Now()
	from, to := now.Add(-chosen.length).Truncate(step), now.Truncate(step).Add(step)
	periods, err := v.manage.Uptime(v.ctx, v.who, v.name(), manage.UptimeQuery{From: &from, To: &to, Step: step, Location: location})
	if err != nil {
		return err
	}
	whole, err := v.manage.Uptime(v.ctx, v.who, v.name(), manage.UptimeQuery{From: new(now.Add(-chosen.length)), To: &now, Location: location})
	if err != nil {
		return err
	}
	deploys, err := v.manage.Deploys(v.ctx, v.who, v.name(), monitor.Span{From: from, To: to})
	if err != nil {
		return err
	}
	for _, d := range deploys {
		o.Deploys += fmt.Sprint(d.StartedAt.Unix(), " ")
	}
	var columns [4][]*int64
	for _, p := range periods {
		columns[0] = append(columns[0], new(p.Start.Unix()))
		for i, took := range []time.Duration{p.P50, p.P95, p.P99} {
			var milliseconds *int64
			if took >= 0 {
				milliseconds = new(took.Round(time.Millisecond).Milliseconds())
			}
			columns[i+1] = append(columns[i+1], milliseconds)
		}
	}
	chart, err := json.Marshal(columns)
	o.Total, o.Uptime, o.Chart = whole[0], page.PeriodStrip(periods), string(chart)
	return err
}
