package api_test

import (
	"strings"
	"testing"
	"time"
)

// mint makes an admin's token for a subject, and returns its holder and its id.
func (c client) mint(subject string) (client, string) {
	c.t.Helper()
	made := c.want(201, "POST "+tokens, object{"subject": subject, "scope": "monitor.admin", "ttl": "365d"})
	return c.bearing(made.at("token")), made.at("id")
}

func (r *rig) opens(invitation answer) bool {
	_, token, _ := strings.Cut(invitation.at("url"), "token=")
	_, err := r.auth.Invitation(r.t.Context(), "", token)
	return err == nil
}

func TestWhatAnAdminIssuedEndsWithThemUnlessAnotherKeepsIt(t *testing.T) {
	for name, ending := range map[string]struct {
		request string
		body    any
	}{
		"removed":       {"DELETE " + accounts + "/cy", nil},
		"made a member": {"PUT " + accounts + "/cy", object{"admin": false}},
		"revoked":       {"DELETE /access/subjects/cy/tokens", nil},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(t *testing.T, r *rig) {
				r.admin.want(201, "POST "+accounts, object{"subject": "admin", "admin": true})
				r.admin.want(201, "POST "+accounts, object{"subject": "cy", "admin": true})
				cy, _ := r.admin.mint("cy")
				ci, _ := cy.mint("ci")
				deploy, _ := ci.mint("deploy")
				kept, keptID := cy.mint("prometheus")
				reset := cy.want(200, "POST "+accounts+"/admin/invitation")
				byToken := deploy.want(201, "POST "+accounts, object{"subject": "spare", "admin": true})
				welcome := cy.want(201, "POST "+accounts, object{"subject": "dee"})

				ci.want(201, "POST /access/agent-tokens", object{"location": "eu"})
				agentID := cy.want(201, "POST /access/agent-tokens", object{"location": "us"}).at("id")

				r.admin.get("/access/links").lists("subject", "admin", "cy", "dee", "spare").lists("issuedBy", "cy", "root", "cy", "deploy")
				listed := r.admin.get("/access/subjects/cy/issued").says(`"ci"`).says(`"deploy"`).says(keptID).has("links.1.subject", "dee", "links.2.subject", "spare", "agentTokens.0.location", "eu")
				r.admin.want(200, "POST /access/issued/"+agentID+"/keep")
				r.ann.want(403, "POST /access/issued/"+keptID+"/keep")
				kept.want(403, "POST /access/issued/"+keptID+"/keep")
				r.admin.want(200, "POST /access/issued/"+keptID+"/keep")
				r.admin.want(200, "POST /access/issued/"+listed.at("links.1.id")+"/keep")

				r.admin.want(200, ending.request, ending.body)
				ci.want(401, "GET /access/me")
				deploy.want(401, "GET /access/me")
				kept.get("/access/agent-tokens").lists("location", "us")
				if r.opens(reset) || r.opens(byToken) || !r.opens(welcome) {
					t.Error("not exactly the invitation that was kept still works")
				}
				r.admin.want(200, "DELETE /access/links/"+listed.at("links.1.id"))
				if r.opens(welcome) {
					t.Error("a revoked invitation still works")
				}
			})
		})
	}
}

func TestWhatATokenMadeEndsWithIt(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		parent, id := r.admin.mint("ci")
		sibling, _ := r.admin.mint("ci")
		child, _ := parent.mint("other")
		invitation := child.want(201, "POST "+accounts, object{"subject": "spare", "admin": true})
		for _, end := range append(r.admin.get(tokens).column("expiresAt"), invitation.at("expiresAt")) {
			if left := time.Until(must(time.Parse(time.RFC3339, end))); left > time.Hour {
				t.Errorf("a token of an hour made something that lasts %s", left)
			}
		}
		child.want(403, "POST /access/issued/"+id+"/keep")
		r.admin.want(200, "DELETE "+tokens+"/"+id)
		child.want(401, "GET /access/me")
		if r.opens(invitation) {
			t.Error("the invitation outlived the token")
		}

		for range 7 {
			sibling, _ = sibling.mint("ci")
		}
		sibling.want(403, "POST "+tokens, object{}).says("at most 8")
		r.check(r.auth.Revoke(t.Context(), strings.TrimPrefix(r.admin.header.Get("Authorization"), "Bearer ")))
		sibling.want(401, "GET /access/me")
	})
}

func TestANameInAnotherCaseIsTheSamePerson(t *testing.T) {
	r := onSQLite(t)
	r.admin.want(201, "POST "+accounts, object{"subject": "Mike@ex.org"}).has("subject", "mike@ex.org")
	r.admin.want(409, "POST "+accounts, object{"subject": "mike@ex.org"})
	r.admin.add("api")
	r.admin.share("api", "MIKE@ex.org", "viewer")
	mike := r.as("Mike@Ex.org", "monitor")
	mike.get(services).lists("name", "api")
	mike.want(201, "POST "+tokens, object{"subject": "MIKE@EX.ORG"})
	r.admin.want(200, "DELETE "+accounts+"/Mike@ex.org")
	mike.want(401, "GET "+services)

	r.check(r.store.AddAccount(t.Context(), "Old", false))
	r.admin.want(409, "POST "+accounts, object{"subject": "old"})
	r.check(r.store.AddAccount(t.Context(), "OLD", false))
	r.admin.get(accounts).says(`"twins":["OLD"]`).says(`"twins":["Old"]`)
}

func TestOnlyAnAdminPutsAServiceOnTheStatusPage(t *testing.T) {
	r := onSQLite(t)
	const api = services + "/api"
	r.ann.want(403, "POST "+services, object{"name": "api", "url": nowhere, "public": true}).says("only an admin")
	read := r.ann.add("api").data()
	r.ann.want(403, "PUT "+api, changed(read, object{"public": true}))
	read = r.admin.want(200, "PUT "+api, changed(read, object{"public": true})).data()
	r.ann.want(403, "PUT "+api, changed(read, object{"title": "Public API"})).says("only an admin")
	r.ann.want(403, "PUT "+api, changed(read, object{"group": "Company"}))
	r.ann.want(200, "PUT "+api, changed(read, object{"interval": "5m"})).has("public", "true")

	r.admin.want(200, "DELETE "+api)
	r.admin.want(200, "POST "+api+"/restore").has("public", "true")
	r.admin.want(200, "DELETE "+api)
	r.ann.want(200, "POST "+api+"/restore").has("public", "<nil>")
}

func TestAKeyAsTheUserIsMaskedAndKept(t *testing.T) {
	r := onSQLite(t)
	const key = "ak7Hq2Zx9Lm4Pw8Rt5"
	read := r.ann.add("api", object{"username": key, "password": "X"}).has("username", "********").data()
	r.ann.want(200, "PUT "+services+"/api", changed(read, object{"interval": "5m"})).has("username", "********")
	catalog, err := r.store.Catalog(t.Context())
	if r.check(err); catalog.Services["api"].Username != key {
		t.Errorf("the user is now %q", catalog.Services["api"].Username)
	}
	r.ann.add("web", object{"username": "ann", "password": "a long one"}).has("username", "ann")
}

func TestAViewerReadsNoKeyInAnAddress(t *testing.T) {
	r := onSQLite(t)
	const key = "5bf66975-d4c7-4bf5-bcc8-b8d8a82ea278"
	r.ann.add("api", object{"url": nowhere + "customer-orders-v2/" + key + "?id=" + key}).says(key)
	r.ann.share("api", "bob", "viewer")
	r.bob.get(services + "/api").hides(key).says("customer-orders-v2")
}
