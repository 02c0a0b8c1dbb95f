package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/web/page"
)

const (
	servicesPerPage = 50
	// Past manyServices, reading every state is worth doing less often.
	manyServices = 1000
)

type dashboardView struct {
	frame
	Look    page.Look
	Verdict string
	// Total counts all of the reader's services, and Matching those that pass the filters.
	Total, Matching int
	Refresh         int

	Search, Group, State string
	Groups               []string
	States               []choice

	Blocks         []*block
	First, Last    int
	Previous, Next string
}

// choice is one link of a set, of which one is current.
type choice struct {
	Label, Link string
	Look        page.Look
	Count       int
	Current     bool
}

type block struct {
	Title string
	Rows  []*row
}

func dashboard(v *visit) error {
	standings, err := v.manage.Standings(v.ctx, v.who)
	if err != nil {
		return err
	}
	query := v.r.URL.Query()
	d := &dashboardView{
		frame: v.frame("services", "Services"), Total: len(standings), Refresh: 3,
		Search: query.Get("q"), Group: query.Get("group"), State: query.Get("state"),
	}
	if d.Total > manyServices {
		d.Refresh = 10
	}
	rows := d.turnTo(query, d.filter(query, standings))
	if d.Look == page.Down {
		d.Title = d.Verdict
	}

	names := make([]string, len(rows))
	for i, r := range rows {
		names[i] = r.Service.Name
	}
	glances, err := v.manage.Glances(v.ctx, v.who, names, recentBars)
	if err != nil {
		return err
	}
	for _, r := range rows {
		glance := glances[r.Service.Name]
		r.Bars, r.Day = checkBars(glance.Checks, glance.Validity), glance.Day
		d.place(r)
	}
	return v.show(http.StatusOK, "dashboard", d)
}

// filter returns the rows that were asked for, in order. The verdict is about all.
func (d *dashboardView) filter(query url.Values, standings []manage.Standing) (rows []*row) {
	all, found, groups := map[page.Look]int{}, map[page.Look]int{}, map[string]bool{}
	words := strings.Fields(strings.ToLower(d.Search))
	for i := range standings {
		r := rowOf(&standings[i])
		all[r.Look]++
		groups[r.Service.Group] = true
		if (d.Group != "" && r.Service.Group != d.Group) || !r.matches(words) {
			continue
		}
		found[""]++
		found[r.Look]++
		if d.State == "" || d.State == string(r.Look) {
			rows = append(rows, r)
		}
	}
	delete(groups, "")
	d.Groups, d.Matching = slices.Sorted(maps.Keys(groups)), len(rows)
	d.Look, d.Verdict = page.Verdict(all)

	d.States = []choice{{Label: "All", Link: linkWith(query, "state", ""), Count: found[""], Current: d.State == ""}}
	for _, look := range []page.Look{page.Down, page.Degraded, page.Up, page.Maintenance, page.Unknown, page.Paused} {
		if current := d.State == string(look); current || found[look] > 0 {
			d.States = append(d.States, choice{look.Word(), linkWith(query, "state", string(look)), look, found[look], current})
		}
	}
	slices.SortStableFunc(rows, func(a, b *row) int {
		return cmp.Or(a.rank-b.rank, strings.Compare(a.Service.Group, b.Service.Group), strings.Compare(a.sortKey, b.sortKey))
	})
	return rows
}

// turnTo returns one page. A list that has shrunk meanwhile gives its last.
func (d *dashboardView) turnTo(query url.Values, rows []*row) []*row {
	pages := max(1, (len(rows)+servicesPerPage-1)/servicesPerPage)
	number, err := strconv.Atoi(query.Get("page"))
	if number = min(number, pages); err != nil || number < 1 {
		number = 1
	}
	if number > 1 {
		d.Previous = linkWith(query, "page", strconv.Itoa(number-1))
	}
	if number < pages {
		d.Next = linkWith(query, "page", strconv.Itoa(number+1))
	}
	d.First, d.Last = (number-1)*servicesPerPage+1, min(number*servicesPerPage, len(rows))
	return rows[d.First-1 : d.Last]
}

func (d *dashboardView) place(r *row) {
	title := cmp.Or(r.Service.Group, "Services")
	if r.Troubled() {
		title = "Needs attention"
	}
	if len(d.Blocks) == 0 || d.Blocks[len(d.Blocks)-1].Title != title {
		d.Blocks = append(d.Blocks, &block{Title: title})
	}
	last := d.Blocks[len(d.Blocks)-1]
	last.Rows = append(last.Rows, r)
}

// linkWith links to the same page with one parameter changed, at the start of its list.
func linkWith(query url.Values, key, value string) string {
	changed := maps.Clone(query)
	changed.Del("page")
	changed.Del("cursor")
	if changed.Del(key); value != "" {
		changed.Set(key, value)
	}
	return "?" + changed.Encode()
}

func archive(v *visit) error {
	services, err := v.manage.Services(v.ctx, v.who, true)
	if err != nil {
		return err
	}
	return v.show(http.StatusOK, "archive", struct {
		frame
		Services []manage.Service
	}{v.frame("services", "Archived services"), services})
}
