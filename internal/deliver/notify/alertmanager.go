package notify

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Alertmanager resolves an alert that is not repeated, so that one whose end is lost
// does not fire for good. A few repeats may fail before it does.
const (
	RepeatAlertsEvery = 30 * time.Second
	alertLifetime     = 10 * time.Minute
)

// Older versions refuse any other character in a label's name.
var notInLabelNames = regexp.MustCompile(`\W`)

// alertmanagerRequests posts any number of events, each of which is an alert or its end.
func alertmanagerRequests(c *monitor.Channel, m message) ([]request, error) {
	var alerts []object
	for _, e := range m.events {
		for _, name := range alertNames(e) {
			alerts = append(alerts, m.alert(e, name))
		}
	}
	if len(alerts) == 0 {
		return nil, nil
	}
	const path = "/api/v2/alerts"
	r, err := jsonRequest(http.MethodPost, under(strings.TrimSuffix(string(c.Alertmanager), path), path), alerts)
	return []request{r}, err
}

// The names of our alerts.
const (
	downAlert     = "TocsinServiceDown"
	degradedAlert = "TocsinServiceDegraded"
	problemAlert  = "TocsinProblem"
	testAlert     = "TocsinTest"
)

// alertNames are those of the alerts that an event fires or resolves.
func alertNames(e monitor.Event) []string {
	switch {
	case e.IsAside():
		return nil
	case e.Type == channelTest:
		return []string{testAlert}
	case e.Problem != "":
		return []string{problemAlert}
	case e.EndsDegradation, e.Restored:
		return []string{downAlert, degradedAlert}
	case e.Incident == 0:
		return []string{degradedAlert}
	default:
		return []string{downAlert}
	}
}

// alert has in its labels only what stays the same until the end, since they are its identity.
func (m message) alert(e monitor.Event, name string) object {
	labels := object{"severity": map[string]string{downAlert: "critical", problemAlert: "critical", degradedAlert: "warning", testAlert: "info"}[name]}
	for _, label := range slices.Sorted(maps.Keys(e.Labels)) {
		labels[notInLabelNames.ReplaceAllString(label, "_")] = e.Labels[label]
	}
	labels["alertname"] = name
	setIf(labels, "service", cmp.Or(e.AnnouncedAs, e.Service))
	setIf(labels, "problem", string(e.Problem))
	setIf(labels, "about", e.About)

	annotations := object{"summary": headline(e)}
	setIf(annotations, "description", e.Reason)
	setIf(annotations, "group", e.Group)
	setIf(annotations, "runbook_url", e.Runbook)
	setIf(annotations, "acknowledge_url", m.acknowledgeURL(e))

	// The event's time is the database's, whose clock may be ahead.
	now := slices.MaxFunc([]time.Time{time.Now(), e.At}, time.Time.Compare)
	ends := now.Add(alertLifetime)
	switch {
	case e.Ends():
		ends = cmp.Or(e.Until, e.At)
	case e.Problem == monitor.DatabaseProblem: // It is sent from memory, and not repeated.
		ends = now.Add(monitor.Day)
	}
	starts := monitor.Span{To: cmp.Or(e.Since, e.At)}.Within(time.Time{}, ends).To
	alert := object{"labels": labels, "annotations": annotations, "startsAt": monitor.FormatTime(starts), "endsAt": monitor.FormatTime(ends)}
	setIf(alert, "generatorURL", m.linkTo(e))
	return alert
}
