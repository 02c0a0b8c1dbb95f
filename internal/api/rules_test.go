package api_test

import "testing"

const rules = "/access/rules"

func TestTheHighestRoleOfAnyRuleOrMembershipCountsAtOnce(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		r.admin.add("pay", object{"group": "Shop", "labels": object{"team": "payments"}})
		r.admin.add("cart", object{"group": "Shop"})
		r.admin.add("vault")
		r.admin.want(201, "POST "+rules, object{"name": "all", "everyone": true, "role": "viewer", "match": object{"groups": []string{"Shop"}}})
		r.admin.want(201, "POST "+rules, object{"name": "team", "subjects": []string{"ANN"}, "role": "owner", "match": object{"labels": object{"team": "payments"}}})
		r.admin.share("cart", "ann", "responder")
		r.admin.share("pay", "ann", "viewer")
		r.ann.get(services).lists("name", "cart", "pay").lists("role", "responder", "owner")
		r.bob.get(services).lists("role", "viewer", "viewer")
		r.bob.get(services+"/pay/roles").lists("rule", "all", "team", "<nil>", "<nil>").has("items.1.noAccount", "true")

		r.admin.want(200, "PUT "+services+"/vault", object{"url": nowhere, "group": "Shop"})
		r.admin.want(200, "PUT "+services+"/cart", object{"url": nowhere})
		r.bob.get(services).lists("name", "pay", "vault")
		r.admin.want(200, "DELETE "+rules+"/all")
		r.bob.get(services).lists("name")
	})
}

func TestAMembersEditGainsNobodyARole(t *testing.T) {
	r := onSQLite(t)
	for name, match := range map[string]object{"group": {"groups": []string{"Shop"}}, "label": {"labels": object{"team": "a"}}, "name": {"services": []string{"prized"}}} {
		r.admin.want(201, "POST "+rules, object{"name": name, "subjects": []string{"ann", "bob"}, "role": "owner", "match": match})
	}
	r.admin.add("api")
	r.admin.share("api", "ann", "owner")
	r.ann.want(403, "PUT "+services+"/api", object{"url": nowhere, "group": "Shop"}).says("access rule")
	r.ann.want(403, "PUT "+services+"/api", object{"url": nowhere, "labels": object{"team": "a"}})
	r.ann.want(403, "POST "+services, object{"name": "prized", "url": nowhere, "renamedFrom": "api"})
	r.ann.want(200, "PUT "+services+"/api", object{"url": nowhere, "group": "Mine", "labels": object{"team": "b"}})
	r.bob.get(services).lists("name")
}

func TestARuleSaysWhomItIsForInOneWay(t *testing.T) {
	r := onSQLite(t)
	for _, rule := range []object{
		{"role": "viewer"}, {"role": "admin", "everyone": true}, {"role": "viewer", "claim": "groups"},
		{"role": "viewer", "everyone": true, "subjects": []string{"ann"}}, {"role": "viewer", "subjects": []string{" ann"}},
	} {
		rule["name"] = "a"
		r.admin.want(400, "POST "+rules, rule)
	}
}

func TestAResponderDeletesOnlyTheirOwnNotes(t *testing.T) {
	r := onSQLite(t)
	r.ann.add("api")
	r.ann.share("api", "bob", "responder")
	notes := services + "/api/incidents/" + r.outage("api") + "/notes"
	r.bob.want(403, "DELETE "+notes+"/"+r.ann.want(201, "POST "+notes, object{"text": "hers"}).at("id"))
	r.bob.want(200, "DELETE "+notes+"/"+r.bob.want(201, "POST "+notes, object{"text": "his"}).at("id"))
}

func TestTheAuditLogShowsAMemberOnlyTheirServices(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		r.admin.add("vault")
		r.ann.add("api")
		r.admin.want(200, "PUT "+services+"/api", object{"url": nowhere, "interval": "30s", "dependsOn": []string{"vault"}, "password": "hunter2", "username": "u"})
		r.admin.get("/audit").lists("name", "api", "api", "vault").hides("hunter2").has("items.0.address", "127.0.0.1", "items.0.way", "token",
			"items.0.changes.0", "map[after:[vault] key:depends-on]", "items.0.changes.1", "map[after:30s key:interval]")
		first := r.ann.get("/audit?size=1").lists("action", "changed").hides("vault", "127.0.0.1\"", "hunter2")
		r.ann.get("/audit?"+first.next()).lists("action", "created").has("nextCursor", "<nil>")
		r.ann.want(404, "GET /audit?service=vault")
		r.admin.get("/audit?subject=ann").lists("name", "api")
		r.bob.get("/audit").lists("name")
	})
}
