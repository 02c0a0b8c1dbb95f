package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

const (
	localServices  = 18
	remoteServices = 2
	// The agent of the first goes through RabbitMQ, and that of the second calls the instances.
	agentLocation  = "remote"
	directLocation = "direct"
	configFile     = "tocsin.yaml"
)

// steps are the times of the route that every outage goes through. Some outages end before each of the later ones.
var steps = []time.Duration{0, time.Second, 4 * time.Second}

type service struct {
	name, location string
	target         *harness.Target
}

// world is everything that a run starts.
type world struct {
	Options
	dir, database string
	services      []service
	// crowd is the one target of all the services that a mass outage strikes.
	crowd              *harness.Target
	receiver           *harness.Receiver
	postgres           *servers.ReplicatedPostgres
	rabbit             *servers.PrivateRabbitMQ
	subscriber         *harness.Subscriber
	agent, directAgent *harness.Process
	balancer           balancer

	// One lane alone changes these.
	running []*harness.Instance
	// restarts are when an instance started with no other running.
	restarts []time.Time

	// closers run last to first.
	closers []func() error
}

func (w *world) start(ctx context.Context) (err error) {
	w.dir, err = os.MkdirTemp("", "tocsin-chaos-")
	if err != nil {
		return err
	}
	w.closers = append(w.closers, func() error { return os.RemoveAll(w.dir) })
	w.database = "tocsin.db"
	if !w.SQLite {
		w.postgres, err = servers.StartReplicatedPostgres(ctx)
		if err != nil {
			return err
		}
		w.database, w.closers = w.postgres.URL, append(w.closers, w.postgres.Close)
	}
	config := w.startTargets()
	if w.Broker {
		w.rabbit, err = servers.StartRabbitMQ(ctx, nil)
		if err != nil {
			return err
		}
		w.closers = append(w.closers, w.rabbit.Close)
		config += fmt.Sprintf("broker: { url: %q }\n", w.rabbit.URL)
	}
	if err := os.WriteFile(filepath.Join(w.dir, configFile), []byte(config), 0o600); err != nil {
		return err
	}
	w.running = make([]*harness.Instance, w.instances())
	w.balancer.addresses = make([]atomic.Pointer[string], w.instances())
	for i := range w.running {
		if err := w.serve(ctx, i, harness.AnyPort); err != nil {
			return err
		}
	}
	if err := w.startDirectAgent(ctx); err != nil || !w.Broker {
		return err
	}
	w.agent, err = harness.Start(harness.Command{Dir: w.dir, Args: []string{"agent", "--location", agentLocation}})
	if err != nil {
		return err
	}
	w.adopt(w.agent)
	w.subscriber, err = harness.Subscribe(ctx, w.rabbit.URL)
	return err
}

// startTargets returns the config that watches them.
func (w *world) startTargets() string {
	w.receiver = harness.NewReceiver()
	config := harness.ConfigWith(w.receiver, steps...)
	add := func(prefix, location string, n int, target func() *harness.Target) {
		for i := range n {
			s := service{fmt.Sprintf("%s-%d", prefix, i), location, target()}
			w.services, config = append(w.services, s), config+s.target.Service(s.name, location)
		}
	}
	w.crowd = harness.NewTarget()
	add("local", monitor.Local, localServices, harness.NewTarget)
	add("crowd", monitor.Local, w.Crowd, func() *harness.Target { return w.crowd })
	add("direct", directLocation, remoteServices, harness.NewTarget)
	if w.Broker {
		add("remote", agentLocation, remoteServices, harness.NewTarget)
	}
	w.closers = append(w.closers, func() error {
		w.receiver.Close()
		w.crowd.Close()
		for _, s := range w.services {
			s.target.Close()
		}
		return nil
	})
	return config
}

// serve starts an instance as a supervisor would: again and again while the
// database is away.
func (w *world) serve(ctx context.Context, i int, listen string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if w.SQLite {
		w.restarts = append(w.restarts, time.Now())
	}
	var crash error
	err := harness.Await(ctx, func() error {
		started, err := harness.Serve(ctx, listen, harness.Command{Dir: w.dir, Args: []string{"--config", configFile, "--database", w.database}})
		switch {
		case errors.Is(err, harness.ErrCrashed):
			crash, err = err, nil
		case err != nil:
			listen = harness.AnyPort // Something else may have got the port.
		default:
			w.running[i] = started
			w.balancer.addresses[i].Store(&started.Address)
			w.adopt(started.Process)
		}
		return err
	})
	return errors.Join(err, crash)
}

func (w *world) adopt(p *harness.Process) {
	w.closers = append(w.closers, func() error {
		err := p.Kill()
		if w.Logs != nil {
			_, failure := fmt.Fprintf(w.Logs, "== process %d\n%s", p.PID(), p.Log())
			err = errors.Join(err, failure)
		}
		return err
	})
}

func (w *world) close() (err error) {
	for i := len(w.closers) - 1; i >= 0; i-- {
		err = errors.Join(err, w.closers[i]())
	}
	return err
}
