package api_test

import (
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

func TestRoutesAndRotationsAreManagedLikeChannels(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		admin, ann := r.as("root", auth.ScopeAdmin), r.as("ann", auth.ScopeMember)
		for _, name := range []string{"ann", "bob"} {
			admin.want(201, "POST /monitoring/channels", object{"name": name, "webhook": "http://127.0.0.1:1"})
		}
		rotation := object{"name": "primary", "members": []string{"ann", "bob"}, "start": "2027-03-22 09:00", "shift": "7d", "timezone": "Europe/Berlin"}
		ann.want(403, "POST /monitoring/rotations", rotation)
		admin.want(201, "POST /monitoring/rotations", rotation).has("start", "2027-03-22T08:00:00.000000Z")
		ann.get("/monitoring/rotations/primary?at=2027-03-29T07:00:00Z").has("onCall.member", "bob", "next.member", "ann")
		admin.want(400, "POST /monitoring/channels", object{"name": "primary", "webhook": "http://127.0.0.1:1"}).says("a rotation has this name")

		route := object{"name": "pay", "match": object{"labels": object{"team": "pay"}}, "steps": []object{{"to": []string{"nobody"}}}}
		admin.want(400, "POST /monitoring/routes", route).says("steps[0].to[0]: there is no channel or rotation")
		route["steps"] = []object{{"to": []string{"primary"}}, {"after": "10m", "to": []string{"ann"}}}
		admin.want(201, "POST /monitoring/routes", route).says("this matches no service")
		ann.add("api", object{"labels": object{"team": "pay"}})
		admin.want(200, "PUT /monitoring/routes/pay", admin.get("/monitoring/routes/pay").hides("matches no service").data())
		admin.with("If-Match", `"1"`).want(412, "DELETE /monitoring/routes/pay")
		ann.get("/monitoring/services/api/explain?at=2027-03-29T07:00:00Z").lists("channel", "bob", "ann")

		overrides := "POST /monitoring/rotations/primary/overrides"
		admin.want(400, overrides, object{"member": "bob", "from": "2020-01-01T00:00:00Z", "until": "2020-01-02T00:00:00Z"}).says("over already")
		admin.want(400, overrides, object{"member": "bob", "from": "0027-01-01T00:00:00Z", "until": time.Now().Add(time.Hour)}).says("from: use a year")
		made := admin.want(201, overrides, object{"member": "bob", "until": time.Now().Add(time.Hour)})
		ann.get("/monitoring/rotations/primary").has("onCall.member", "bob", "onCall.override", "true")
		admin.want(200, "DELETE /monitoring/rotations/primary/overrides/"+made.at("id"))

		admin.want(409, "DELETE /monitoring/channels/bob").says("the rotation primary")
		admin.want(409, "DELETE /monitoring/rotations/primary").says("the route pay")
		admin.want(200, "DELETE /monitoring/routes/pay")
		admin.want(200, "DELETE /monitoring/rotations/primary")
	})
}

func TestARouteSaysThatTheFileHasTakenItsChannelAway(t *testing.T) {
	r := onSQLite(t)
	old := &monitor.Channel{Name: "old", Webhook: "http://127.0.0.1:1", Meta: monitor.Meta{Source: monitor.FromFile}}
	r.check(r.store.Sync(t.Context(), "test", store.Declared{Channels: []*monitor.Channel{old}}))
	r.admin.add("api")
	r.admin.want(201, "POST /monitoring/rotations", object{"name": "primary", "members": []string{"old"}, "start": "2027-03-22", "shift": "7d"})
	r.admin.want(201, "POST /monitoring/routes", object{"name": "all", "steps": []object{{"to": []string{"primary"}}, {"after": "10m", "to": []string{"old"}}}})

	r.check(r.store.Sync(t.Context(), "test", store.Declared{}))
	r.admin.get("/monitoring/routes/all").says("the channel old, which step 1 would tell, no longer exists").says("which step 2 would tell")
	r.admin.get("/monitoring/services/api/explain").lists("gone", "true")
}
