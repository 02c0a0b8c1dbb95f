package harness

import (
	"context"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/broker"
)

const subscriberQueue = "harness.events"

// Subscriber is a queue that gets every event. It is connected only during a
// call, so the broker may restart between calls.
type Subscriber struct {
	url      string
	arrivals []Arrival
}

// Subscribe waits until an instance has declared the exchange, and binds to it.
func Subscribe(ctx context.Context, url string) (*Subscriber, error) {
	s := &Subscriber{url: url}
	return s, Await(ctx, func() error {
		return s.withChannel(func(ch *amqp.Channel) error {
			if _, err := ch.QueueDeclare(subscriberQueue, true, false, false, false, amqp.Table{"x-queue-type": "quorum"}); err != nil {
				return err
			}
			return ch.QueueBind(subscriberQueue, "#", broker.EventsExchange, false, nil)
		})
	})
}

// Arrivals empties the queue, and returns all that it has ever held, in order.
func (s *Subscriber) Arrivals() ([]Arrival, error) {
	err := s.withChannel(func(ch *amqp.Channel) error {
		for {
			d, ok, err := ch.Get(subscriberQueue, true)
			if err != nil || !ok {
				return err
			}
			a, err := arrival(d.MessageId, d.Body)
			if err != nil {
				return err
			}
			s.arrivals = append(s.arrivals, a)
		}
	})
	return s.arrivals, err
}

func (s *Subscriber) withChannel(use func(*amqp.Channel) error) error {
	conn, err := amqp.Dial(s.url)
	if err != nil {
		return err
	}
	ch, err := conn.Channel()
	if err == nil {
		err = use(ch)
	}
	return errors.Join(err, conn.Close())
}
