package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Headed is what a written incident is about.
type Headed struct {
	Title    string         `json:"title"`
	Impact   monitor.Impact `json:"impact"             enum:"none,minor,major,critical"`
	Services []string       `json:"services,omitempty" doc:"Public services. With none, which is for admins, it concerns a page as a whole."`
	Pages    []string       `json:"pages,omitempty"    doc:"The only status pages that may show it."`
}

type writtenIncident struct {
	ID string `json:"id,omitempty" readOnly:"true"`
	Headed
	Status     monitor.Stage   `json:"status,omitempty"     readOnly:"true" doc:"That of the last update."`
	StartedAt  *instant        `json:"startedAt,omitempty"  readOnly:"true"`
	ResolvedAt *instant        `json:"resolvedAt,omitempty" readOnly:"true"`
	Updates    []writtenUpdate `json:"updates,omitempty"    readOnly:"true" doc:"Newest first."`
}

type writtenUpdate struct {
	ID     string        `json:"id"`
	Status monitor.Stage `json:"status"`
	Text   string        `json:"text"`
	At     instant       `json:"at"`
}

type newWrittenIncident struct {
	Headed
	Status monitor.Stage `json:"status,omitempty" enum:"investigating,identified,monitoring,resolved" default:"investigating"`
	Text   string        `json:"text" doc:"Markdown."`
}

type newUpdate struct {
	Status monitor.Stage  `json:"status" enum:"investigating,identified,monitoring,resolved"`
	Text   string         `json:"text" doc:"Markdown."`
	Impact monitor.Impact `json:"impact,omitempty" enum:"none,minor,major,critical" doc:"Replaces the incident's."`
}

type correctedUpdate struct {
	Text string `json:"text" doc:"Markdown."`
}

// OneWritten is the input of a route about one written incident.
type OneWritten struct {
	ID serial `path:"id"`
}

func showWritten(w manage.Written) writtenIncident {
	shown := writtenIncident{ID: id(w.ID), Headed: Headed(w.Heading), Status: w.Stage(), StartedAt: when(w.StartedAt), ResolvedAt: when(w.ResolvedAt)}
	for number, u := range w.Story() {
		shown.Updates = append(shown.Updates, writtenUpdate{id(int64(number)), u.Stage, u.Text, instant(u.At)})
	}
	return shown
}

func (s *server) writtenRoutes() {
	const path = " /monitoring/written-incidents"
	show := ifFound(showWritten)
	route(s, op{id: "list-written-incidents", route: "GET" + path, summary: "List the incidents that were posted on status pages, newest first"},
		func(ctx context.Context, p auth.Principal, in *Paged) (page[writtenIncident], error) {
			found, err := s.manage.WrittenIncidents(ctx, p, manage.Paging{Size: in.Size, Cursor: in.Cursor})
			return pageOf(found, showWritten), err
		})
	route(s, op{id: "create-written-incident", route: "POST" + path, summary: "Post an incident on the status pages", status: http.StatusCreated},
		func(ctx context.Context, p auth.Principal, in *struct{ Body newWrittenIncident }) (writtenIncident, error) {
			first := monitor.Update{Stage: cmp.Or(in.Body.Status, monitor.Investigating), Text: in.Body.Text}
			return show(s.manage.PostIncident(ctx, p, monitor.Heading(in.Body.Headed), first))
		})
	route(s, op{id: "get-written-incident", route: "GET" + path + "/{id}", summary: "Read a written incident"},
		func(ctx context.Context, p auth.Principal, in *OneWritten) (writtenIncident, error) {
			return show(s.manage.WrittenIncident(ctx, p, in.ID.number()))
		})
	route(s, op{id: "update-written-incident", route: "PUT" + path + "/{id}", summary: "Replace a written incident's title, impact, services and pages"},
		func(ctx context.Context, p auth.Principal, in *struct {
			OneWritten
			Body writtenIncident
		}) (writtenIncident, error) {
			return show(s.manage.EditWritten(ctx, p, in.ID.number(), monitor.Heading(in.Body.Headed)))
		})
	route(s, op{id: "delete-written-incident", route: "DELETE" + path + "/{id}", summary: "Take a written incident off the pages"},
		func(ctx context.Context, p auth.Principal, in *OneWritten) (nothing, error) {
			return nothing{}, s.manage.DeleteWritten(ctx, p, in.ID.number())
		})
	route(s, op{id: "create-incident-update", route: "POST" + path + "/{id}/updates", summary: "Post an update to a written incident", status: http.StatusCreated},
		func(ctx context.Context, p auth.Principal, in *struct {
			OneWritten
			Body newUpdate
		}) (writtenIncident, error) {
			return show(s.manage.PostUpdate(ctx, p, in.ID.number(), monitor.Update{Stage: in.Body.Status, Text: in.Body.Text}, in.Body.Impact))
		})
	route(s, op{id: "correct-incident-update", route: "PUT" + path + "/{id}/updates/{update}", summary: "Correct an update's text, which mails nobody"},
		func(ctx context.Context, p auth.Principal, in *struct {
			OneWritten
			Update serial `path:"update"`
			Body   correctedUpdate
		}) (writtenIncident, error) {
			return show(s.manage.CorrectUpdate(ctx, p, in.ID.number(), in.Update.number(), in.Body.Text))
		})
}
