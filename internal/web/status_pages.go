package web

import (
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

func statusPageRoutes() map[string]handler {
	return map[string]handler{
		"GET /status-pages":                                 statusPages,
		"GET /new/status-page":                              editStatusPage,
		"POST /new/status-page":                             editStatusPage,
		"GET /status-pages/{name}":                          editStatusPage,
		"POST /status-pages/{name}":                         editStatusPage,
		"POST /status-pages/{name}/delete":                  deleteStatusPage,
		"GET /status-pages/{name}/subscribers":              subscribers,
		"POST /status-pages/{name}/subscribers/{id}/delete": removeSubscriber,

		"GET /new/written-incident":                     editWritten,
		"POST /new/written-incident":                    editWritten,
		"GET /written-incidents/{id}":                   editWritten,
		"POST /written-incidents/{id}":                  editWritten,
		"POST /written-incidents/{id}/delete":           deleteWritten,
		"POST /written-incidents/{id}/updates":          postUpdate,
		"POST /written-incidents/{id}/updates/{update}": correctUpdate,
	}
}

const statusPagesRoute = "/status-pages"

type statusPagesView struct {
	frame
	Pages []statusPageRow
	// MayAdd is for pages, and MayPost for incidents.
	MayAdd, MayPost bool
	Written         paged[manage.Written]
	Stages          []monitor.Stage
	Impacts         []monitor.Impact
}

type statusPageRow struct {
	manage.PageLink
	// Definition and Subscribers are for those who may edit it.
	Definition  *monitor.StatusPage
	Subscribers manage.SubscriberCount
}

// allowed turns a refusal into false.
func allowed(err error) (bool, error) {
	if errors.Is(err, manage.ErrForbidden) {
		return false, nil
	}
	return err == nil, err
}

func statusPages(v *visit) error {
	view := statusPagesView{Stages: monitor.Stages(), Impacts: monitor.Impacts()}
	if err := view.addPages(v); err != nil {
		return err
	}
	_, err := v.manage.Postable(v.ctx, v.who)
	view.MayPost, err = allowed(err)
	if err != nil {
		return err
	}
	written, err := v.manage.WrittenIncidents(v.ctx, v.who, v.paging())
	if err != nil {
		return err
	}
	view.frame, view.Written = v.frame("status-pages", "Status pages"), paged[manage.Written]{written.Items, v.older(written.Next)}
	return v.show(http.StatusOK, "status-pages", view)
}

func (view *statusPagesView) addPages(v *visit) error {
	links, err := v.manage.PageLinks(v.ctx, v.who)
	if err != nil {
		return err
	}
	definitions, err := v.manage.StatusPages().List(v.ctx, v.who)
	view.MayAdd, err = allowed(err)
	for _, link := range links {
		row := statusPageRow{PageLink: link}
		if i := slices.IndexFunc(definitions, func(p *monitor.StatusPage) bool { return p.Name == link.Name }); i >= 0 && err == nil {
			row.Definition = definitions[i]
			row.Subscribers, err = v.manage.CountSubscribers(v.ctx, v.who, link.Name)
		}
		view.Pages = append(view.Pages, row)
	}
	return err
}

type subscribersView struct {
	frame
	paged[monitor.Subscriber]
	Page, Address string
	Count         manage.SubscriberCount
}

func subscribers(v *visit) error {
	view := subscribersView{Page: v.name(), Address: v.r.FormValue("address")}
	found, err := v.manage.Subscribers(v.ctx, v.who, v.name(), view.Address, v.paging())
	if err != nil {
		return err
	}
	view.Count, err = v.manage.CountSubscribers(v.ctx, v.who, v.name())
	if err != nil {
		return err
	}
	view.frame, view.Items, view.Older = v.frame("status-pages", "Subscribers of "+v.name()), found.Items, v.older(found.Next)
	return v.show(http.StatusOK, "subscribers", view)
}

func removeSubscriber(v *visit) error {
	route := statusPagesRoute + "/" + url.PathEscape(v.name()) + "/subscribers"
	return v.removed(v.manage.RemoveSubscriber(v.ctx, v.who, v.name(), v.id("id")), route, "The subscriber is removed.")
}
