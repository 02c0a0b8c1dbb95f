package status

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/web/page"
)

const (
	daysShown = 90
	// pastShown bounds the incidents that are over.
	pastShown = 30
	// Past mostWithBars services the page leaves their bars out, since a browser
	// would stall on 90 elements for each.
	mostWithBars = 300
)

// report is all that the page and the feed say.
type report struct {
	Title, Description string
	At                 time.Time
	Look               page.Look
	Verdict            string
	Groups             []*group
	Planned            []planned
	Ongoing, Past      []incident
}

type group struct {
	Name     string
	Services []record
}

type record struct {
	*service
	Days  page.Strip
	Total monitor.Period
}

// incident leaves out the reason, and a note its author.
type incident struct {
	ID                 int64
	Label              string
	StartedAt, EndedAt time.Time
	Length             time.Duration
	// Notes are newest first.
	Notes []note
}

type note struct {
	Text string
	At   time.Time
}

func (s *server) report(ctx context.Context) (*report, error) {
	roster, err := s.readRoster(ctx)
	if err != nil {
		return nil, err
	}
	words := s.config().StatusPage
	r := &report{Title: cmp.Or(words.Title, "Status"), Description: words.Description, At: roster.at, Planned: roster.planned}
	if r.Look, r.Verdict = verdict(roster.services); len(roster.services) == 0 {
		return r, nil
	}

	end := r.At.Truncate(monitor.Day).Add(monitor.Day)
	bounds, err := uptime.Bounds(end.Add(-daysShown*monitor.Day), end, monitor.Day)
	if err != nil {
		return nil, err
	}
	var days map[string][]monitor.Period
	if len(roster.services) <= mostWithBars {
		if days, err = s.store.Uptime(ctx, store.UptimeQuery{Services: roster.names(), Bounds: bounds}); err != nil {
			return nil, err
		}
	}
	var last *group
	for _, svc := range roster.services {
		if last == nil || last.Name != svc.group {
			last = &group{Name: svc.group}
			r.Groups = append(r.Groups, last)
		}
		last.Services = append(last.Services, record{svc, page.PeriodStrip(days[svc.name]), page.Total(days[svc.name])})
	}
	return r, s.addIncidents(ctx, r, roster, bounds[0], end)
}

func (s *server) addIncidents(ctx context.Context, r *report, roster *roster, from, to time.Time) error {
	found, err := s.store.IncidentsDuring(ctx, roster.names(), from, to)
	if err != nil {
		return err
	}
	var ids []int64
	var past int
	found = slices.DeleteFunc(found, func(i monitor.Incident) bool {
		if !i.EndedAt.IsZero() {
			past++
			return past > pastShown
		}
		return false
	})
	for _, i := range found {
		ids = append(ids, i.ID)
	}
	notes, err := s.store.Notes(ctx, ids, true)
	if err != nil {
		return err
	}
	for _, i := range found {
		shown := incident{ID: i.ID, Label: roster.byName[i.Service].Label, StartedAt: i.StartedAt, EndedAt: i.EndedAt}
		shown.Length = cmp.Or(i.EndedAt, r.At).Sub(i.StartedAt)
		for _, n := range slices.Backward(notes[i.ID]) {
			shown.Notes = append(shown.Notes, note{n.Text, n.CreatedAt})
		}
		if i.EndedAt.IsZero() {
			r.Ongoing = append(r.Ongoing, shown)
		} else {
			r.Past = append(r.Past, shown)
		}
	}
	return nil
}

// verdict says that all is up only if it is known to be.
func verdict(services []*service) (page.Look, string) {
	counts := map[page.Look]int{}
	for _, svc := range services {
		counts[svc.Look]++
	}
	if len(services) == 0 {
		return page.Unknown, "No service is public"
	}
	return page.Verdict(counts)
}
