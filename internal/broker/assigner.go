package broker

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	helloEvery = 2 * time.Second
	// agentTerm is how long a silent agent keeps its location from a standby.
	agentTerm = 10 * time.Second
	// maxAssignmentBytes is under RabbitMQ's default limit of 16 MiB.
	maxAssignmentBytes = 15 << 20
)

// hello is an agent asking what to check. Since agents ask, the server needs no
// list of them, and a lost message costs only the time until the next.
type hello struct {
	Location string `json:"location"`
	// Agent is new for each run of the process.
	Agent string `json:"agent"`
	// N counts the agent's hellos, and comes back in the answer.
	N int64 `json:"n"`
	// Version is that of the services which the agent has.
	Version string `json:"version,omitempty"`
	// Yield asks not to take the location from another agent, however silent.
	Yield   bool `json:"yield,omitempty"`
	Leaving bool `json:"leaving,omitempty"`
}

type answer struct {
	N int64 `json:"n"`
	// Epoch is zero while another agent holds the location.
	Epoch   int64  `json:"epoch"`
	Version string `json:"version,omitempty"`
	// Unchanged leaves out the services, since Version is the hello's.
	Unchanged bool           `json:"unchanged,omitempty"`
	Services  []assigned     `json:"services,omitempty"`
	Allow     []netip.Prefix `json:"allow,omitempty"`
}

// assigned adds what a service's own JSON leaves out.
type assigned struct {
	monitor.Service
	Restricted bool  `json:"restricted"`
	Version    int64 `json:"version"`
}

// Assigner answers agents.
type Assigner struct {
	Store *store.Store
	// Allow returns the ranges that a restricted service may reach.
	Allow func() []netip.Prefix
	Log   *slog.Logger
}

// Run answers until ctx ends.
func (a Assigner) Run(ctx context.Context, url string) {
	// Declaring the events here lets a consumer bind before there is a first event.
	// If that fails, the relay says why, and agents must still be served.
	declared := false
	// Only the queue of results can find a broker too old.
	_ = stayConnected(ctx, a.Log, url, "assignments", declareAgents, func(ctx context.Context, l *link) error {
		if !declared {
			declared = true
			if err := declareEvents(l); err != nil {
				return err
			}
		}
		return l.consume(AgentsQueue, func(d amqp.Delivery) error {
			if err := d.Ack(false); err != nil { // the agent will ask again anyway
				return err
			}
			return a.reply(ctx, l, d)
		})
	})
}

func (a Assigner) reply(ctx context.Context, l *link, d amqp.Delivery) error {
	var h hello
	if err := errors.Join(json.Unmarshal(d.Body, &h), CheckLocation(h.Location), monitor.CheckName(h.Agent)); err != nil {
		a.Log.Warn("ignored a message in "+AgentsQueue, "error", err)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, agentTerm)
	defer cancel()
	if h.Leaving {
		return a.Store.ReleaseLocation(ctx, h.Location, h.Agent)
	}
	body, err := a.answer(ctx, h)
	if err != nil {
		return fmt.Errorf("answering the agent at %s: %w", h.Location, err)
	}
	if len(body) > maxAssignmentBytes {
		a.Log.Error("the services of a location take more than 15 MiB; split it in two", "location", h.Location)
		return nil
	}
	defer context.AfterFunc(ctx, l.cut)()
	return l.PublishWithContext(ctx, "", d.ReplyTo, false, false, amqp.Publishing{ContentType: "application/json", Body: body})
}

func (a Assigner) answer(ctx context.Context, h hello) ([]byte, error) {
	epoch, err := a.Store.HoldLocation(ctx, h.Location, h.Agent, agentTerm, !h.Yield)
	if err != nil {
		return nil, err
	}
	reply := answer{N: h.N, Epoch: epoch}
	if epoch == 0 {
		return json.Marshal(reply)
	}
	catalog, err := a.Store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	reply.Allow = a.Allow()
	reply.Version = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, catalog.Revision, reply.Allow)))
	reply.Unchanged = reply.Version == h.Version
	if reply.Unchanged {
		return json.Marshal(reply)
	}
	for _, s := range catalog.Services {
		if s.IsProbedFrom(h.Location) {
			reply.Services = append(reply.Services, assigned{*s, s.Meta.Restricted, s.Meta.Version})
		}
	}
	return json.Marshal(reply)
}
