package web

import (
	"cmp"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/web/page"
	"github.com/tocsin/tocsin/internal/web/search"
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
	listings, err := v.manage.Listings(v.ctx, v.who)
	if err != nil {
		return err
	}
	query := v.r.URL.Query()
	d := &dashboardView{
		frame: v.frame("services", "Services"), Refresh: 3,
		Search: query.Get("q"), Group: query.Get("group"), State: query.Get("state"),
	}
	rows := d.turnTo(query, d.filter(query, listings))
	if d.Total > manyServices {
		d.Refresh = 10
	}
	if d.Look == page.Down {
		d.Title = d.Verdict
	}

	names := make([]string, len(rows))
	for i, r := range rows {
		names[i] = r.Name
	}
	glances, err := v.manage.Glances(v.ctx, v.who, names)
	if err != nil {
		return err
	}
	for _, r := range rows {
		glance, seen := glances[r.Name]
		if !seen { // The reader has just been removed from it.
			continue
		}
		r.Now, r.Bars = glance, checkBars(glance.Checks, glance.Life)
		if r.Silence != nil {
			r.SilencedBy, err = d.NameOf(r.Silence.CreatedBy)
			if err != nil {
				return err
			}
		}
		d.place(r)
	}
	return v.show(http.StatusOK, "dashboard", d)
}

// filter returns the services that were asked for, in order. The verdict is about all.
func (d *dashboardView) filter(query url.Values, listings iter.Seq[manage.Listing]) []manage.Listing {
	all, found, words := map[page.Look]int{}, map[page.Look]int{}, search.Parse(d.Search)
	// The better match comes first, and among equals the more urgent.
	var byOrder [(search.WorstRank + 1) * (untroubled + 1)][]manage.Listing
	for l := range listings {
		look := lookOf(l)
		d.Total++
		all[look]++
		if l.Group != "" && (len(d.Groups) == 0 || d.Groups[len(d.Groups)-1] != l.Group) {
			d.Groups = append(d.Groups, l.Group)
		}
		if d.Group != "" && l.Group != d.Group {
			continue
		}
		rank, ok := words.Rank(l.Label, l.Name, l.Group, l.URL)
		if !ok {
			continue
		}
		found[""]++
		found[look]++
		if d.State == "" || d.State == string(look) {
			order := rank*(untroubled+1) + urgencyOf(look)
			byOrder[order] = append(byOrder[order], l)
		}
	}
	d.Look, d.Verdict = page.Verdict(all)

	d.States = []choice{{Label: "All", Link: linkWith(query, "state", ""), Count: found[""], Current: d.State == ""}}
	for _, look := range []page.Look{page.Down, page.Degraded, page.Up, page.Maintenance, page.Unknown, page.Paused} {
		if current := d.State == string(look); current || found[look] > 0 {
			d.States = append(d.States, choice{look.Word(), linkWith(query, "state", string(look)), look, found[look], current})
		}
	}
	return slices.Concat(byOrder[:]...)
}

// turnTo returns one page. A list that has shrunk meanwhile gives its last.
func (d *dashboardView) turnTo(query url.Values, matches []manage.Listing) (rows []*row) {
	d.Matching = len(matches)
	pages := max(1, (d.Matching+servicesPerPage-1)/servicesPerPage)
	number, err := strconv.Atoi(query.Get("page"))
	number = min(number, pages)
	if err != nil || number < 1 {
		number = 1
	}
	if number > 1 {
		d.Previous = linkWith(query, "page", strconv.Itoa(number-1))
	}
	if number < pages {
		d.Next = linkWith(query, "page", strconv.Itoa(number+1))
	}
	d.First, d.Last = (number-1)*servicesPerPage+1, min(number*servicesPerPage, d.Matching)
	for _, l := range matches[d.First-1 : d.Last] {
		rows = append(rows, &row{Listing: l, Look: lookOf(l)})
	}
	return rows
}

func (d *dashboardView) place(r *row) {
	title := cmp.Or(r.Group, "Services")
	switch {
	case strings.TrimSpace(d.Search) != "":
		title, r.ShowsGroup = "Matches", true
	case r.Troubled():
		title, r.ShowsGroup = "Needs attention", true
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
	services, err := v.manage.Services(v.ctx, v.who, true, manage.Paging{})
	if err != nil {
		return err
	}
	return v.show(http.StatusOK, "archive", struct {
		frame
		Services []manage.Service
	}{v.frame("services", "Archived services"), services.Items})
}
