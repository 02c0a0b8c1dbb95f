package agent_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/agent"
	"github.com/tocsin/tocsin/internal/agent/hub"
	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/agent/uplink"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func packetOf(t *testing.T, service, location string) protocol.Packet {
	encoded, err := protocol.EncodeResult(monitor.Result{Service: service, Location: location, Status: monitor.Up, CheckedAt: time.Now(), Order: monitor.Order{Epoch: 1, N: 1}})
	must(t, err)
	return protocol.NewPacket([]json.RawMessage{encoded})
}

func TestATokenGetsAndReportsOnlyItsOwnLocation(t *testing.T) {
	t.Parallel()
	database := t.TempDir() + "/tocsin.db"
	server := servertest.Start(t, database, `services:
  - {name: own, url: "http://127.0.0.1:1", locations: [eu]}
  - {name: other, url: "http://127.0.0.1:1", locations: [us]}`)
	s := storetest.Open(t, database)
	token, record, err := hub.IssueToken(t.Context(), s, hub.Grant{Location: "eu"})
	must(t, err)
	// exchange returns the services that a hello gets, and the errors of that and of a packet.
	exchange := func(token, location string, packet protocol.Packet) (names string, hello, results error) {
		transport := uplink.NewHTTPS(server.URL, token, nil)
		defer transport.Close()
		hello = transport.Greet(t.Context(), protocol.Hello{Location: location, Agent: "a", Release: "v1.2.3", N: 1}, func(a protocol.Answer) {
			for _, svc := range a.Services {
				names += svc.Name
			}
		})
		return names, hello, transport.Send(t.Context(), packet)
	}
	says := func(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

	own := packetOf(t, "own", "eu")
	for range 2 {
		if names, hello, results := exchange(token, "eu", own); names != "own" || hello != nil || results != nil {
			t.Errorf("its own location: %q, %v, %v", names, hello, results)
		}
	}
	if names, hello, results := exchange(token, "us", packetOf(t, "other", "us")); names != "" || !says(hello, "403") || !errors.Is(results, protocol.ErrUnusable) {
		t.Errorf("another location: %q, %v, %v", names, hello, results)
	}
	_, _, _ = exchange(token, "eu", packetOf(t, "other", "eu"))
	relabelled := strings.Replace(token, ".eu.", ".us.", 1)
	must(t, s.RevokeAgentToken(t.Context(), record.ID))
	for _, wrong := range []string{relabelled, token, "wrong", ""} {
		names, hello, results := exchange(wrong, "eu", packetOf(t, "own", "eu"))
		if names != "" || !says(hello, "401") || !says(results, "401") || errors.Is(results, protocol.ErrUnusable) {
			t.Errorf("with %q: %q, %v, %v", wrong, names, hello, results)
		}
	}
	for service, want := range map[string]int64{"own": 1, "other": 0} {
		if _, total := history(t, s, service); total != want {
			t.Errorf("%s has %d rows, want %d", service, total, want)
		}
	}
	locations, err := s.Locations(t.Context())
	if must(t, err); len(locations) != 1 || locations[0].Release != "v1.2.3" {
		t.Errorf("%+v", locations)
	}
}

func TestOnlyAServerConfirmsOrRefusesResults(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusOK, http.StatusTemporaryRedirect, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity} {
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/signin" {
				t.Error("the token followed a redirect")
			}
			w.Header().Set("Location", "/signin")
			w.WriteHeader(status)
			_, _ = w.Write([]byte("{}"))
		}))
		transport := uplink.NewHTTPS(proxy.URL, "token", nil)
		if err := transport.Send(t.Context(), packetOf(t, "api", "eu")); err == nil || errors.Is(err, protocol.ErrUnusable) {
			t.Errorf("a proxy's %d makes the agent forget its results: %v", status, err)
		}
		if transport.Greet(t.Context(), protocol.Hello{N: 1}, func(protocol.Answer) {}) == nil {
			t.Errorf("a proxy's %d passes for an assignment", status)
		}
		proxy.Close()
	}
}

func TestAnAgentSaysWhatIsWrongWithItsOptions(t *testing.T) {
	t.Parallel()
	const server, token = "https://127.0.0.1:1", "tocsin-agent.eu.secret"
	for want, o := range map[string]agent.Options{
		"needs --server":         {},
		"either":                 {Server: server, Broker: "amqp://127.0.0.1:1"},
		"needs --location":       {Broker: "amqp://127.0.0.1:1"},
		"is a URL such as":       {Server: "127.0.0.1:1", Token: token},
		"unencrypted":            {Server: "http://tocsin.invalid", Token: token},
		"needs a token":          {Server: server},
		"is for the location eu": {Server: server, Token: token, Location: "us"},
		"no certificate":         {Server: server, Token: token, CA: []byte("text")},
	} {
		if err := agent.Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
