package monitor

import (
	"cmp"
	"maps"
	"slices"
)

// keptEdits bounds a catalog's memory of what has changed.
const keptEdits = 1000

type serviceEdit struct {
	revision int64
	name     string
}

// Inherit gives a new catalog, which has all but its services, those of an earlier one
// with these edited. It keeps the indexes that the edits leave alone, so that changing
// one service of many does not have all looked at again.
func (c *Catalog) Inherit(earlier *Catalog, edited []*Service) {
	c.Services, c.edits, c.editsFrom = earlier.Services, slices.Clip(earlier.edits), cmp.Or(earlier.editsFrom, earlier.Revision)
	c.earlierCalendar = earlier.earlierCalendar
	if built := earlier.calendar.value.Load(); built != nil {
		c.earlierCalendar = *built
	}
	if len(edited) > 0 {
		c.Services = maps.Clone(earlier.Services)
	}
	sameParents, sameUsage := true, slices.Equal(c.Notices, earlier.Notices) &&
		maps.EqualFunc(c.Channels, earlier.Channels, func(a, b *Channel) bool { return a.Fallback == b.Fallback }) &&
		maps.EqualFunc(c.Routes, earlier.Routes, func(a, b *Route) bool { return slices.Equal(a.Targets(), b.Targets()) }) &&
		maps.EqualFunc(c.Rotations, earlier.Rotations, func(a, b *Rotation) bool { return slices.Equal(a.Members, b.Members) })
	known := earlier.usage.value.Load()
	for _, svc := range edited {
		old := cmp.Or(c.Services[svc.Name], &Service{})
		sameParents = sameParents && slices.Equal(old.DependsOn, svc.DependsOn) && old.Meta.Archived == svc.Meta.Archived
		sameUsage = sameUsage && known != nil && known.survives(c, old, svc)
		c.Services[svc.Name], c.edits = svc, append(c.edits, serviceEdit{c.Revision, svc.Name})
	}
	if extra := len(c.edits) - keptEdits; extra > 0 {
		c.edits, c.editsFrom = slices.Clone(c.edits[extra:]), c.edits[extra-1].revision
	}
	c.inheritGrants(earlier, edited)
	if sameParents {
		c.circles.value.Store(earlier.circles.value.Load())
	}
	if sameUsage {
		c.usage.value.Store(known)
	}
}

// survives reports whether the usage is the same after an edit of one service.
func (u *usage) survives(c *Catalog, before, after *Service) bool {
	plain := func(s *Service) bool {
		return slices.Equal(s.CheckedFrom(), []string{Local}) && len(c.Existing(s.Alert.Channels)) == len(s.Alert.Channels)
	}
	alerts := func(s *Service) bool { return !s.Meta.Archived && len(s.Alert.Channels) > 0 }
	return plain(before) && plain(after) && (alerts(before) == alerts(after) || alerts(after) && u.alerts)
}

// EditedSince lists the services that differ from those of an earlier catalog, which may
// be nil. ok is false if that is not known.
func (c *Catalog) EditedSince(earlier *Catalog) (names []string, ok bool) {
	if earlier == nil || c.editsFrom == 0 || earlier.Revision < c.editsFrom || earlier.Revision > c.Revision {
		return nil, false
	}
	for _, edit := range c.edits {
		if edit.revision > earlier.Revision {
			names = append(names, edit.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

// Declaring returns the catalog as it would be if a config's definitions took the place of the file's.
func (c *Catalog) Declaring(file *Catalog) *Catalog {
	windows := slices.DeleteFunc(slices.Clone(c.Windows), func(w *Window) bool {
		return w.Meta.Source == FromFile || slices.ContainsFunc(file.Windows, func(declared *Window) bool { return declared.Name == w.Name })
	})
	return &Catalog{
		Services:    declaring(c.Services, file.Services, func(s *Service) Meta { return s.Meta }),
		Channels:    declaring(c.Channels, file.Channels, func(c *Channel) Meta { return c.Meta }),
		Routes:      declaring(c.Routes, file.Routes, func(r *Route) Meta { return r.Meta }),
		Rotations:   declaring(c.Rotations, file.Rotations, func(r *Rotation) Meta { return r.Meta }),
		Access:      declaring(c.Access, file.Access, func(r *AccessRule) Meta { return r.Meta }),
		StatusPages: declaring(c.StatusPages, file.StatusPages, func(p *StatusPage) Meta { return p.Meta }),
		Windows:     append(windows, file.Windows...), Overrides: c.Overrides, Notices: file.Notices, Publish: file.Publish,
	}
}

func declaring[T any](stored, declared map[string]*T, meta func(*T) Meta) map[string]*T {
	all := make(map[string]*T, len(stored))
	for name, item := range stored {
		if meta(item).Source != FromFile {
			all[name] = item
		}
	}
	maps.Copy(all, declared)
	return all
}
