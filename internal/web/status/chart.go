package status

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/web/page"
)

// trend is the median response time of each step that has one, in the form of
// Gatus's history route. All numbers are milliseconds.
type trend struct {
	Timestamps []int64 `json:"timestamps"`
	Values     []int64 `json:"values"`

	from, to time.Time
	step     time.Duration
}

// gatusTrend answers one of the two routes of Gatus that show a trend.
func (s *Pages) gatusTrend(answer func(http.ResponseWriter, *trend) error) handler {
	return func(w http.ResponseWriter, r *request) error {
		svc, err := s.byKey(r)
		if err != nil {
			return err
		}
		days, known := map[string]int{"24h": 1, "7d": 7, "30d": 30, "365d": 365}[r.PathValue("period")]
		if !known {
			return refusal{http.StatusBadRequest, "The period is 24h, 7d, 30d or 365d."}
		}
		span := lookBack{svc.Name, time.Duration(days) * monitor.Day}
		t, err := s.trends.get(r.Context(), span, func(ctx context.Context) (*trend, error) { return s.readTrend(ctx, span) })
		if err != nil {
			return err
		}
		return answer(w, t)
	}
}

func (s *Pages) readTrend(ctx context.Context, span lookBack) (*trend, error) {
	t := &trend{Timestamps: []int64{}, Values: []int64{}, step: time.Hour}
	if span.length > 30*monitor.Day {
		t.step = monitor.Day
	}
	t.to = time.Now().Truncate(t.step)
	t.from = t.to.Add(-span.length)
	bounds, err := uptime.Bounds(t.from, t.to.Add(t.step), t.step)
	if err != nil {
		return nil, err
	}
	periods, err := s.uptime(ctx, span.service, bounds)
	for _, p := range periods {
		if p.P50 >= 0 {
			t.Timestamps, t.Values = append(t.Timestamps, p.Start.UnixMilli()), append(t.Values, p.P50.Round(time.Millisecond).Milliseconds())
		}
	}
	return t, err
}

func sendHistory(w http.ResponseWriter, t *trend) error {
	body, err := json.Marshal(t)
	if err == nil {
		send(w, "application/json", body)
	}
	return err
}

// sendChart draws at the size of Gatus's chart, in colours that show on light and dark.
func sendChart(w http.ResponseWriter, t *trend) error {
	const left, top, width, height, lines = 70, 30, 1160, 240, 4
	perLine := slices.Max(append([]int64{0}, t.Values...))*5/4/lines + 1
	var svg strings.Builder
	svg.WriteString(`<svg xmlns="http://www.w3.org/2000/svg" width="1280" height="300" viewBox="0 0 1280 300" role="img" ` +
		`font-family="Verdana,DejaVu Sans,sans-serif" font-size="12" fill="#7b828a"><text x="70" y="16">Median response time, by UTC</text>`)
	for i := range int64(lines + 1) {
		y, at := top+height-i*height/lines, t.from.Add(t.to.Sub(t.from)/lines*time.Duration(i))
		fmt.Fprintf(&svg, `<path d="M%d %dh%d" stroke="#8884"/><text x="%d" y="%d" text-anchor="end">%s</text>`,
			left, y, width, left-8, y+4, page.Millis(time.Duration(i*perLine)*time.Millisecond))
		fmt.Fprintf(&svg, `<text x="%d" y="290" text-anchor="middle">%s</text>`, left+i*width/lines, at.UTC().Format("Jan 2 15:04"))
	}
	svg.WriteString(`<path fill="none" stroke="#4f78e8" stroke-width="2" stroke-linecap="round" stroke-linejoin="round" d="`)
	for i, at := range t.Timestamps {
		// The line breaks where nothing was measured, and h0 leaves a dot for a lone point.
		pen := 'M'
		if i > 0 && at-t.Timestamps[i-1] == t.step.Milliseconds() {
			pen = 'L'
		}
		fmt.Fprintf(&svg, "%c%d %dh0", pen, left+(at-t.from.UnixMilli())*width/t.to.Sub(t.from).Milliseconds(), top+height-t.Values[i]*height/(perLine*lines))
	}
	send(w, "image/svg+xml", []byte(svg.String()+`"/></svg>`))
	return nil
}
