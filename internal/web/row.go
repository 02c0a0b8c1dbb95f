package web

import (
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
)

// row is a service on the dashboard.
type row struct {
	manage.Listing
	Look page.Look
	// ShowsGroup is set where the row does not stand under its group.
	ShowsGroup bool
	SilencedBy string
	// Now is read only for the rows that are shown, as are Bars.
	Now  manage.Glance
	Bars []page.Bar
}

// Troubled reports whether the row is listed before the groups.
func (r *row) Troubled() bool { return urgencyOf(r.Look) < untroubled }

const untroubled = 2

// urgencyOf puts what is down first, then what is degraded, then the rest.
func urgencyOf(look page.Look) int {
	switch look {
	case page.Down:
		return 0
	case page.Degraded:
		return 1
	default:
		return untroubled
	}
}

func lookOf(l manage.Listing) page.Look {
	return page.LookNow(&monitor.Service{Paused: l.Paused}, l.Status, l.InMaintenance)
}
