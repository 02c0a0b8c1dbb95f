package notify

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// dedupKeys are those of the alerts that an event joins or resolves. A service's
// degradation has its own, so that an outage pages even while that is acknowledged.
func dedupKeys(e monitor.Event) []string {
	own := "tocsin/" + cmp.Or(e.AnnouncedAs, e.Subject())
	keys := []string{own}
	switch {
	case e.Type == channelTest:
		return []string{"tocsin/" + e.ID}
	case e.Type == monitor.ServiceDegraded:
		return []string{own + "/degraded"}
	case e.Type == monitor.MaintenanceStarted, e.Type == monitor.MaintenanceEnded:
		return nil
	case e.Ends() && e.Shared.Continues:
		keys = nil
	case e.Shared.ID != "":
		keys = []string{"tocsin/" + clip(e.Shared.Name, maxTitleBytes) + "/" + e.Shared.ID}
	}
	// A degradation that was announced at schema version 6 is open under the outage's key.
	if e.Type == monitor.ServiceUp && (e.Incident == 0 && e.Shared.ID == "" || e.EndsDegradation) {
		keys = append(keys, own+"/degraded")
	}
	return keys
}

func pagerDutyRequests(c *monitor.Channel, m message) (requests []request, _ error) {
	e := m.events[0]
	post := object{"routing_key": string(c.PagerDuty), "event_action": "resolve"}
	if e.Type == monitor.ServiceAcknowledged {
		post["event_action"] = "acknowledge"
	} else if !e.Ends() {
		details := object{"event": e.ID, "message": m.body(plain(), pagerDutyLimit)}
		if len(e.Labels) > 0 {
			details["labels"] = e.Labels
		}
		payload := object{
			"summary":        clip(strings.TrimPrefix(oneLine(e.Shared.Name)+": ", ": ")+headline(e)+": "+oneLine(e.Reason), pagerDutyLimit),
			"source":         cmp.Or(e.Service, "tocsin"),
			"severity":       [...]string{"info", "info", "warning", "critical"}[levelOf(e)],
			"timestamp":      monitor.FormatTime(e.At),
			"custom_details": details,
		}
		setIf(payload, "group", clip(oneLine(e.Group), maxTitleBytes))
		post["event_action"], post["payload"], post["client"] = "trigger", payload, "Tocsin"
		setIf(post, "client_url", m.link())
		if e.Runbook != "" {
			post["links"] = []object{{"href": e.Runbook, "text": "Runbook"}}
		}
	}
	for _, key := range dedupKeys(e) {
		post["dedup_key"] = key
		r, err := jsonRequest(http.MethodPost, under(cmp.Or(string(c.APIURL), "https://events.pagerduty.com"), "/v2/enqueue"), post)
		if err != nil {
			return nil, err
		}
		requests = append(requests, r)
	}
	return requests, nil
}
