package web_test

import (
	"net/http"
	"testing"
)

func TestOnlyAnOwnerReadsAJobsOutput(t *testing.T) {
	t.Parallel()
	s := start(t, "services: [{name: job, heartbeat: {every: 24h, token: job-token}}]")
	viewer := s.member("ann")
	s.api("PUT /services/job/members/ann", object{"role": "viewer"})
	s.stranger().send(http.MethodPost, "/ping/job-token/log?rid=aaaaaaaa-0000-4000-8000-000000000000", "<b>copied 7 files</b>").is(http.StatusOK)
	s.signIn("admin").get("/services/job/output").says("<b>copied 7 files</b>", "aaaaaaaa")
	viewer.get("/services/job/output").says("Only an owner").hides("copied")
}
