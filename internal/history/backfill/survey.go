package backfill

import (
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	// sampledGaps is how many gaps between a service's checks tell its interval.
	sampledGaps  = 101
	maxLocations = 100
)

// survey notes what the rows say of their services. It takes them by service and time.
type survey struct {
	services []surveyed
	// These are of the last service.
	last map[string]time.Time
	gaps []time.Duration
}

type surveyed struct {
	name      string
	interval  time.Duration
	locations []string
	// first is its first check, and failing runs from the first that failed to the last.
	first   time.Time
	failing monitor.Span
}

func (s *survey) add(r *monitor.Result) {
	if len(s.services) == 0 || s.services[len(s.services)-1].name != r.Service {
		s.services, s.last, s.gaps = append(s.services, surveyed{name: r.Service, first: r.CheckedAt}), map[string]time.Time{}, s.gaps[:0]
	}
	svc := &s.services[len(s.services)-1]
	if r.Status == monitor.Down {
		if svc.failing.From.IsZero() {
			svc.failing.From = r.CheckedAt
		}
		svc.failing.To = r.CheckedAt
	}
	last, seen := s.last[r.Location]
	s.last[r.Location] = r.CheckedAt
	if gap := r.CheckedAt.Sub(last); !seen && len(svc.locations) < maxLocations {
		svc.locations = append(svc.locations, r.Location)
	} else if seen && gap > 0 && len(s.gaps) < sampledGaps {
		at, _ := slices.BinarySearch(s.gaps, gap)
		s.gaps = slices.Insert(s.gaps, at, gap)
		svc.interval = s.gaps[(len(s.gaps)-1)/2]
	}
}

// placeholders have the locations of the rows, and their usual distance as the interval
// where that is longer than the default.
func (s *survey) placeholders() map[string]*monitor.Service {
	all := make(map[string]*monitor.Service, len(s.services))
	for _, svc := range s.services {
		p := monitor.Placeholder(svc.name)
		if svc.interval > p.Every() {
			p.Interval = monitor.Duration(min(svc.interval, monitor.Day).Round(time.Second))
		}
		if !slices.Equal(svc.locations, p.CheckedFrom()) {
			p.Locations = slices.Sorted(slices.Values(svc.locations))
		}
		all[svc.name] = p
	}
	return all
}
