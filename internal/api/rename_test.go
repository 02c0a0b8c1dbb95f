package api_test

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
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

func TestATakenBackHeartbeatShowsTheTokenThatWasMadeForIt(t *testing.T) {
	r := onSQLite(t)
	ann, job := r.ann.with("If-None-Match", "*"), object{"heartbeat": object{"every": "1h"}}
	ann.want(201, "PUT "+services+"/job", job)
	r.ann.want(200, "DELETE "+services+"/job")
	shown := ann.want(201, "PUT "+services+"/job", job)
	shown.has("heartbeat.token", string(must(r.store.Catalog(t.Context())).Services["job"].Heartbeat.Token))
}

func TestAKeyLeftFromARenameShowsNoStoredToken(t *testing.T) {
	r := onSQLite(t)
	r.ann.add("old")
	r.ann.add("job", object{"renamedFrom": "old"})
	job := object{"heartbeat": object{"every": "1h"}, "renamedFrom": "old"}
	token := r.ann.want(200, "PUT "+services+"/job", job).at("heartbeat.token")
	r.ann.want(200, "PUT "+services+"/job", job).hides(token)
}

func TestAKeyLeftFromARenameChangesNoAnswerToIfNoneMatch(t *testing.T) {
	r := onSQLite(t)
	ann, draft := r.ann.with("If-None-Match", "*"), object{"url": nowhere, "renamedFrom": "old"}
	r.ann.add("old")
	ann.want(201, "PUT "+services+"/new", draft)
	ann.want(412, "PUT "+services+"/new", draft)
	r.ann.want(200, "DELETE "+services+"/new")
	ann.want(201, "PUT "+services+"/new", draft)
}

func TestACopyOfARenamedServiceIsANewService(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		r.admin.add("old")
		r.admin.add("new", object{"renamedFrom": "old"})
		r.admin.add("copy", object{"renamedFrom": "old"})
		r.admin.get("/audit?service=copy").lists("action", "created")
		r.admin.get(services+"/copy/members").lists("subject", "root")
	})
}

func TestARenameGainsNobodyARole(t *testing.T) {
	r := onSQLite(t)
	for name, match := range map[string]object{
		"group": {"groups": []string{"Shop"}}, "both": {"services": []string{"api"}, "groups": []string{"Pay"}}, "name": {"services": []string{"hers"}},
	} {
		r.admin.want(201, "POST "+rules, object{"name": name, "subjects": []string{"bob"}, "role": "owner", "match": match})
	}
	r.ann.add("api")
	r.ann.add("hers")
	r.ann.add("decoy", object{"group": "Shop"})
	// The rule "both" would follow the name, "group" would get the past, and "name" would move to another service.
	r.ann.want(403, "POST "+services, object{"name": "pay", "url": nowhere, "group": "Pay", "renamedFrom": "api"}).says("access rule")
	r.ann.want(403, "PUT "+services+"/decoy", object{"url": nowhere, "group": "Shop", "renamedFrom": "api"}).says("access rule")
	r.ann.want(403, "PUT "+services+"/api", object{"url": nowhere, "renamedFrom": "hers"}).says("access rule")
	r.ann.add("still-hers", object{"renamedFrom": "hers"})
	r.bob.get(services).lists("name", "decoy", "still-hers")
}

func TestAMembersRenamePublishesNoPrivatePast(t *testing.T) {
	r := onSQLite(t)
	r.admin.add("front", object{"public": true})
	r.admin.share("front", "ann", "owner")
	r.ann.add("private")
	r.ann.want(403, "PUT "+services+"/front", object{"url": nowhere, "public": true, "renamedFrom": "private"}).says("status page")
}

func TestARenameMakesNoCircleOfDependencies(t *testing.T) {
	r := onSQLite(t)
	r.ann.add("old")
	r.ann.add("child", object{"dependsOn": []string{"old"}})
	r.ann.want(400, "POST "+services, object{"name": "new", "url": nowhere, "renamedFrom": "old", "dependsOn": []string{"child"}}).says("circle")
	r.ann.want(200, "PUT "+services+"/child", object{"url": nowhere, "renamedFrom": "old", "dependsOn": []string{"old"}})
	r.ann.get(services+"/child").has("dependsOn", "<nil>")
}

func TestARenameToAnArchivedNameIsNotMutedByThatNamesSilence(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		r.bob.add("pay")
		r.bob.want(201, "POST /monitoring/silences", object{"service": "pay", "until": time.Now().Add(time.Hour)})
		r.bob.want(200, "DELETE "+services+"/pay")
		r.admin.add("old")
		r.admin.with("If-None-Match", "*").want(201, "PUT "+services+"/pay", object{"url": nowhere, "renamedFrom": "old"})
		r.admin.get("/monitoring/silences").lists("service")
	})
}

func TestARenameThatWouldLeaveBothNamesInUseIsRefused(t *testing.T) {
	r := onSQLite(t)
	r.admin.add("old")
	r.admin.add("new", object{"renamedFrom": "old"})
	r.admin.want(200, "DELETE "+services+"/new")
	r.admin.want(200, "POST "+services+"/old/restore")
	m := manage.New(r.store, r.auth, r.config.Load, slog.New(slog.DiscardHandler))
	if _, err := m.RenameService(t.Context(), auth.Principal{Subject: "root", Admin: true}, "old", "new"); !errors.Is(err, manage.ErrConflict) {
		t.Errorf("got %v, want a conflict", err)
	}
}

func TestAWrittenIncidentFollowsItsRenamedService(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		r.admin.add("old", object{"public": true})
		posted := r.admin.want(201, "POST /monitoring/written-incidents", object{"title": "Slow", "impact": "minor", "services": []string{"old"}, "text": "Soon."})
		r.admin.add("new", object{"public": true, "renamedFrom": "old"})
		r.admin.get("/monitoring/written-incidents/"+posted.at("id")).has("services", "[new]")
	})
}
