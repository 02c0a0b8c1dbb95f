package web

import (
	"fmt"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

// paged is a page of a list, with the link to the next.
type paged[T any] struct {
	Items []T
	Older string
}

func (v *visit) paging() manage.Paging { return manage.Paging{Cursor: v.r.FormValue("cursor")} }

func incidents(v *visit, _ *serviceView) (paged[manage.Incident], error) {
	found, err := v.manage.Incidents(v.ctx, v.who, v.name(), v.paging())
	return paged[manage.Incident]{found.Items, v.older(found.Next)}, err
}

func (v *visit) incidentRoute() string {
	return v.serviceRoute(fmt.Sprint("/incidents#incident-", v.id("id")))
}

func acknowledge(v *visit) error {
	return v.done(v.manage.Acknowledge(v.ctx, v.who, v.name(), v.id("id")), v.incidentRoute(), "Acknowledged: no more reminders will be sent.")
}

func addNote(v *visit) error {
	_, err := v.manage.AddNote(v.ctx, v.who, v.name(), v.id("id"), v.r.PostFormValue("text"), v.r.PostForm.Has("public"))
	return v.done(err, v.incidentRoute(), "The note is added.")
}

func deleteNote(v *visit) error {
	return v.removed(v.manage.DeleteNote(v.ctx, v.who, v.name(), v.id("id"), v.id("note")), v.incidentRoute(), "The note is deleted.")
}

func deliveries(v *visit, _ *serviceView) (paged[monitor.Delivery], error) {
	found, err := v.manage.Deliveries(v.ctx, v.who, v.name(), v.paging())
	return paged[monitor.Delivery]{found.Items, v.older(found.Next)}, err
}

func resend(v *visit) error {
	return v.done(v.manage.Resend(v.ctx, v.who, v.name(), v.id("id")), v.serviceRoute("/deliveries"), "It will be sent again, under the same id.")
}
