package monitor

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Catalog is every definition at one revision of the database. It is shared, so
// nobody changes or copies one: a newer revision is a new Catalog.
type Catalog struct {
	Revision int64
	// Services includes the archived ones, whose history can still be read.
	Services    map[string]*Service
	Channels    map[string]*Channel
	Windows     []*Window
	Routes      map[string]*Route
	Rotations   map[string]*Rotation
	Overrides   map[string]*Override
	Access      map[string]*AccessRule
	StatusPages map[string]*StatusPage
	// Notices are the channels that hear of tocsin's own problems.
	Notices []string
	// Publish says whether services' events also go to the broker.
	Publish bool
	LinkKey LinkKey

	// edits has the services that have changed since the revision editsFrom.
	edits     []serviceEdit
	editsFrom int64
	// earlierCalendar is the last that an earlier catalog built, or nil.
	earlierCalendar *Calendar

	calendar lazy[*Calendar]
	circles  lazy[map[string]int]
	usage    lazy[usage]
	routing  lazy[routing]
	grants   lazy[*grants]
}

// lazy is an index that is built when it is first needed.
type lazy[T any] struct {
	mu    sync.Mutex
	value atomic.Pointer[T]
}

func (l *lazy[T]) get(build func() T) T {
	if value := l.value.Load(); value != nil {
		return *value
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.value.Load() == nil {
		l.value.Store(new(build()))
	}
	return *l.value.Load()
}

// Calendar tells which services are in maintenance.
func (c *Catalog) Calendar() *Calendar {
	return c.calendar.get(func() *Calendar { return newCalendar(c.Windows, c.earlierCalendar) })
}

// InCircle reports whether each of two services depends on the other, directly or not.
func (c *Catalog) InCircle(a, b string) bool {
	circles := c.circles.get(func() map[string]int { return findCircles(c.Services) })
	return circles[a] != 0 && circles[a] == circles[b]
}

// RemoteLocations has the shortest interval at each location that an agent should serve.
func (c *Catalog) RemoteLocations() map[string]time.Duration {
	return c.usage.get(c.findUsage).intervals
}

// MissingChannels has each channel that is named and does not exist, with who names it.
func (c *Catalog) MissingChannels() map[string][]string { return c.usage.get(c.findUsage).missing }

// AlertsAnyone reports whether some service names a channel, or some route asks for outages.
func (c *Catalog) AlertsAnyone() bool {
	return c.usage.get(c.findUsage).alerts || len(c.RoutesAsking(OnDown)) > 0
}

// Existing returns those of the channels that exist.
func (c *Catalog) Existing(channels []string) []string {
	return slices.DeleteFunc(slices.Clone(channels), func(name string) bool { return c.Channels[name] == nil })
}

type usage struct {
	intervals map[string]time.Duration
	missing   map[string][]string
	alerts    bool
}

func (c *Catalog) findUsage() usage {
	u := usage{intervals: map[string]time.Duration{}, missing: map[string][]string{}}
	named := func(by string, channels ...string) {
		for _, name := range channels {
			if name != "" && !c.IsTarget(name) {
				u.missing[name] = append(u.missing[name], by)
			}
		}
	}
	for _, svc := range c.Services {
		if svc.Meta.Archived {
			continue
		}
		u.alerts = u.alerts || len(svc.Alert.Channels) > 0
		named(svc.Name, svc.Alert.Channels...)
		for _, location := range svc.Locations {
			if location != Local && svc.IsProbedFrom(location) {
				u.intervals[location] = min(cmp.Or(u.intervals[location], svc.Every()), svc.Every())
			}
		}
	}
	for _, channel := range c.Channels {
		named("the fallback of "+channel.Name, channel.Fallback)
	}
	for _, route := range c.Routes {
		named("the route "+route.Name, route.Targets()...)
	}
	for _, rotation := range c.Rotations {
		named("the rotation "+rotation.Name, rotation.Members...)
	}
	named("notices", c.Notices...)
	for _, users := range u.missing {
		slices.Sort(users)
	}
	return u
}
