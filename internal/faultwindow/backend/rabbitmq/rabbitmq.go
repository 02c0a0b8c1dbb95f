// Package rabbitmq is the backend for AMQP: a new virtual host on the shared broker, behind a proxy.
package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/rabbitmq/amqpproxy"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

// Name is the backend's.
const Name = "AMQP"

// Config is what an experiment says about its virtual host.
type Config struct {
	Definitions string                       // RabbitMQ's definitions.json, which is declared first
	Queues      map[string][]history.Message // durable queues, and what they start with
	Arguments   map[string]map[string]any    // of some queues, such as x-message-ttl
}

// IsZero reports whether there is nothing to declare.
func (c Config) IsZero() bool { return len(c.Definitions)+len(c.Queues)+len(c.Arguments) == 0 }

type broker struct {
	*amqpproxy.Proxy
	config Config
	host   *servers.VirtualHost
}

var _ backend.Broker = (*broker)(nil)

// Open makes an empty virtual host.
func (c Config) Open(ctx context.Context, lane backend.Lane) (backend.Backend, error) {
	b := &broker{config: c}
	server, err := servers.SharedRabbitMQ(ctx)
	if err == nil {
		b.host, err = server.CreateVirtualHost(ctx)
	}
	if err != nil {
		return nil, unreachable(err)
	}
	if b.Proxy, err = amqpproxy.Start(ctx, b.host.URL, lane.Gate); err != nil {
		return nil, errors.Join(unreachable(err), b.host.Drop(ctx))
	}
	return b, nil
}

func unreachable(err error) error { return fmt.Errorf("RabbitMQ is unreachable or refuses: %w", err) }

func (b *broker) Name() string { return Name }

func (b *broker) Doors() *gate.Doors { return b.Proxy.Doors }

// EndHook cuts a hook off, since its consumers would take the actors' messages.
func (b *broker) EndHook(ctx context.Context) error {
	defer b.Shut(gate.Hook)
	return b.Flush(ctx, gate.Hook)
}

func (b *broker) Refusal(context.Context) error { return nil }

func (b *broker) Mark(ctx context.Context) error {
	return errors.Join(b.Flush(ctx, gate.Shared), b.Proxy.Mark(ctx))
}

func (b *broker) Restore(ctx context.Context, _ bool) error { return b.Proxy.Restore(ctx) }

func (b *broker) SkipTime(ctx context.Context, by time.Duration) error {
	ttls, err := b.Expiring(ctx)
	for _, name := range slices.Sorted(maps.Keys(ttls)) {
		if ttls[name] <= by {
			err = errors.Join(err, b.Expire(ctx, name))
		}
	}
	return cmp.Or(err, b.TimeHasPassed(ctx))
}

func (b *broker) Ping(ctx context.Context, _ bool) error {
	if err := b.Proxy.Ping(ctx); err != nil {
		return fmt.Errorf("RabbitMQ is unreachable: %w", err)
	}
	return nil
}

func (b *broker) Close(ctx context.Context) error {
	return errors.Join(b.Proxy.Close(), b.host.Drop(ctx))
}
