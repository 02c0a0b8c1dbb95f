package status

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
)

const longestPeriod = 366 * monitor.Day

// errHidden is the answer for a private service too.
var errHidden = refusal{http.StatusNotFound, "There is no such public service."}

// measure makes one kind of badge. period is as the request spelt it.
type measure func(ctx context.Context, svc *manage.PublicService, period string) (badge, error)

// lookBack is a span of one service that ends now.
type lookBack struct {
	service string
	length  time.Duration
}

func (s *Pages) ownBadge(measure measure) handler {
	return func(w http.ResponseWriter, r *request) error {
		svc := r.public.Named(r.PathValue("name"))
		if svc == nil {
			return errHidden
		}
		b, err := measure(r.Context(), svc, cmp.Or(r.FormValue("period"), "30d"))
		if err != nil {
			return err
		}
		b.label = cmp.Or(r.FormValue("label"), b.label)
		return sendBadge(w, b)
	}
}

func sendBadge(w http.ResponseWriter, b badge) error {
	send(w, "image/svg+xml", b.svg())
	return nil
}

func (*Pages) statusBadge(_ context.Context, svc *manage.PublicService, _ string) (badge, error) {
	return badge{label: svc.Label, value: strings.ToLower(page.Look(svc.State).Word()), look: page.Look(svc.State)}, nil
}

func (s *Pages) uptimeBadge(ctx context.Context, svc *manage.PublicService, period string) (badge, error) {
	p, err := s.period(ctx, svc, period)
	b := badge{label: "uptime " + period, value: "no data", look: page.Unknown}
	if share, observed := p.Availability(); observed {
		b.value, b.number = page.Percent(p), fmt.Sprintf("%.6f", share)
		switch {
		case share >= 0.99:
			b.look = page.Up
		case share >= 0.95:
			b.look = page.Degraded
		default:
			b.look = page.Down
		}
	}
	return b, err
}

func (s *Pages) responseBadge(ctx context.Context, svc *manage.PublicService, period string) (badge, error) {
	p, err := s.period(ctx, svc, period)
	return timeBadge("response "+period, p.P50), err
}

func timeBadge(label string, took time.Duration) badge {
	if took < 0 {
		return badge{label: label, value: "no data", look: page.Unknown}
	}
	return badge{label: label, value: page.Millis(took), number: strconv.FormatInt(took.Milliseconds(), 10), look: page.Up}
}

func (s *Pages) period(ctx context.Context, svc *manage.PublicService, text string) (monitor.Period, error) {
	length, err := monitor.ParseDuration(text)
	if err != nil || length.Std() < time.Minute || length.Std() > longestPeriod {
		return monitor.Period{}, refusal{http.StatusBadRequest, "A period is from 1m to 366d, such as 24h or 30d."}
	}
	span := lookBack{svc.Name, length.Std().Truncate(time.Minute)}
	return s.periods.get(ctx, span, func(ctx context.Context) (monitor.Period, error) {
		now := time.Now()
		periods, err := s.uptime(ctx, svc.Name, []time.Time{now.Add(-span.length), now})
		if err != nil {
			return monitor.Period{}, err
		}
		return periods[0], nil
	})
}

func (s *Pages) uptime(ctx context.Context, name string, bounds []time.Time) ([]monitor.Period, error) {
	public, err := s.public(ctx)
	if err != nil {
		return nil, err
	}
	periods, err := public.Uptime(ctx, []string{name}, bounds, true)
	if err == nil && periods[name] == nil {
		return nil, errHidden
	}
	return periods[name], err
}
