package rabbitmq

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// definitions is what an experiment takes from RabbitMQ's definitions.json.
type definitions struct {
	Queues, Exchanges, Bindings, Policies []definition
}

type definition struct {
	Name, Type, Vhost   string
	Durable, Internal   bool
	AutoDelete          bool `json:"auto_delete"`
	Source, Destination string
	DestinationType     string `json:"destination_type"`
	RoutingKey          string `json:"routing_key"`
	Arguments           map[string]any
}

func readDefinitions(text string) (d definitions, err error) {
	if err := json.Unmarshal([]byte(cmp.Or(text, "{}")), &d); err != nil {
		return d, fmt.Errorf("the definitions are not RabbitMQ's JSON: %w", err)
	}
	if len(d.Policies) > 0 {
		return d, fmt.Errorf("the definitions have the policy %q, which cannot be applied; take it out, and write what matters of it as arguments", d.Policies[0].Name)
	}
	all := slices.Concat(d.Queues, d.Exchanges, d.Bindings)
	if i := slices.IndexFunc(all, func(one definition) bool { return one.Vhost != all[0].Vhost }); i >= 0 {
		return d, fmt.Errorf("the definitions are of the virtual hosts %q and %q; export one", all[0].Vhost, all[i].Vhost)
	}
	return d, nil
}

// field turns what JSON or YAML gave into AMQP's types. RabbitMQ wants a TTL as an integer.
func field(value any) any {
	switch v := value.(type) {
	case map[string]any:
		return table(v)
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = field(item)
		}
		return list
	case float64:
		if v == math.Trunc(v) {
			return int64(v)
		}
	}
	return value
}

func table(values map[string]any) amqp.Table {
	t := amqp.Table{}
	for key, value := range values {
		t[key] = field(value)
	}
	return t
}

// SetUp makes the experiment's definitions and queues, and publishes their first messages.
func (b *broker) SetUp(ctx context.Context, url string) error {
	if err := b.config.declare(ctx, url); err != nil {
		return fmt.Errorf("declaring the queues: %w", err)
	}
	return nil
}

func (c Config) declare(ctx context.Context, url string) error {
	d, err := readDefinitions(c.Definitions)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(c.Queues)), slices.Sorted(maps.Keys(c.Arguments))) {
		if !slices.ContainsFunc(d.Queues, func(q definition) bool { return q.Name == name }) {
			d.Queues = append(d.Queues, definition{Name: name, Durable: true, Arguments: c.Arguments[name]})
		}
	}
	if len(d.Queues)+len(d.Exchanges) == 0 {
		return nil
	}
	conn, err := amqp.Dial(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	if err := cmp.Or(ch.Confirm(false), d.declare(ch)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Queues)) {
		for _, m := range c.Queues[name] {
			if err := seed(ctx, ch, name, m); err != nil {
				return fmt.Errorf("a message for %s: %w", name, err)
			}
		}
	}
	return nil
}

func (d definitions) declare(ch *amqp.Channel) (err error) {
	for _, e := range d.Exchanges {
		if !strings.HasPrefix(e.Name, "amq.") {
			err = cmp.Or(err, ch.ExchangeDeclare(e.Name, e.Type, e.Durable, e.AutoDelete, e.Internal, false, table(e.Arguments)))
		}
	}
	for _, q := range d.Queues {
		_, refusal := ch.QueueDeclare(q.Name, q.Durable, q.AutoDelete, false, false, table(q.Arguments))
		err = cmp.Or(err, refusal)
	}
	for _, b := range d.Bindings {
		bind := ch.QueueBind
		if b.DestinationType == "exchange" {
			bind = ch.ExchangeBind
		}
		err = cmp.Or(err, bind(b.Destination, b.RoutingKey, b.Source, false, table(b.Arguments)))
	}
	return err
}

func seed(ctx context.Context, ch *amqp.Channel, queue string, m history.Message) error {
	var headers map[string]any
	if err := json.Unmarshal([]byte(cmp.Or(m.Headers, "{}")), &headers); err != nil {
		return fmt.Errorf("its headers are no JSON object: %w", err)
	}
	confirm, err := ch.PublishWithDeferredConfirmWithContext(ctx, "", queue, false, false,
		amqp.Publishing{MessageId: m.ID, Body: []byte(m.Body), Headers: table(headers), DeliveryMode: amqp.Persistent})
	if err == nil && !confirm.Wait() {
		return errors.New("the broker refused it")
	}
	return err
}
