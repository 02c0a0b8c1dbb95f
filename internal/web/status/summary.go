package status

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
)

// componentStates go from the best to the worst.
var componentStates = []string{"operational", "under_maintenance", "degraded_performance", "partial_outage", "major_outage"}

// componentState spells the public state. Statuspage has no word for a service that nobody checks.
func componentState(svc manage.PublicService) string {
	switch {
	case svc.State == manage.PublicDown && !svc.Outage && svc.Written == monitor.ImpactMajor:
		return "partial_outage"
	case svc.State == manage.PublicDown:
		return "major_outage"
	case svc.State == manage.PublicDegraded:
		return "degraded_performance"
	case svc.State == manage.PublicMaintenance:
		return "under_maintenance"
	default:
		return "operational"
	}
}

// indicatorOf spells the headline.
func indicatorOf(r *report) indicatorJSON {
	services := r.public.Services
	critical := r.public.Impact == monitor.ImpactCritical ||
		slices.ContainsFunc(services, func(svc manage.PublicService) bool { return svc.Written == monitor.ImpactCritical }) ||
		len(services) > 0 && !slices.ContainsFunc(services, func(svc manage.PublicService) bool { return !svc.Outage })
	switch {
	case critical:
		return indicatorJSON{"critical", "Major System Outage"}
	case r.Look == page.Down:
		return indicatorJSON{"major", "Partial System Outage"}
	case r.Look == page.Degraded:
		return indicatorJSON{"minor", "Partially Degraded Service"}
	case r.Look == page.Maintenance:
		return indicatorJSON{"maintenance", "Service Under Maintenance"}
	case r.Look == page.Up:
		return indicatorJSON{"none", "All Systems Operational"}
	default:
		return indicatorJSON{"none", r.Verdict}
	}
}

func statusFor(r *report, home string) statusJSON {
	return statusJSON{pageJSON{r.public.Opaque("page", ""), r.Title, home, "Etc/UTC", stamp(r.At)}, indicatorOf(r)}
}

func statusOf(r *report, home string) ([]byte, error) { return json.Marshal(statusFor(r, home)) }

func summaryOf(r *report, home string) ([]byte, error) {
	s := summaryJSON{statusFor(r, home), []*componentJSON{}, []incidentJSON{}, []incidentJSON{}}
	components := s.addComponents(r.public)
	begin := func(anchor, name, impact string, services ...string) incidentJSON {
		i := incidentJSON{
			ID: r.public.Opaque("incident", anchor), Name: name, Impact: impact, Shortlink: home + "#" + anchor, PageID: s.Page.ID, Components: []*componentJSON{},
		}
		for _, name := range services {
			i.Components = append(i.Components, components[name])
		}
		return i
	}
	for _, w := range r.Unresolved {
		i := begin(fmt.Sprint("written-", w.ID), w.Title, string(w.Impact))
		for _, svc := range w.Affected {
			i.Components = append(i.Components, components[svc.Name])
		}
		for _, u := range w.Updates {
			i.add(string(u.Stage), u.Text, u.At)
		}
		i.UpdatedAt = stamp(w.UpdatedAt)
		s.Incidents = append(s.Incidents, i)
	}
	for _, outage := range r.Ongoing {
		i := begin(fmt.Sprint("incident-", outage.ID), outage.Label+" is down", string(monitor.ImpactMajor), outage.Service)
		i.add(string(monitor.Investigating), "Went down.", outage.StartedAt)
		for _, n := range slices.Backward(outage.Notes) {
			i.add(string(monitor.Investigating), n.Text, n.At)
		}
		s.Incidents = append(s.Incidents, i)
	}
	for _, w := range r.Planned {
		i := begin("maintenance-"+w.Key, w.Title, "maintenance", w.Names...)
		i.add("scheduled", w.Describe(), w.Start.Add(-manage.PlannedAhead))
		if !w.Start.After(r.At) {
			i.add("in_progress", "The maintenance is in progress.", w.Start)
		}
		i.ScheduledFor, i.ScheduledUntil = stamp(w.Start), stamp(w.End)
		s.Maintenances = append(s.Maintenances, i)
	}
	return json.Marshal(s)
}

// addComponents lists each group before its services, and returns those by name.
func (s *summaryJSON) addComponents(public *manage.Public) map[string]*componentJSON {
	add := func(id, name, state string) *componentJSON {
		at := s.Page.UpdatedAt
		c := &componentJSON{ID: id, Name: name, Status: state, CreatedAt: at, UpdatedAt: at, Position: len(s.Components) + 1, PageID: s.Page.ID}
		s.Components = append(s.Components, c)
		return c
	}
	byName, groups := map[string]*componentJSON{}, map[string]*componentJSON{}
	for _, svc := range public.Services {
		if svc.Group != "" && groups[svc.Group] == nil {
			groups[svc.Group] = add(public.Opaque("group", svc.Group), svc.Group, componentStates[0])
		}
		c := add(public.Opaque("service", svc.Name), svc.Label, componentState(svc))
		byName[svc.Name] = c
		if group := groups[svc.Group]; group != nil {
			c.GroupID, group.Group, group.Members = &group.ID, true, append(group.Members, c.ID)
			group.Status = componentStates[max(slices.Index(componentStates, group.Status), slices.Index(componentStates, c.Status))]
		}
	}
	return byName
}

// add takes the updates oldest first, and lists them newest first.
func (i *incidentJSON) add(status, body string, at time.Time) {
	at = stamp(at)
	if len(i.Updates) == 0 {
		i.CreatedAt, i.StartedAt = at, at
	}
	if status == string(monitor.Monitoring) && i.MonitoringAt == nil {
		i.MonitoringAt = &at
	}
	i.Status, i.UpdatedAt = status, at
	i.Updates = slices.Insert(i.Updates, 0, updateJSON{fmt.Sprint(i.ID, len(i.Updates)+1), status, body, i.ID, at, at, at})
}
