package audit

import (
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

// news is an event by what it means, whatever id it came under.
type news struct {
	incident string
	kind     monitor.EventType
}

// Alerts compares the incidents with what one receiver got. Each is owed a down,
// and an up once it has ended, in that order. A repeat is in order only until the
// next event has arrived.
func (r Record) Alerts(arrivals []harness.Arrival) []Finding {
	return r.alerts(arrivals, func(string) bool { return true })
}

// alerts is Alerts for a receiver that is owed only the incidents whose ids are wanted.
func (r Record) alerts(arrivals []harness.Arrival, wanted func(incident string) bool) (findings []Finding) {
	var owed []news
	for _, incident := range r.Incidents {
		owed = append(owed, news{incident.ID, monitor.ServiceDown})
		if !incident.EndedAt.IsZero() {
			owed = append(owed, news{incident.ID, monitor.ServiceUp})
		}
	}
	place := map[news]int64{}
	for i, n := range owed {
		place[n] = int64(i + 1)
	}

	keys, meanings := map[news]string{}, map[string]news{}
	var latest int64
	for _, a := range arrivals {
		if a.Data.Service != r.Service {
			continue
		}
		n := news{a.Data.Incident, a.Type}
		if place[n] == 0 || !wanted(n.incident) {
			findings = append(findings, r.found(Unfounded, "%s of incident %q", n.kind, n.incident))
			continue
		}
		if place[n] < latest || a.Data.Sequence != place[n] {
			findings = append(findings, r.found(OutOfOrder, "event %d came with sequence %d after event %d", place[n], a.Data.Sequence, latest))
		}
		if _, seen := keys[n]; !seen {
			keys[n] = a.Key
		}
		if _, used := meanings[a.Key]; !used {
			meanings[a.Key] = n
		}
		if keys[n] != a.Key || a.Data.ID != a.Key || meanings[a.Key] != n {
			findings = append(findings, r.found(ChangedID, "event %d came as %q with %q in its body, and first as %q", place[n], a.Key, a.Data.ID, keys[n]))
		}
		latest = max(latest, place[n])
	}
	for _, n := range owed {
		if _, seen := keys[n]; !seen && wanted(n.incident) {
			findings = append(findings, r.found(Lost, "%s of incident %s", n.kind, n.incident))
		}
	}
	return findings
}
