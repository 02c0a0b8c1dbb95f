package heartbeat

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	maxWebhookBytes = 8 << 20
	// maxFiring is how many alerts are told apart. The rest count as their groups.
	maxFiring = 500
	// forgetAfter is for an alert that Alertmanager no longer repeats, as it does not one that
	// is silenced, and whose end it then never sends. By default it repeats every 4 hours.
	forgetAfter = 2 * monitor.Day
	maxSummary  = 120
)

// webhook is a notification of Alertmanager's, or of Grafana's, about one group of alerts.
type webhook struct {
	Status    string `json:"status"`
	GroupKey  string `json:"groupKey"`
	Truncated int    `json:"truncatedAlerts"`
	Alerts    []struct {
		Status      string            `json:"status"`
		Fingerprint string            `json:"fingerprint"`
		Labels      map[string]string `json:"labels"`
		Annotations struct {
			Summary string `json:"summary"`
		} `json:"annotations"`
	} `json:"alerts"`
}

func readWebhook(request *http.Request) (*webhook, error) {
	if request.Method != http.MethodPost {
		return nil, &refusal{http.StatusMethodNotAllowed, "post Alertmanager's webhook here"}
	}
	var w webhook
	err := json.NewDecoder(http.MaxBytesReader(nil, request.Body, maxWebhookBytes)).Decode(&w)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &refusal{http.StatusRequestEntityTooLarge, "a webhook holds at most 8 MiB: set max_alerts in the receiver"}
	}
	known := len(w.Alerts) > 0
	for i := range w.Alerts {
		status := &w.Alerts[i].Status
		*status = cmp.Or(*status, w.Status)
		known = known && (*status == "firing" || *status == "resolved")
	}
	if err != nil || !known {
		return nil, &refusal{http.StatusBadRequest, `this is not Alertmanager's webhook: JSON with "alerts", whose "status" is firing or resolved`}
	}
	return &w, nil
}

func digestOf(value any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", value)))
}

// apply returns the alerts that fire after the notification.
func (w *webhook) apply(before []store.FiringAlert, svc *monitor.Service, now time.Time) []store.FiringAlert {
	group, named, truncated := digestOf(w.GroupKey), map[string]bool{}, w.Truncated > 0
	var fresh []store.FiringAlert
	for _, a := range w.Alerts {
		id := digestOf([]any{a.Fingerprint, a.Labels})
		if a.Fingerprint != "" {
			id = digestOf(a.Fingerprint)
		}
		if a.Status == "firing" && !named[id] && len(fresh) <= maxFiring {
			summary := strings.Trim(a.Labels["alertname"]+": "+a.Annotations.Summary, ": ")
			summary = probe.Printable(secret.HiderOf(svc).Hide(summary, maxSummary), maxSummary)
			fresh = append(fresh, store.FiringAlert{ID: id, Group: group, Summary: cmp.Or(summary, "an alert"), HeardAt: now.Unix()})
		}
		named[id] = true
	}
	firing := slices.DeleteFunc(slices.Clone(before), func(a store.FiringAlert) bool {
		return named[a.ID] || a.ID == group || now.Sub(time.Unix(a.HeardAt, 0)) > forgetAfter || truncated && w.Status == "resolved" && a.Group == group
	})
	room := max(maxFiring-len(firing), 0)
	if len(fresh) > room || truncated && w.Status != "resolved" {
		fresh = append(fresh[:min(room, len(fresh))], store.FiringAlert{ID: group, Group: group, Summary: "more of a group", HeardAt: now.Unix()})
	}
	firing = append(firing, fresh...)
	return firing[max(len(firing)-2*maxFiring, 0):]
}

// outcome is what a job would report that fails while alerts fire.
func outcome(firing []store.FiringAlert) (_ monitor.Signal, message string) {
	if len(firing) == 0 {
		return monitor.SignalSuccess, ""
	}
	summaries := make([]string, len(firing))
	for i, a := range firing {
		summaries[i] = a.Summary
	}
	return monitor.SignalFailure, fmt.Sprintf("%d firing: %s", len(firing), strings.Join(summaries, "; "))
}
