package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Stored is what the server adds to a definition. A request may carry it, so that
// what GET returned can be PUT, and it is ignored there.
type Stored struct {
	ID     string         `json:"id,omitempty"     readOnly:"true" doc:"The name."`
	Source monitor.Source `json:"source,omitempty" readOnly:"true" doc:"Where it was defined. One from the file cannot be changed here."`
	ETag   string         `json:"etag,omitempty"   readOnly:"true" doc:"For If-Match."`
}

func stored(name string, meta monitor.Meta) Stored {
	return Stored{ID: name, Source: meta.Source, ETag: `"` + id(meta.Version) + `"`}
}

func (s Stored) identity() Stored { return s }

type service struct {
	Stored
	Name string `json:"name,omitempty" doc:"PUT takes it from the path. A new service with renamedFrom changes it."`
	monitor.Service
	Role       monitor.Role `json:"role,omitempty"       readOnly:"true" doc:"The caller's: viewer, responder or owner."`
	Restricted bool         `json:"restricted,omitempty" readOnly:"true" doc:"A non-admin chose the target, so the network policy applies."`
	Warnings   []string     `json:"warnings,omitempty" readOnly:"true" doc:"Ways in which an outage could tell nobody."`
	Archived   bool         `json:"archived,omitempty"   readOnly:"true"`
}

func showService(s manage.Service) service {
	return service{stored(s.Name, s.Meta), s.Name, *s.Service, s.Role, s.Meta.Restricted, s.Warnings, s.Meta.Archived}
}

func (s service) definition() *monitor.Service {
	s.Service.Name = s.Name
	return &s.Service
}

type trial struct {
	Status     monitor.Status        `json:"status"`
	CheckedAt  instant               `json:"checkedAt"`
	DurationMs *int64                `json:"durationMs"`
	Reason     string                `json:"reason,omitempty"`
	Conditions []monitor.Observation `json:"conditions" nullable:"false"`
	Trace      monitor.Trace         `json:"trace"`
	Response   *monitor.Response     `json:"response,omitempty"`
}

func (s *server) serviceRoutes() {
	shown := ifFound(showService)
	route(s, op{id: "list-services", route: "GET /monitoring/services", summary: "List the caller's services"},
		func(ctx context.Context, p auth.Principal, in *struct {
			Archived bool `query:"archived" doc:"List the archived ones instead. For admins."`
			Sliced
		}) (page[service], error) {
			found, err := s.manage.Services(ctx, p, in.Archived, manage.Paging(in.Sliced))
			return pageOf(found, showService), err
		})
	versioned(s, op{id: "create-service", route: "POST /monitoring/services", summary: "Add a service, owned by the caller", status: http.StatusCreated},
		func(ctx context.Context, p auth.Principal, in *struct{ Body service }) (service, error) {
			return shown(s.manage.CreateService(ctx, p, in.Body.definition()))
		})
	versioned(s, op{id: "get-service", route: "GET /monitoring/services/{id}", summary: "Read a service"},
		func(ctx context.Context, p auth.Principal, in *Named) (service, error) {
			svc, err := shown(s.manage.Service(ctx, p, in.ID))
			if svc.Archived {
				err = newProblem(http.StatusNotFound, "the service is archived: its history can be read, and it can be restored")
			}
			return svc, err
		})
	s.putServiceRoute()
	route(s, op{id: "archive-service", route: "DELETE /monitoring/services/{id}", summary: "Archive a service with its history"},
		func(ctx context.Context, p auth.Principal, in *Guarded) (nothing, error) {
			return nothing{}, s.manage.ArchiveService(ctx, p, in.ID, in.version())
		})
	versioned(s, op{id: "restore-service", route: "POST /monitoring/services/{id}/restore", summary: "Bring back an archived service"},
		func(ctx context.Context, p auth.Principal, in *Named) (service, error) {
			return shown(s.manage.RestoreService(ctx, p, in.ID))
		})
	versioned(s, op{id: "pause-service", route: "POST /monitoring/services/{id}/pause", summary: "Stop checking a service"},
		func(ctx context.Context, p auth.Principal, in *Named) (service, error) {
			return shown(s.manage.PauseService(ctx, p, in.ID, true))
		})
	versioned(s, op{id: "resume-service", route: "POST /monitoring/services/{id}/resume", summary: "Check a paused service again"},
		func(ctx context.Context, p auth.Principal, in *Named) (service, error) {
			return shown(s.manage.PauseService(ctx, p, in.ID, false))
		})
	route(s, op{id: "test-service", route: "POST /monitoring/tests/service", summary: "Check a service once, and store nothing"},
		func(ctx context.Context, p auth.Principal, in *struct{ Body service }) (trial, error) {
			r, seen, err := s.manage.TestService(ctx, p, in.Body.definition())
			if err != nil {
				return trial{}, err
			}
			return trial{r.Status, instant(r.CheckedAt), millis(r.Duration), r.Reason, append([]monitor.Observation{}, seen.Conditions...), seen.Trace, seen.Response}, nil
		})
}

func (s *server) putServiceRoute() {
	type putReply struct {
		Status int
		ETag   string `header:"ETag" doc:"Send it as If-Match to guard a change."`
		Body   envelope[service]
	}
	o := op{id: "update-service", route: "PUT /monitoring/services/{id}", summary: "Replace a service, or with If-None-Match add it"}
	register(s, o.operation(), func(ctx context.Context, p auth.Principal, in *struct {
		Guarded
		IfNoneMatch string `header:"If-None-Match" enum:"*" doc:"Add the service, or take an archived name back, with 201. If the name is in use, the answer is 412."`
		Body        service
	}) (*putReply, error) {
		if err := in.named(&in.Body.Name); err != nil {
			return nil, err
		}
		out := &putReply{Status: http.StatusOK}
		var saved manage.Service
		var err error
		if in.IfNoneMatch == "" {
			saved, err = s.manage.UpdateService(ctx, p, in.Body.definition(), in.version())
		} else {
			out.Status = http.StatusCreated
			saved, err = s.manage.PutNewService(ctx, p, in.Body.definition())
		}
		if errors.Is(err, manage.ErrTaken) {
			return nil, newProblem(http.StatusPreconditionFailed, err.Error())
		} else if err != nil {
			return nil, err
		}
		out.Body = success(showService(saved))
		out.ETag = out.Body.Data.ETag
		return out, nil
	})
}
