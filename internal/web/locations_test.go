package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/agent/uplink"
	"github.com/tocsin/tocsin/internal/monitor"
)

func TestAnAdminAdmitsAnAgentAndSeesItsLocation(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api"})
	admin, member := s.signIn("admin"), s.member("ann")
	member.get("/locations").is(http.StatusForbidden)
	member.post("/locations/tokens", "location", "afar").is(http.StatusForbidden)
	admin.get("/locations").says("1 service<", "No agent", "Never heard")
	admin.post("/locations/tokens", "location", "local").says("own").hides(`id="secret"`)

	token := admin.post("/locations/tokens", "location", "afar", "label", "<Frankfurt>").find(`id="secret"[^>]* value="(.+?)"`)
	agent := uplink.NewHTTPS(s.url, token, nil)
	defer agent.Close()
	greet := func() error {
		return agent.Greet(t.Context(), protocol.Hello{Location: "afar", Agent: "a", Release: "v1.2.3", N: 1}, func(protocol.Answer) {})
	}
	s.check(greet())
	id := admin.get("/locations").says("v1.2.3", "Last heard", "<Frankfurt>").hides(token).find(`name="id" value="(.+?)"`)
	if listed := s.api("GET /../locations", nil)["items"].([]any)[0].(object); listed["version"] != "v1.2.3" || listed["services"] != 1.0 {
		t.Errorf("the API lists %v", listed)
	}

	member.post("/locations/tokens/revoke", "id", id).is(http.StatusForbidden)
	admin.post("/locations/tokens/revoke", "id", id).says("The token is revoked", "No token")
	if err := greet(); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("a revoked token gives %v", err)
	}
}
