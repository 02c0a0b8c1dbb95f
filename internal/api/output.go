package api

import (
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

type jobOutput struct {
	At     instant        `json:"at"`
	Signal monitor.Signal `json:"signal"         enum:"start,log,success,failure"`
	Run    string         `json:"run,omitempty"  doc:"The ping's rid."`
	Body   string         `json:"body,omitempty" doc:"Its last 10 KiB. Only an owner gets it."`
}

func (s *server) outputRoute() {
	route(s, op{id: "list-job-output", route: "GET /monitoring/services/{id}/output", summary: "List the bodies of a job's latest pings, newest first"},
		func(ctx context.Context, p auth.Principal, in *Named) (list[jobOutput], error) {
			kept, err := s.manage.JobOutput(ctx, p, in.ID)
			return list[jobOutput]{each(kept, func(o monitor.Output) jobOutput { return jobOutput{instant(o.At), o.Signal, o.Run, o.Body} })}, err
		})
}
