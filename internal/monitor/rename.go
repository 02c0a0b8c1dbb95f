package monitor

import (
	"cmp"
	"slices"
)

// Renamed returns the name whose past an edit gives to its service, or "". That happens
// once, when renamed-from is set, so the key can stay in a file.
func Renamed(c Change[Service]) string {
	if c.After.Meta.Archived || c.Before != nil && c.Before.RenamedFrom == c.After.RenamedFrom {
		return ""
	}
	return c.After.RenamedFrom
}

// Rename gives the state to another name. What was announced keeps its name for the
// receivers that know an alert by it.
func (s *State) Rename(name string) {
	for _, episode := range []*Episode{s.Outage, s.Degradation, s.Maintenance} {
		if episode != nil && episode.Announcement != nil {
			episode.AnnouncedAs = cmp.Or(episode.AnnouncedAs, s.Service)
			episode.Announcement.Service, episode.Announcement.AnnouncedAs = name, episode.AnnouncedAs
		}
	}
	// Each shard counts its own epochs, so the new name's checks could all pass for older ones.
	for i := range s.Locations {
		s.Locations[i].Order = Order{}
	}
	s.Service = name
}

// Without returns a catalog to check a service's successor against. In it the service is
// archived, and what depended on it depends on the successor.
func (c *Catalog) Without(name, successor string) *Catalog {
	retired := *c.Services[name]
	retired.Meta.Archived = true
	edited := []*Service{&retired}
	for _, svc := range c.Services {
		if i := slices.Index(svc.DependsOn, name); i >= 0 && svc.Name != name && svc.Name != successor {
			child := *svc
			child.DependsOn = slices.Clone(svc.DependsOn)
			child.DependsOn[i] = successor
			edited = append(edited, &child)
		}
	}
	without := &Catalog{Channels: c.Channels, Windows: c.Windows, Routes: c.Routes, Rotations: c.Rotations, Access: c.Access, Notices: c.Notices}
	without.Inherit(c, edited)
	return without
}
