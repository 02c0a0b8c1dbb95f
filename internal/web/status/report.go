package status

import (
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
	// These bound the outages that go on, and each other list of incidents or maintenance.
	ongoingShown, othersShown = 100, 30
	// Past mostWithBars services the page leaves their bars out, since a browser
	// would stall on 90 elements for each.
	mostWithBars = 300
	// Past servicesPerPage it has several pages, and begins with those in trouble.
	servicesPerPage = 500
)

// masthead is what every document of a page has.
type masthead struct {
	Title, Description string
	// Root is the page's route, and Logo the digest of its image, if it has one.
	Root, Logo   string
	Subscribable bool
}

func mastheadOf(p *monitor.StatusPage, root string) masthead {
	m := masthead{Title: p.Label(), Description: p.Description, Root: root, Subscribable: p.Subscribe.Mail != ""}
	if p.Logo != "" {
		m.Logo = p.Logo.Digest()
	}
	return m
}

// report is all that the page, the feed and the JSON say.
type report struct {
	masthead
	At      time.Time
	Look    page.Look
	Verdict string
	Groups  []*group
	// Previous and Next are the numbers of pages, or zero.
	Previous, Next int
	Planned, Done  []manage.PublicWindow
	Ongoing, Past  []manage.PublicIncident
	// MoreOngoing counts the outages beyond those of Ongoing.
	MoreOngoing          int
	Unresolved, Resolved []manage.PublicWritten

	public *manage.Public
}

// pastEntry is an outage or a written incident that is over.
type pastEntry struct {
	Outage  *manage.PublicIncident
	Written *manage.PublicWritten
	began   time.Time
}

// History has both kinds of past incident, the last to begin first.
func (r *report) History() (entries []pastEntry) {
	for _, i := range r.Past {
		entries = append(entries, pastEntry{Outage: &i, began: i.StartedAt})
	}
	for _, w := range r.Resolved {
		entries = append(entries, pastEntry{Written: &w, began: w.StartedAt})
	}
	slices.SortStableFunc(entries, func(a, b pastEntry) int { return b.began.Compare(a.began) })
	return entries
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

func newReport(ctx context.Context, public *manage.Public, e edition) (*report, error) {
	r := &report{masthead: mastheadOf(public.Page, e.root), At: public.At, public: public}
	r.Look, r.Verdict = headline(public)
	end := r.At.Truncate(monitor.Day).Add(monitor.Day)
	bounds, err := uptime.Bounds(end.Add(-daysShown*monitor.Day), end, monitor.Day)
	if err != nil {
		return nil, err
	}
	extent := manage.Extent{Since: bounds[0], Ongoing: ongoingShown, Others: othersShown}
	r.Unresolved, r.Resolved, err = public.Written(ctx, extent)
	if err != nil || len(public.Services) == 0 {
		return r, err
	}
	if err := r.addServices(ctx, public, e.number, bounds); err != nil {
		return nil, err
	}
	r.Planned, r.Done, err = public.Maintenance(ctx, extent)
	if err != nil {
		return nil, err
	}
	r.Ongoing, r.Past, err = public.Incidents(ctx, extent)
	for _, svc := range public.Services {
		if svc.Outage {
			r.MoreOngoing++
		}
	}
	r.MoreOngoing = max(r.MoreOngoing-len(r.Ongoing), 0)
	return r, err
}

// headline sums up the services, unless what was written about the whole page is worse.
func headline(public *manage.Public) (page.Look, string) {
	counts := map[page.Look]int{}
	for _, svc := range public.Services {
		counts[page.Look(svc.State)]++
	}
	switch {
	case public.Impact.Exceeds(monitor.ImpactMinor) && counts[page.Down] == 0:
		return page.Down, "There is a " + string(public.Impact) + " incident"
	case public.Impact == monitor.ImpactMinor && counts[page.Down]+counts[page.Degraded] == 0:
		return page.Degraded, "There is a minor incident"
	case len(public.Services) == 0:
		return page.Unknown, "No service is public"
	default:
		return page.Verdict(counts)
	}
}

func (r *report) addServices(ctx context.Context, public *manage.Public, number int, bounds []time.Time) (err error) {
	services, pages := public.Services, pagesFor(public)
	troubled := func(svc manage.PublicService) bool {
		return pages > 1 && (svc.State == manage.PublicDown || svc.State == manage.PublicDegraded)
	}
	if pages > 1 {
		fine := func(svc manage.PublicService) bool { return !troubled(svc) }
		services = append(slices.DeleteFunc(slices.Clone(services), fine), slices.DeleteFunc(slices.Clone(services), troubled)...)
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
