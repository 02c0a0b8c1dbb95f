package proof_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/agent/hub"
	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/agent/uplink"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const agentToken = "tocsin-agent.eu.secret"

var overHTTPS = slices.Concat(usual, []string{"FROM agent_tokens"})

func agentAdmitted(ctx context.Context, s *store.Store) error {
	return s.AddAgentToken(ctx, store.Issuer{}, store.AgentToken{ID: "a", Location: "eu", IssuedAt: start}, fmt.Sprintf("%x", sha256.Sum256([]byte(agentToken))))
}

// agentPuts is a server, and an agent that sends it one packet until that is confirmed.
func agentPuts(id string, checks ...monitor.Result) faultwindow.Actor {
	return instance(func(ctx context.Context, s *store.Store) (err error) {
		packet := protocol.Packet{ID: id, Results: make([]json.RawMessage, len(checks))}
		for i, r := range checks {
			// Without a slot, only the packet's id can tell a repeat.
			r.Slot = time.Time{}
			packet.Results[i], err = protocol.EncodeResult(from("eu", r))
			if err != nil {
				return err
			}
		}
		mux := http.NewServeMux()
		hub.Mount(mux, hub.Assigner{Store: s}, hub.NewInbox(s, quiet), quiet)
		server := httptest.NewServer(mux)
		defer server.Close()
		agent := uplink.NewHTTPS(server.URL, agentToken, nil)
		defer agent.Close()
		// The uplink would wait between these. Two faults take three.
		for range 3 {
			err = agent.Send(ctx, packet)
			if err == nil {
				break
			}
		}
		return err
	})
}

func TestAPacketOverHTTPSIsStoredOnceWhateverBecomesOfItsCommit(t *testing.T) {
	explore(t, faultwindow.Experiment{
		SetupFunc: given(service("api", "eu"), agentAdmitted),
		Actors:    faultwindow.Actors{"agent": agentPuts("p", check(1, monitor.Down), check(2, monitor.Up))},
		Faults:    aroundCommits, MaxFaults: 2, Unscheduled: overHTTPS,
		Check: faultwindow.All(succeeded, rows(monitor.Down, monitor.Up), incidents(0, 1), queued(down, up)),
	})
}

// An agent that gets no reply sends again, and the proxy may choose another instance while
// the first is still at work.
func TestARetryOverHTTPSThatOvertakesItsOriginalIsStoredOnce(t *testing.T) {
	same := agentPuts("p", check(1, monitor.Down), check(2, monitor.Up))
	explore(t, faultwindow.Experiment{
		SetupFunc:   given(service("api", "eu"), agentAdmitted),
		Actors:      faultwindow.Actors{"original": same, "retry": same},
		Unscheduled: overHTTPS,
		Check:       faultwindow.All(rows(monitor.Down, monitor.Up), incidents(0, 1), queued(down, up)),
	})
}
