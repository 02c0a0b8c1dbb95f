package server

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// countedStatuses are in the order of reading.checks.
var countedStatuses = [...]monitor.Status{monitor.Up, monitor.Down, monitor.Degraded, monitor.Unknown}

// readings is what the results that this instance has stored say for the metrics. It is
// kept in memory, so that a good check writes no more to the database for them.
type readings struct {
	mu sync.Mutex
	of map[place]*reading
}

type place struct{ service, location string }

type reading struct {
	place
	monitor.Readings
	// checkedAt is the Unix time of the result that the Readings are from.
	checkedAt int64
	checks    [len(countedStatuses)]uint64
}

func (r *readings) note(results []monitor.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.of == nil {
		r.of = map[place]*reading{}
	}
	for i := range results {
		result := &results[i]
		at := place{result.Service, result.Location}
		known := r.of[at]
		if known == nil {
			known = &reading{place: at}
			r.of[at] = known
		}
		if n := slices.Index(countedStatuses[:], result.Status); n >= 0 {
			known.checks[n]++
		}
		fresh := result.Readings
		if !result.Status.IsUp() { // A check that got nowhere must not end an alert on an expiry.
			fresh.CertificateExpires = cmp.Or(fresh.CertificateExpires, known.CertificateExpires)
			fresh.DomainExpires = cmp.Or(fresh.DomainExpires, known.DomainExpires)
		}
		known.Readings, known.checkedAt = fresh, result.CheckedAt.Unix()
	}
}

// current forgets what is no longer checked. Of a service that is paused, or that another
// instance has taken over, only the counts are left.
func (r *readings) current(catalog *monitor.Catalog, now time.Time) []reading {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := make([]reading, 0, len(r.of))
	for at, known := range r.of {
		svc := catalog.Services[at.service]
		if svc == nil || svc.Meta.Archived || !slices.Contains(svc.CheckedFrom(), at.location) {
			delete(r.of, at)
			continue
		}
		if svc.Paused || now.Sub(time.Unix(known.checkedAt+1, 0)) > svc.Validity() {
			known.Readings = monitor.Readings{}
		}
		all = append(all, *known)
	}
	return all
}
