package api

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

type period struct {
	Start         instant  `json:"start"`
	End           instant  `json:"end"`
	Availability  *float64 `json:"availability"  doc:"upMs / (upMs + downMs), and null if both are 0."`
	UpMs          int64    `json:"upMs"`
	DownMs        int64    `json:"downMs"`
	MaintenanceMs int64    `json:"maintenanceMs"`
	UnknownMs     int64    `json:"unknownMs"`
	Checks        int64    `json:"checks"`
	P50Ms         *int64   `json:"p50Ms"`
	P95Ms         *int64   `json:"p95Ms"`
	P99Ms         *int64   `json:"p99Ms"`
}

func showPeriod(p monitor.Period) period {
	shown := period{
		Start: instant(p.Start), End: instant(p.End), Checks: p.Checks,
		UpMs: p.Up.Milliseconds(), DownMs: p.Down.Milliseconds(),
		MaintenanceMs: p.Maintenance.Milliseconds(), UnknownMs: p.Unknown.Milliseconds(),
		P50Ms: millis(p.P50), P95Ms: millis(p.P95), P99Ms: millis(p.P99),
	}
	if share, ok := p.Availability(); ok {
		shown.Availability = &share
	}
	return shown
}

func (s *server) uptimeRoute() {
	route(s, op{id: "get-uptime", route: "GET /monitoring/services/{id}/uptime", summary: "Read a service's uptime and latency, period by period"},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			Span
			Step     string `query:"step"     doc:"The length of a period: a duration such as 1h or 7d, or hour or day."`
			Timezone string `query:"timezone" doc:"A step of whole days then ends at this zone's midnights."`
			Location string `query:"location" doc:"Only what this location saw."`
		}) (list[period], error) {
			step, err := monitor.ParseDuration(cmp.Or(map[string]string{"hour": "1h", "day": "1d"}[in.Step], in.Step, "0s"))
			if err != nil || in.Step != "" && step == 0 {
				return list[period]{}, badRequest("step", fmt.Sprintf("%.40q is not a step: write a duration such as 1h or 7d", in.Step))
			}
			query := manage.UptimeQuery{From: in.From.ifGiven(), To: in.To.ifGiven(), Step: step.Std(), Location: in.Location}
			if in.Timezone != "" {
				query.Zone, err = monitor.LoadZone(in.Timezone)
				if err != nil {
					return list[period]{}, badRequest("timezone", err.Error())
				}
			}
			periods, err := s.manage.Uptime(ctx, p, in.ID, query)
			return list[period]{each(periods, showPeriod)}, err
		})
}
