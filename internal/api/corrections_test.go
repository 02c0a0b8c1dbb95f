package api_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestAnAdminCorrectsThePastAndTakesItBack(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		const api, corrections = services + "/api", services + "/api/corrections"
		r.ann.add("api", object{"interval": "10m"})
		r.ann.add("web")
		checks := storetest.Checks("api", time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC), 10*time.Minute, 24)
		for i := 6; i < 12; i++ {
			checks[i].Status = monitor.Down
		}
		storetest.Record(t, r.store, checks...)
		down := func(ms string) {
			t.Helper()
			r.ann.get(api + "/incidents").says(`"downMs":` + ms + `,`)
			r.ann.get(api + "/uptime?from=2024-03-01T00:00:00Z&to=2024-03-01T03:00:00Z").says(`"downMs":` + ms + `,`)
		}
		span := func(from, to, reason string) object {
			return object{"from": "2024-03-01T" + from + ":00Z", "to": "2024-03-01T" + to + ":00Z", "reason": reason}
		}
		down("3600000")
		r.ann.want(403, "POST "+corrections, span("00:50", "01:45", "mine"))
		id := r.admin.want(201, "POST "+corrections, span("00:50", "01:45", "planned")).has("createdBy", "root").at("id")
		down("900000")
		r.ann.get(corrections).lists("reason", "planned")
		r.bob.want(404, "GET "+corrections)

		r.admin.want(409, "POST "+corrections, span("01:40", "02:00", "overlaps"))
		r.admin.want(400, "POST "+corrections, span("03:00", "02:00", "backwards"))
		r.admin.want(400, "POST "+corrections, span("02:00", "03:00", " "))
		r.admin.want(400, "POST "+corrections, object{"from": time.Now().Add(-time.Hour), "to": time.Now().Add(time.Hour), "reason": "ahead"})
		r.ann.want(403, "DELETE "+corrections+"/"+id)
		r.admin.want(404, "DELETE "+services+"/web/corrections/"+id)

		r.admin.want(200, "DELETE "+corrections+"/"+id)
		down("3600000")
		r.ann.get(corrections).lists("reason")
		r.ann.get("/monitoring/timeline").lists("summary", "created", "created", "added a correction", "took back a correction").has("items.3.by", "root")
	})
}

func TestAReferenceToAFileStaysTextInTheAPI(t *testing.T) {
	r, path := onSQLite(t), filepath.Join(t.TempDir(), "secret")
	r.check(os.WriteFile(path, []byte("hunter2"), 0o600))
	reference := "${file:" + path + "}"
	r.admin.add("api", object{"title": reference, "method": "POST", "body": reference, "headers": object{"Key": reference}})
	svc := must(r.store.Catalog(t.Context())).Services["api"]
	if svc.Title != reference || svc.Body != reference || svc.Headers["Key"] != reference {
		t.Errorf("it has become %q, %q and %q", svc.Title, svc.Body, svc.Headers["Key"])
	}
}
