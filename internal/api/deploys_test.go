package api_test

import "testing"

func TestADeployIsItsMakersWhileTheyOwnItsServices(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		const deploys, silences = "/monitoring/deploys", "/monitoring/silences"
		r.ann.add("api", object{"group": "shop"})
		r.ann.add("web", object{"group": "shop"})
		r.bob.add("billing", object{"group": "shop"})
		r.ann.share("api", "bob", "owner")
		deploy := deploys + "/" + r.ann.want(201, "POST "+deploys, object{"group": "shop"}).has("services", "[api web]").at("id")
		r.bob.want(404, "POST "+deploy+"/renew", object{})
		r.bob.want(404, "POST "+deploy+"/end", object{"outcome": "up"})

		// A renewal does not bring back the hold that another owner has ended.
		r.bob.want(200, "DELETE "+silences+"/"+r.bob.get(silences).lists("service", "api").at("items.0.id"))
		r.ann.want(200, "POST "+deploy+"/renew", object{"verify": true}).lists("up", "false", "false")
		r.admin.get(silences).lists("service", "web")

		r.bob.share("api", "ann", "viewer")
		r.ann.want(403, "POST "+deploy+"/renew", object{})
		r.ann.want(200, "POST "+deploy+"/end", object{"outcome": "down"})
		r.admin.get(silences).lists("service")
		r.admin.want(409, "POST "+deploy+"/renew", object{})
	})
}
