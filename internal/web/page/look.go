package page

import (
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Look is a state as a reader meets it. It names a colour, an icon and a bar's
// shape, and has a word, so that colour never stands alone.
type Look string

// The looks.
const (
	Down        Look = "down"
	Degraded    Look = "degraded"
	Up          Look = "up"
	Maintenance Look = "maintenance"
	Unknown     Look = "unknown"
	Paused      Look = "paused"
	Archived    Look = "archived"
)

// LookOf is the look of a check's status.
func LookOf(status monitor.Status) Look {
	switch status {
	case monitor.Up:
		return Up
	case monitor.Degraded:
		return Degraded
	case monitor.Down:
		return Down
	default:
		return Unknown
	}
}

// LookNow is the look of a service whose checks give status.
func LookNow(svc *monitor.Service, status monitor.Status, inMaintenance bool) Look {
	switch {
	case svc.Meta.Archived:
		return Archived
	case svc.Paused:
		return Paused
	case inMaintenance:
		return Maintenance
	default:
		return LookOf(status)
	}
}

// Word is what the look is called.
func (l Look) Word() string {
	if l == Unknown {
		return "No data"
	}
	return strings.ToUpper(string(l[:1])) + string(l[1:])
}

// Verdict sums up services, counted by look, in the worst news that there is.
// It says that all are up only if all are known to be.
func Verdict(counts map[Look]int) (Look, string) {
	for _, news := range []struct {
		look      Look
		one, many string
	}{
		{Down, "is down", "are down"},
		{Degraded, "is degraded", "are degraded"},
		{Maintenance, "is in maintenance", "are in maintenance"},
		{Unknown, "has no recent check", "have no recent check"},
	} {
		if n := counts[news.look]; n == 1 {
			return news.look, "1 service " + news.one
		} else if n > 1 {
			return news.look, Count(n) + " services " + news.many
		}
	}
	switch {
	case counts[Paused] == 0:
		return Up, "All services are up"
	case counts[Up] == 0:
		return Paused, "All checks are paused"
	default:
		return Up, "All checked services are up"
	}
}

// LookOfImpact is the look of a written incident that is not resolved.
func LookOfImpact(impact monitor.Impact) Look {
	switch {
	case impact.Exceeds(monitor.ImpactMinor):
		return Down
	case impact == monitor.ImpactMinor:
		return Degraded
	default:
		return Maintenance
	}
}
