package web

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
)

// paged is a page of a list, with the link to the next.
type paged[T any] struct {
	Items []T
	Older string
}

func (v *visit) paging() manage.Paging { return manage.Paging{Cursor: v.r.FormValue("cursor")} }

type incidentsBody struct {
	paged[manage.Incident]
	Corrections []monitor.Correction
}

func incidents(v *visit, _ *serviceView) (incidentsBody, error) {
	found, err := v.manage.Incidents(v.ctx, v.who, v.name(), v.paging())
	corrections, unread := v.manage.Corrections(v.ctx, v.who, v.name())
	return incidentsBody{paged[manage.Incident]{found.Items, v.older(found.Next)}, corrections}, cmp.Or(err, unread)
}

func (v *visit) incidentRoute() string {
	return v.serviceRoute(fmt.Sprint("/incidents#incident-", v.id("id")))
}

func acknowledge(v *visit) error {
	route := v.incidentRoute()
	if own := v.serviceRoute(fmt.Sprint("/incidents/", v.id("id"))); v.here() == own {
		route = own
	}
	return v.done(v.manage.Acknowledge(v.ctx, v.who, v.name(), v.id("id")), route, "Acknowledged: no more reminders will be sent, and it escalates no further, while this lasts.")
}

// acknowledgeByLink changes nothing on a GET, since mail scanners follow links.
func acknowledgeByLink(v *visit) error {
	token := v.r.PathValue("token")
	if v.posted() {
		if err := v.manage.AcknowledgeByLink(v.ctx, token, v.address().String()); err != nil {
			return err
		}
	}
	linked, err := v.manage.LinkedIncident(v.ctx, token)
	if err != nil {
		return err
	}
	return v.show(http.StatusOK, "acknowledge", struct {
		frame
		Incident manage.LinkedIncident
	}{v.frame("", page.Isolate(linked.Label)+" is down"), linked})
}

type incidentBody struct {
	Incident monitor.Incident
	Moments  []manage.Moment
}

func incident(v *visit, _ *serviceView) (body incidentBody, err error) {
	body.Incident, body.Moments, err = v.manage.IncidentTimeline(v.ctx, v.who, v.name(), v.id("id"))
	return body, err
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
