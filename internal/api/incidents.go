package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

type incident struct {
	ID                 string            `json:"id"`
	Service            string            `json:"service"`
	StartedAt          instant           `json:"startedAt"`
	EndedAt            *instant          `json:"endedAt"                  nullable:"true" doc:"Null while it is open."`
	Unwatched          bool              `json:"unwatched,omitempty" doc:"It ended because the service was no longer watched, and not by a recovery."`
	DownMs             int64             `json:"downMs" doc:"How much of it counts as down in the uptime."`
	MaintenanceMs      int64             `json:"maintenanceMs"`
	UnknownMs          int64             `json:"unknownMs" doc:"How much of it nobody watched."`
	Reason             string            `json:"reason"`
	AcknowledgedBy     string            `json:"acknowledgedBy,omitempty"`
	AcknowledgedByLink bool              `json:"acknowledgedByLink,omitempty" doc:"acknowledgedBy is no subject, but the channel whose link was used."`
	AcknowledgedAt     *instant          `json:"acknowledgedAt,omitempty"`
	Notes              []note            `json:"notes"                    nullable:"false"`
	Evidence           *monitor.Evidence `json:"evidence,omitempty" doc:"What the check that opened it saw. Only an owner gets the body."`
}

func showIncident(i manage.Incident) incident {
	return incident{
		id(i.ID), i.Service, instant(i.StartedAt), when(i.EndedAt), i.Unwatched,
		i.Spent.Down.Milliseconds(), i.Spent.Maintenance.Milliseconds(), i.Spent.Unknown.Milliseconds(),
		i.Reason, i.AcknowledgedBy, i.AcknowledgedByLink, when(i.AcknowledgedAt), each(i.Notes, showNote), i.Evidence,
	}
}

type note struct {
	ID        string   `json:"id"        readOnly:"true"`
	Author    string   `json:"author"    readOnly:"true"`
	CreatedAt *instant `json:"createdAt" readOnly:"true"`
	Text      string   `json:"text"`
	Public    bool     `json:"public"    required:"false" doc:"Show it on the status page, if the service is there."`
}

func showNote(n store.Note) note {
	return note{id(n.ID), n.Author, when(n.CreatedAt), n.Text, n.Public}
}

// OfIncident is the input of a route about one incident.
type OfIncident struct {
	Named
	Incident serial `path:"incident"`
}

func (s *server) incidentRoutes() {
	route(s, op{id: "list-incidents", route: "GET /monitoring/services/{id}/incidents", summary: "Walk a service's incidents, newest first"},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			Open bool `query:"open" doc:"Only the one that has not ended."`
			Paged
		}) (page[incident], error) {
			found, err := s.manage.Incidents(ctx, p, in.ID, manage.Paging(in.Paged))
			if in.Open { // It is the newest, if there is one.
				found = manage.Page[manage.Incident]{Items: slices.DeleteFunc(found.Items, func(i manage.Incident) bool { return !i.EndedAt.IsZero() })}
			}
			return pageOf(found, showIncident), err
		})
	route(s, op{id: "list-all-incidents", route: "GET /monitoring/incidents", summary: "Walk the incidents of the caller's services, newest first"},
		func(ctx context.Context, p auth.Principal, in *struct {
			Open bool `query:"open" doc:"Only those that have not ended."`
			Paged
		}) (page[incident], error) {
			found, err := s.manage.AllIncidents(ctx, p, in.Open, manage.Paging(in.Paged))
			return pageOf(found, showIncident), err
		})
	route(s, op{id: "acknowledge-incident", route: "POST /monitoring/services/{id}/incidents/{incident}/acknowledge", summary: "Take on an open incident, which stops its steps and its reminders"},
		func(ctx context.Context, p auth.Principal, in *OfIncident) (nothing, error) {
			return nothing{}, s.manage.Acknowledge(ctx, p, in.ID, in.Incident.number())
		})
	route(s, op{id: "add-note", route: "POST /monitoring/services/{id}/incidents/{incident}/notes", summary: "Add a note to an incident", status: http.StatusCreated},
		func(ctx context.Context, p auth.Principal, in *struct {
			OfIncident
			Body note
		}) (note, error) {
			added, err := s.manage.AddNote(ctx, p, in.ID, in.Incident.number(), in.Body.Text, in.Body.Public)
			return showNote(added), err
		})
	route(s, op{id: "delete-note", route: "DELETE /monitoring/services/{id}/incidents/{incident}/notes/{note}", summary: "Delete a note"},
		func(ctx context.Context, p auth.Principal, in *struct {
			OfIncident
			Note serial `path:"note"`
		}) (nothing, error) {
			return nothing{}, s.manage.DeleteNote(ctx, p, in.ID, in.Incident.number(), in.Note.number())
		})
}
