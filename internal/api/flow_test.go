package api_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestAnIncidentKeepsItsEvidenceAndOnlyAnOwnerSeesTheBody(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "30")
			http.Error(w, "no \x00upstream \xff", http.StatusBadGateway)
		}))
		defer server.Close()
		r.admin.add("api", object{"url": server.URL, "timeout": "1m"})
		r.admin.share("api", "ann", "owner")
		r.admin.share("api", "bob", "viewer")
		check := must(probe.New(must(r.store.Catalog(t.Context())).Services["api"], probe.Policy{}))
		for range 4 {
			result, _ := check.Check(t.Context())
			storetest.Record(t, r.store, result)
		}
		const evidence = "items.0.evidence."
		shared := []string{evidence + "address", server.Listener.Addr().String(), evidence + "response.status", "502", evidence + "conditions.1.value", "502"}
		r.ann.get(services + "/api/incidents").has(shared...).says("upstream").says("Retry-After").says("firstByteMs")
		r.bob.get(services + "/api/incidents").has(shared...).hides("upstream").says("Retry-After")
		r.ann.get(services+"/api/history").has("items.0.trace.address", server.Listener.Addr().String()).hides("upstream", "Retry-After")
	})
}

func TestAStepsSecretsAreMaskedAndFollowItsName(t *testing.T) {
	r := onSQLite(t)
	r.allowLoopback()
	url, heard := target(t)
	r.ann.add("shop", object{"url": url, "steps": []object{
		{"name": "one", "url": "/1", "username": "me", "password": "first-secret", "store": object{"code": "[STATUS]"}},
		{"name": "two", "url": "/2", "method": "POST", "body": "pw=in-the-body", "headers": object{"X-Key": "second-secret"}},
		{"name": "three", "url": "/3", "headers": object{"X-Key": "Bearer [STORE].code"}},
	}}).hides("first-secret", "second-secret")
	r.ann.share("shop", "bob", "viewer")
	r.bob.get(services+"/shop").hides("first-secret", "second-secret", "in-the-body").has("steps.2.headers.X-Key", "Bearer [STORE].code")

	read := r.ann.get(services + "/shop").data()
	steps := read["steps"].([]any)
	one, two := steps[0].(object), steps[1].(object)
	r.ann.want(200, tryService, changed(read, object{"steps": []object{two, one}})).has("status", "UP", "trace.steps.1.name", "one")
	if got, want := <-heard+<-heard, "/2  second-secret pw=in-the-body\n/1 first-secret  \n"; got != want {
		t.Errorf("the target got %q, want %q", got, want)
	}
	elsewhere, _ := target(t)
	for _, step := range []object{changed(two, object{"url": elsewhere}), changed(two, object{"method": "TRACE"}), changed(two, object{"name": "new"})} {
		r.ann.want(400, "PUT "+services+"/shop", changed(read, object{"steps": []object{one, step}})).says("steps[1].headers").says("enter")
	}
}
