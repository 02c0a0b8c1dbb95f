package status

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/web/page"
)

const (
	daysShown = 90
	// Past mostWithBars services the page leaves their bars out, since a browser
	// would stall on 90 elements for each.
	mostWithBars = 300
	// Past servicesPerPage it has several pages, and begins with those in trouble.
	servicesPerPage = 500
)

// report is all that the page and the feed say.
type report struct {
	Title, Description string
	At                 time.Time
	Look               page.Look
	Verdict            string
	Groups             []*group
	// Previous and Next are the numbers of pages, or zero.
	Previous, Next int
	Planned, Done  []manage.PublicWindow
	Ongoing, Past  []manage.PublicIncident
	// MoreOngoing counts the services that are down beyond those of Ongoing.
	MoreOngoing int
}

type group struct {
	Name     string
	Services []record
}

type record struct {
	manage.PublicService
	Look  page.Look
	Days  page.Strip
	Total monitor.Period
}

func pagesFor(public *manage.Public) int {
	return max(1, (len(public.Services)+servicesPerPage-1)/servicesPerPage)
}

func (s *server) report(ctx context.Context, number int) (*report, error) {
	public, err := s.manage.Public(ctx)
	if err != nil {
		return nil, err
	}
	words := s.config().StatusPage
	r := &report{Title: cmp.Or(words.Title, "Status"), Description: words.Description, At: public.At, Look: page.Unknown, Verdict: "No service is public"}
	if len(public.Services) == 0 {
		return r, nil
	}
	counts := map[page.Look]int{}
	for _, svc := range public.Services {
		counts[page.Look(svc.State)]++
	}
	r.Look, r.Verdict = page.Verdict(counts)

	end := r.At.Truncate(monitor.Day).Add(monitor.Day)
	bounds, err := uptime.Bounds(end.Add(-daysShown*monitor.Day), end, monitor.Day)
	if err != nil {
		return nil, err
	}
	if err := r.addServices(ctx, public, number, bounds); err != nil {
		return nil, err
	}
	r.Planned, r.Done, err = public.Maintenance(ctx, bounds[0])
	if err != nil {
		return nil, err
	}
	r.Ongoing, r.Past, err = public.Incidents(ctx, bounds[0])
	r.MoreOngoing = max(counts[page.Down]-len(r.Ongoing), 0)
	return r, err
}

func (r *report) addServices(ctx context.Context, public *manage.Public, number int, bounds []time.Time) (err error) {
	services, pages := public.Services, pagesFor(public)
	troubled := func(svc manage.PublicService) bool {
		return pages > 1 && (svc.State == manage.PublicDown || svc.State == manage.PublicDegraded)
	}
	if pages > 1 {
		fine := func(svc manage.PublicService) bool { return !troubled(svc) }
		services = append(slices.DeleteFunc(slices.Clone(services), fine), slices.DeleteFunc(services, troubled)...)
		number = min(number, pages)
		services, r.Previous = services[(number-1)*servicesPerPage:min(number*servicesPerPage, len(services))], number-1
		if number < pages {
			r.Next = number + 1
		}
	}
	var days map[string][]monitor.Period
	if len(services) <= mostWithBars && pages == 1 {
		names := make([]string, len(services))
		for i, svc := range services {
			names[i] = svc.Name
		}
		days, err = public.Uptime(ctx, names, bounds, false)
		if err != nil {
			return err
		}
	}
	var last *group
	for _, svc := range services {
		name := svc.Group
		if troubled(svc) {
			name = "Needs attention"
		}
		if last == nil || last.Name != name {
			last = &group{Name: name}
			r.Groups = append(r.Groups, last)
		}
		last.Services = append(last.Services, record{svc, page.Look(svc.State), page.PeriodStrip(days[svc.Name]), page.Total(days[svc.Name])})
	}
	return nil
}
