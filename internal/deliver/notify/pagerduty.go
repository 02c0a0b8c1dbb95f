package notify

import (
	"cmp"
	"net/http"

	"github.com/tocsin/tocsin/internal/monitor"
)

// dedupKeys are those of the alerts that an event joins or resolves. A service's
// degradation has its own, so that an outage pages even while that is acknowledged.
func dedupKeys(e monitor.Event) []string {
	key := "tocsin/" + e.Subject()
	switch {
	case e.Type == channelTest:
		return []string{"tocsin/" + e.ID}
	case e.Type == monitor.ServiceDegraded:
		return []string{key + "/degraded"}
	// A degradation that was announced at schema version 6 is open under the first.
	case e.Type == monitor.ServiceUp && (e.Incident == 0 || e.EndsDegradation):
		return []string{key, key + "/degraded"}
	default:
		return []string{key}
	}
}

func pagerDutyRequests(c *monitor.Channel, m message) (requests []request, _ error) {
	e := m.events[0]
	post := object{"routing_key": string(c.PagerDuty), "event_action": "resolve"}
	if !e.Ends() {
		payload := object{
			"summary":        clip(headline(e)+": "+oneLine(e.Reason), pagerDutyLimit),
			"source":         cmp.Or(e.Service, "tocsin"),
			"severity":       [...]string{"info", "warning", "critical"}[levelOf(e)],
			"timestamp":      monitor.FormatTime(e.At),
			"custom_details": object{"event": e.ID, "message": m.body(plain(), pagerDutyLimit)},
		}
		setIf(payload, "group", clip(oneLine(e.Group), maxTitleBytes))
		post["event_action"], post["payload"], post["client"] = "trigger", payload, "Tocsin"
		setIf(post, "client_url", m.link())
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
