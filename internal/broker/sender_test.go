package broker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/agent/hub"
	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// locationUser makes a location's user with the permissions that the manual gives.
func locationUser(t *testing.T, serverURL string) (location, url string) {
	manual, err := os.ReadFile("../../docs/agents.md")
	must(t, err)
	given := regexp.MustCompile(`set_permissions .* agent-eu '(.*)' '(.*)' '(.*)'`).FindStringSubmatch(string(manual))
	if given == nil {
		t.Fatal("the manual gives no permissions")
	}
	rabbit, err := servers.SharedRabbitMQ(t.Context())
	must(t, err)
	uri, err := amqp.ParseURI(serverURL)
	must(t, err)
	location = strings.ToLower(rand.Text()) // Users belong to the whole broker, which tests share.
	uri.Username, uri.Password = "agent-"+location, rand.Text()
	must(t, rabbit.Manage(t.Context(), http.MethodPut, "users/"+uri.Username, map[string]string{"password": uri.Password, "tags": ""}, nil))
	t.Cleanup(func() {
		must(t, rabbit.Manage(context.WithoutCancel(t.Context()), http.MethodDelete, "users/"+uri.Username, nil, nil))
	})
	permissions := map[string]string{"configure": given[1], "write": given[2], "read": given[3]}
	must(t, rabbit.Manage(t.Context(), http.MethodPut, "permissions/"+uri.Vhost+"/"+uri.Username, permissions, nil))
	return location, uri.String()
}

func TestALocationsUserGetsAndReportsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	url, admin := connect(t, func(l *link) error { return errors.Join(declareEvents(l), declareResults(l), declareAgents(l)) })
	own, agentURL := locationUser(t, url)
	s := storetest.Open(t, t.TempDir()+"/tocsin.db")
	createAPI(t, s)
	storetest.Create(t, s, &monitor.Service{Name: "own", Locations: []string{own}})
	background(t, func() {
		serveAssignments(t.Context(), url, hub.Assigner{Store: s, Allow: func() []netip.Prefix { return nil }}, logTo(t))
	})
	background(t, func() { takeResults(t.Context(), url, hub.NewInbox(s, logTo(t)), logTo(t)) })
	agent := NewTransport(agentURL)
	defer agent.Close()

	// One server answers in order, so the answer about its own location comes after any about eu.
	var answers []protocol.Answer
	eventually(t, "the agent has its own assignment", func() bool {
		must(t, agent.ask(t.Context(), protocol.Hello{Location: "eu", Agent: "a", N: 1}))
		anonymous, err := json.Marshal(protocol.Hello{Location: "eu", Agent: "a", N: 2})
		must(t, err)
		must(t, agent.hellos.publish(t.Context(), outgoing{UplinkExchange, AgentsQueue, amqp.Publishing{ReplyTo: directReply, Body: anonymous}})[0])
		must(t, agent.ask(t.Context(), protocol.Hello{Location: own, Agent: "a", N: 3}))
		must(t, agent.listen(t.Context(), 3, func(a protocol.Answer) { answers = append(answers, a) }))
		return len(answers) > 0
	})
	for _, a := range answers {
		if a.N != 3 || len(a.Services) != 1 || a.Services[0].Name != "own" {
			t.Errorf("the agent got %+v", a)
		}
	}
	served, err := s.ServedLocations(t.Context())
	if must(t, err); slices.Contains(served, "eu") {
		t.Errorf("the agent holds %v", served)
	}

	ownResult := remote(monitor.Up, 1)
	ownResult.Service, ownResult.Location = "own", own
	foreign, anonymous := message(t, remote(monitor.Down, 1)), message(t, remote(monitor.Down, 2))
	send(t, agent.hellos.link, ResultsQueue, foreign)
	must(t, agent.hellos.publish(t.Context(), outgoing{UplinkExchange, ResultsQueue, anonymous})[0])
	send(t, agent.hellos.link, ResultsQueue, message(t, ownResult))
	for _, m := range []amqp.Publishing{foreign, anonymous} {
		if d := take(t, admin, DeadQueue); d.MessageId != m.MessageId {
			t.Errorf("buried %s, want %s", d.Body, m.Body)
		}
	}
	eventually(t, "its own result is stored", func() bool {
		_, total, err := s.HistoryPage(t.Context(), "own", 1, 1)
		return err == nil && total == 1
	})
	if n := rows(t, s); n != 0 {
		t.Errorf("%d results of another location were stored", n)
	}

	read := func(queue string) func(*link) error {
		return func(l *link) error {
			_, _, err := l.Get(queue, false)
			return err
		}
	}
	write := func(exchange, user string) func(*link) error {
		return func(l *link) error {
			return l.publish(t.Context(), outgoing{exchange, ResultsQueue, amqp.Publishing{UserId: user}})[0]
		}
	}
	for name, forbidden := range map[string]func(*link) error{
		"read hellos": read(AgentsQueue), "read dead results": read(DeadQueue), "read events": read(UnroutedQueue),
		"publish an event": write(EventsExchange, ""), "write to a queue": write("", ""),
		"pass as another agent": write(UplinkExchange, "agent-eu"), "pass as a server": write(UplinkExchange, admin.user),
		"make a queue": func(l *link) error { return declareQueue(l, "mine", nil) },
	} {
		l, err := dial(t.Context(), agentURL, "test", checkVersion)
		must(t, err)
		if forbidden(l) == nil {
			t.Errorf("an agent can %s", name)
		}
		l.hangUp()
	}
}
