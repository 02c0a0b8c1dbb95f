package api_test

import (
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
)

func TestARenamedServiceKeepsItsPastAndWhatNamesIt(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.ann.add("old", object{"username": "u", "password": "hunter2"})
		r.ann.share("old", "bob", "viewer")
		r.ann.add("child", object{"dependsOn": []string{"old"}})
		r.ann.want(201, "POST /monitoring/maintenance", object{"name": "w", "services": []string{"old"}, "cron": "0 2 1 1 *", "duration": "1h"})
		r.seed("old", monitor.Up, noon)
		incident := r.outage("old")

		draft := r.ann.get(services + "/old").data()
		draft["name"], draft["renamedFrom"] = "new", "old"
		r.bob.want(403, "POST "+services, draft)
		r.as("eve", "monitor").want(400, "POST "+services, draft).says("there is no service")
		r.ann.want(201, "POST "+services, draft)

		r.bob.get(services).lists("name", "new")
		r.bob.get(services+"/new/history").lists("status", "DOWN", "DOWN", "DOWN", "UP").lists("service", "new", "new", "new", "new")
		r.bob.get(services+"/new/incidents").lists("id", incident).has("items.0.endedAt", "<nil>")
		r.bob.get("/health/status").lists("status", "DOWN")
		r.ann.get(services+"/child").has("dependsOn", "[new]")
		r.ann.get("/monitoring/maintenance/w").has("services", "[new]")
		r.ann.get("/audit?service=new").lists("action", "renamed", "added", "created")
		r.admin.get(services + "/old/history").lists("status")
		if got := must(r.store.Catalog(t.Context())).Services["new"].Password; got != "hunter2" {
			t.Errorf("the password is %q", got)
		}

		draft["name"], draft["renamedFrom"] = "old", "new"
		r.admin.with("If-None-Match", "*").want(201, "PUT "+services+"/old", draft)
		r.bob.get(services+"/old/history").lists("status", "DOWN", "DOWN", "DOWN", "UP")
		r.bob.get(services+"/old/incidents").lists("id", incident)
	})
}

func TestIfNoneMatchAddsAServiceOrTakesAnArchivedNameBack(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		ann, bob := r.ann.with("If-None-Match", "*"), r.bob.with("If-None-Match", "*")
		r.ann.want(404, "PUT "+services+"/api", object{"url": nowhere})
		ann.want(201, "PUT "+services+"/api", object{"url": nowhere}).has("role", "owner")
		ann.want(412, "PUT "+services+"/api", object{"url": nowhere})
		r.seed("api", monitor.Up, noon)
		r.ann.want(200, "DELETE "+services+"/api")
		bob.want(412, "PUT "+services+"/api", object{"url": nowhere})
		ann.want(201, "PUT "+services+"/api", object{"url": nowhere, "title": "Back"}).has("title", "Back")
		r.ann.get(services+"/api/history").lists("status", "UP")
	})
}
