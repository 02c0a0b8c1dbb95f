package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/agent"
	"github.com/tocsin/tocsin/internal/broker"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type target struct {
	url    string
	down   atomic.Bool
	checks atomic.Int64
}

func startTarget(t *testing.T) *target {
	tg := new(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if tg.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		tg.checks.Add(1)
	}))
	t.Cleanup(server.Close)
	tg.url = server.URL
	return tg
}

// turn returns once a check of each target has surely seen the new state.
func turn(t *testing.T, down bool, targets ...*target) {
	before := make([]int64, len(targets))
	for i, tg := range targets {
		tg.down.Store(down)
		before[i] = tg.checks.Load()
	}
	for i, tg := range targets {
		testkit.Eventually(t, "the target is checked", func() bool { return tg.checks.Load() >= before[i]+2 })
	}
}

func startAgent(t *testing.T, url string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := agent.Run(ctx, agent.Options{Broker: url, Location: "eu", Log: slog.New(slog.NewTextHandler(t.Output(), nil))}); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

func history(t *testing.T, s *store.Store, service string) ([]monitor.Result, int64) {
	newest, total, err := s.HistoryPage(t.Context(), service, 1, 1)
	must(t, err)
	return newest, total
}

func TestABrokerRestartLosesNoEventAndNoResult(t *testing.T) {
	t.Parallel()
	rabbit, database := servers.OwnRabbitMQ(t, nil), servers.PostgresURL(t)
	far, near := startTarget(t), startTarget(t)
	for range 2 {
		servertest.Start(t, database, fmt.Sprintf(`
broker: {url: %q}
defaults: {interval: 1s, alert: {after-failures: 1, after-successes: 1}}
services:
  - {name: far, url: %q, locations: [eu]}
  - {name: near, url: %q}`, rabbit.URL, far.url, near.url))
	}
	s, stopAgent := storetest.Open(t, database), startAgent(t, rabbit.URL)
	turn(t, false, far, near)

	must(t, rabbit.Stop())
	turn(t, true, far, near)
	turn(t, false, far, near)
	must(t, rabbit.Start(t.Context()))

	conn, err := amqp.Dial(rabbit.URL)
	must(t, err)
	defer conn.Close()
	events := map[string][]string{}
	testkit.Eventually(t, "each service's down and up have come", func() bool {
		ch, err := conn.Channel()
		must(t, err)
		defer ch.Close()
		d, ok, err := ch.Get(broker.UnroutedQueue, true)
		if refusal, is := errors.AsType[*amqp.Error](err); !is || refusal.Code != amqp.NotFound {
			must(t, err)
		}
		if ok {
			var e struct {
				Type string
				Data struct{ ID, Service string }
			}
			if must(t, json.Unmarshal(d.Body, &e)); e.Data.ID != d.MessageId {
				t.Errorf("%+v", d)
			}
			events[e.Data.Service] = slices.Compact(append(events[e.Data.Service], e.Type))
		}
		return len(events["far"]) >= 2 && len(events["near"]) >= 2
	})
	for service, got := range events {
		if !slices.Equal(got[:2], []string{"service.down", "service.up"}) {
			t.Errorf("%s: %v", service, got)
		}
	}

	stopAgent()
	testkit.Eventually(t, "every check of the agent is stored once", func() bool {
		_, total := history(t, s, "far")
		return total == far.checks.Load()
	})
}

func TestTheNetworkPolicyBindsAnAgent(t *testing.T) {
	t.Parallel()
	for allow, reached := range map[string]bool{"": false, "127.0.0.0/8": true} {
		t.Run(fmt.Sprint("allowed ", reached), func(t *testing.T) {
			t.Parallel()
			url, database, tg := servers.AMQPURL(t), t.TempDir()+"/tocsin.db", startTarget(t)
			s := storetest.Open(t, database)
			storetest.Create(t, s, &monitor.Service{Name: "guest", URL: secret.URL(tg.url), Locations: []string{"eu"}, Meta: monitor.Meta{Restricted: true}})
			servertest.Start(t, database, fmt.Sprintf("broker: {url: %q}\nnetwork: {allow: [%s]}", url, allow))
			startAgent(t, url)
			var newest []monitor.Result
			testkit.Eventually(t, "a result is stored", func() bool {
				newest, _ = history(t, s, "guest")
				return len(newest) > 0
			})
			if r := newest[0]; r.Location != "eu" || (tg.checks.Load() > 0) != reached || strings.Contains(r.Reason, "network policy") == reached {
				t.Errorf("%+v after %d requests", r, tg.checks.Load())
			}
		})
	}
}
