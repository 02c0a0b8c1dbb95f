package alerting

import (
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// This file tells the routes that ask for it when a service's maintenance starts and ends.
// Nobody needs to act on that, so it goes to the first step alone.

func (s *service) followMaintenance() {
	if s.state.Maintenance == nil && len(s.Catalog.RoutesAsking(monitor.OnMaintenance)) == 0 {
		return
	}
	until, inside := s.Catalog.Calendar().Until(s.def, s.Now)
	if !inside || s.def.Meta.Archived {
		s.endMaintenance()
		return
	}
	for _, route := range s.untoldOfMaintenance() {
		if !route.Hours.Covers(s.Now) {
			continue
		}
		if s.state.Maintenance == nil {
			s.state.Maintenance = &monitor.Episode{Since: s.Now, ToldAt: s.Now}
			event := s.event(monitor.MaintenanceStarted, s.state.Maintenance, "", s.Now)
			event.Until = until.UTC()
			s.state.Maintenance.Announcement = &event
		}
		episode := s.state.Maintenance
		channels := union(without(s.Catalog.Reachable(route.Steps[0].To, s.Now), episode.Told))
		episode.Told = union(episode.Told, channels)
		episode.Escalations = append(episode.Escalations, monitor.Escalation{Route: route.Name, Began: s.Now})
		s.dispatch(*episode.Announcement, channels...)
	}
}

func (s *service) untoldOfMaintenance() []*monitor.Route {
	return slices.DeleteFunc(s.Catalog.RoutesFor(s.def, monitor.OnMaintenance), func(route *monitor.Route) bool {
		return s.state.Maintenance != nil && escalationOf(s.state.Maintenance, route) != nil
	})
}

func (s *service) endMaintenance() {
	episode := s.state.Maintenance
	if episode == nil {
		return
	}
	s.state.Maintenance = nil
	event := s.event(monitor.MaintenanceEnded, episode, "", s.Now)
	event.Until = s.Now
	s.dispatch(event, s.Catalog.Existing(episode.Told)...)
}

// maintenanceDueAt is when followMaintenance next has something to do, and zero for never.
func (s *service) maintenanceDueAt() (due time.Time) {
	calendar := s.Catalog.Calendar()
	if s.state.Maintenance != nil {
		until, _ := calendar.Until(s.def, s.Now)
		due = later(until, s.Now)
	}
	if s.def.Meta.Archived || len(s.Catalog.RoutesAsking(monitor.OnMaintenance)) == 0 {
		return due
	}
	if start, planned := calendar.Earliest(s.def, s.Now); planned {
		for _, route := range s.untoldOfMaintenance() {
			due = earlier(due, route.Hours.Earliest(start))
		}
	}
	return due
}

// Replanned lists the services whose maintenance may be due at another time after an edit.
func Replanned(after *monitor.Catalog, changes monitor.Changes) (names []string) {
	if len(after.RoutesAsking(monitor.OnMaintenance)) == 0 {
		return nil
	}
	add := func(svc *monitor.Service) {
		if len(after.RoutesFor(svc, monitor.OnMaintenance)) > 0 {
			names = append(names, svc.Name)
		}
	}
	if len(changes.Windows)+len(changes.Routes) == 0 {
		for _, c := range changes.Services {
			add(c.After)
		}
		return names
	}
	for _, svc := range after.Services {
		add(svc)
	}
	return names
}
