package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/agent/protocol"
)

// Transport is an agent's end of the broker. It connects when it needs to, once for
// hellos and once for results, and declares nothing.
type Transport struct {
	url             string
	hellos, results redialer
	answers         <-chan amqp.Delivery
	answeredAt      time.Time
}

// NewTransport does no I/O.
func NewTransport(url string) *Transport { return &Transport{url: url, answeredAt: time.Now()} }

// Greet waits for its answer until the next hello is due. One that is later goes to the next call.
func (t *Transport) Greet(ctx context.Context, hello protocol.Hello, accept func(protocol.Answer)) error {
	err := t.ask(ctx, hello)
	if err == nil && !hello.Leaving {
		err = t.listen(ctx, hello.N, accept)
	}
	if err != nil {
		t.hellos.disconnect()
		return err
	}
	if time.Since(t.answeredAt) > protocol.Term {
		return fmt.Errorf("no server answers: is one running with this broker, and is this agent's user %s%s?", agentUserPrefix, hello.Location)
	}
	return nil
}

func (t *Transport) ask(ctx context.Context, hello protocol.Hello) error {
	body, err := json.Marshal(hello)
	if err != nil {
		return err
	}
	err = t.hellos.connect(ctx, t.url, "agent's hellos", func(l *link) (err error) {
		if err := checkVersion(l); err != nil {
			return err
		}
		t.answers, err = l.Consume(directReply, "", true, false, false, false, nil)
		return err
	})
	if err != nil {
		return err
	}
	return t.hellos.sendUp(ctx, AgentsQueue, amqp.Publishing{ReplyTo: directReply, Body: body})
}

func (t *Transport) listen(ctx context.Context, n int64, accept func(protocol.Answer)) error {
	for timeout := time.After(protocol.HelloEvery); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-timeout:
			return nil
		case d, ok := <-t.answers:
			if !ok {
				return t.hellos.lost()
			}
			var answer protocol.Answer
			if err := json.Unmarshal(d.Body, &answer); err != nil {
				return fmt.Errorf("reading an assignment: %w", err)
			}
			t.answeredAt = time.Now()
			accept(answer)
			if answer.N == n {
				return nil
			}
		}
	}
}

// Send returns nil once the broker has confirmed the packet.
func (t *Transport) Send(ctx context.Context, packet protocol.Packet) error {
	body, err := packet.Body()
	if err != nil {
		return err
	}
	if err := t.results.connect(ctx, t.url, "agent's results", checkVersion); err != nil {
		return err
	}
	err = t.results.sendUp(ctx, ResultsQueue, amqp.Publishing{MessageId: packet.ID, Type: resultsType, DeliveryMode: amqp.Persistent, Body: body})
	if err != nil {
		t.results.disconnect()
	}
	return err
}

// Close hangs up.
func (t *Transport) Close() {
	t.hellos.disconnect()
	t.results.disconnect()
}

// sendUp publishes for the servers, under the link's own user-id.
func (l *link) sendUp(ctx context.Context, queue string, m amqp.Publishing) error {
	m.UserId, m.AppId, m.ContentType = l.user, "tocsin", "application/json"
	return l.publish(ctx, outgoing{UplinkExchange, queue, m})[0]
}
