package status

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/web/page"
)

// byKey finds the public service that has the path's key as an alias, or as its name.
func (s *Pages) byKey(r *request) (*manage.PublicService, error) {
	if svc := cmp.Or(r.public.Aliased(r.PathValue("key")), r.public.Named(r.PathValue("key"))); svc != nil {
		return svc, nil
	}
	return nil, errHidden
}

// gatus answers one of Gatus's badge routes.
func (s *Pages) gatus(measure measure, label string, answer func(http.ResponseWriter, badge) error) handler {
	return func(w http.ResponseWriter, r *request) error {
		svc, err := s.byKey(r)
		if err != nil {
			return err
		}
		b, err := measure(r.Context(), svc, r.PathValue("period"))
		if err != nil {
			return err
		}
		b.label = cmp.Or(label, b.label)
		return answer(w, b)
	}
}

func sendNumber(w http.ResponseWriter, b badge) error {
	// Any number would be a wrong one.
	if b.number == "" {
		return refusal{http.StatusNotFound, "There is no data for this period."}
	}
	send(w, "text/plain; charset=utf-8", []byte(b.number))
	return nil
}

// sendShields writes the endpoint format of shields.io.
func sendShields(w http.ResponseWriter, b badge) error {
	body, err := json.Marshal(map[string]any{"schemaVersion": 1, "label": b.label, "message": b.value, "color": strings.TrimPrefix(b.colour(), "#")})
	if err == nil {
		send(w, "application/json", body)
	}
	return err
}

// kuma answers Uptime Kuma's badge routes, for the service with the alias
// "kuma:<id>". As there, what is missing or private gets a badge that says N/A.
func (s *Pages) kuma(w http.ResponseWriter, r *request) error {
	kind := r.PathValue("kind")
	period := kumaPeriod(kind, cmp.Or(r.PathValue("period"), "24"))
	b := badge{label: kind, value: "N/A", look: page.Unknown}
	var err error
	switch svc := r.public.Aliased("kuma:" + r.PathValue("id")); {
	case svc == nil:
	case kind == "status":
		b = badge{label: "Status", value: cmp.Or(r.FormValue(string(svc.State)+"Label"), page.Look(svc.State).Word()), look: page.Look(svc.State)}
	case kind == "uptime":
		b, err = s.uptimeBadge(r.Context(), svc, period)
	case kind == "ping" || kind == "avg-response":
		b, err = s.responseBadge(r.Context(), svc, period)
	case kind == "response":
		var took time.Duration
		took, err = s.latest.get(r.Context(), svc.Name, func(ctx context.Context) (time.Duration, error) { return r.public.ResponseTime(ctx, svc.Name) })
		b = timeBadge("response", took)
	}
	if err != nil {
		return err
	}
	b.label = r.FormValue("labelPrefix") + cmp.Or(r.FormValue("label"), b.label)
	if b.number != "" {
		if r.Form.Has("suffix") && kind == "uptime" {
			b.value = strings.TrimSuffix(b.value, "%") + r.FormValue("suffix")
		} else if r.Form.Has("suffix") {
			b.value = b.number + r.FormValue("suffix")
		}
		b.value = r.FormValue("prefix") + b.value
	}
	return sendBadge(w, b)
}

var kumaDuration = regexp.MustCompile(`^(\d{1,6})([mhdwMy]?)$`)

// kumaPeriod spells a period of Kuma's as ours. A bare number is hours, and a month has 30 days.
func kumaPeriod(kind, text string) string {
	m := kumaDuration.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	n, _ := strconv.Atoi(m[1]) // It is a few digits.
	switch days := map[string]int{"w": 7, "M": 30, "y": 365}[m[2]]; {
	case kind == "avg-response": // This one badge passes over the unit.
		return strconv.Itoa(min(n, 720)) + "h"
	case days > 0:
		return strconv.Itoa(n*days) + "d"
	default:
		return m[1] + cmp.Or(m[2], "h")
	}
}
