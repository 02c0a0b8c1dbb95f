// Package broker is everything that goes through RabbitMQ: events out, and the
// assignments and results of remote agents.
package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/backoff"
)

const (
	// answerTimeout bounds connecting, and the wait for a confirm.
	answerTimeout  = 15 * time.Second
	heartbeat      = 5 * time.Second
	reconnectDelay = 4 * time.Second
	// maxBatch is the most messages in one publish.
	maxBatch = 256
	prefetch = 32
)

// CheckURL says why url cannot name a broker, without quoting its password.
func CheckURL(url string) error {
	if _, err := amqp.ParseURI(url); err != nil {
		return errors.New("the broker is not a URL of the form amqp://user:password@host:5672/vhost or amqps://…")
	}
	return nil
}

// link is one connection with one channel, in confirm mode. Most calls of the
// client library cannot be cancelled, so a link ends them by closing its socket.
type link struct {
	*amqp.Channel
	// user is the name that it logged in with.
	user     string
	conn     *amqp.Connection
	socket   net.Conn
	returned chan amqp.Return
	closed   chan *amqp.Error
}

// dial connects and declares, so that a broker which lost its data works again.
func dial(ctx context.Context, url, name string, declare func(*link) error) (*link, error) {
	uri, err := amqp.ParseURI(url)
	if err != nil {
		return nil, CheckURL(url)
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	l, stop := &link{user: uri.Username}, func() bool { return false }
	defer func() { stop() }()

	config := amqp.Config{Heartbeat: heartbeat, Properties: amqp.NewConnectionProperties()}
	config.Properties.SetClientConnectionName("tocsin " + name)
	config.Dial = func(network, address string) (_ net.Conn, err error) {
		l.socket, err = new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			stop = context.AfterFunc(ctx, l.cut)
		}
		return l.socket, err
	}
	l.conn, err = amqp.DialConfig(url, config)
	if err == nil {
		err = l.open(declare)
	}
	if err != nil {
		if l.socket != nil {
			l.cut()
		}
		return nil, fmt.Errorf("connecting to the broker: %w", err)
	}
	return l, nil
}

func (l *link) open(declare func(*link) error) (err error) {
	l.Channel, err = l.conn.Channel()
	if err != nil {
		return err
	}
	l.returned = l.NotifyReturn(make(chan amqp.Return, maxBatch))
	l.closed = l.NotifyClose(make(chan *amqp.Error, 1))
	if err := l.Confirm(false); err != nil {
		return err
	}
	return declare(l)
}

// cut and hangUp drop their errors: the link is given up either way, and the
// broker takes back whatever was not acknowledged.
func (l *link) cut() { _ = l.socket.Close() }

func (l *link) hangUp() {
	defer time.AfterFunc(time.Second, l.cut).Stop()
	_ = l.conn.Close()
	l.cut()
}

// closedBy adds to what happened the broker's cause for closing the link, if it gave one.
func (l *link) closedBy(what string) error {
	select {
	case cause := <-l.closed:
		if cause != nil {
			return fmt.Errorf("%s: %w", what, cause)
		}
	default:
	}
	return errors.New(what)
}

// lost explains why a stream of deliveries ended.
func (l *link) lost() error { return l.closedBy("the broker stopped delivering") }

type outgoing struct {
	exchange, key string
	amqp.Publishing
}

// publish has, for each message, nil only if the broker routed and confirmed it.
// After an error the link must not be used again: a late return would be taken
// for a later message's.
func (l *link) publish(ctx context.Context, messages ...outgoing) []error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, l.cut)()

	errs := make([]error, len(messages))
	confirms := make([]*amqp.DeferredConfirmation, len(messages))
	for i, m := range messages {
		confirms[i], errs[i] = l.PublishWithDeferredConfirmWithContext(ctx, m.exchange, m.key, true, false, m.Publishing)
	}
	for i, confirm := range confirms {
		if errs[i] != nil {
			continue
		}
		if acked, err := confirm.WaitContext(ctx); err != nil || !acked {
			errs[i] = l.closedBy("the broker did not confirm the message")
		}
	}
	// The broker confirms a message that it could not route too, after returning it.
	for range len(l.returned) {
		returned := <-l.returned
		for i, m := range messages {
			if m.MessageId == returned.MessageId {
				errs[i] = errors.New("the broker has no queue for the message")
			}
		}
	}
	return errs
}

// stayConnected runs session on a new link each time it fails, until ctx ends
// or it returns nil. It gives up on a broker that is too old.
func stayConnected(ctx context.Context, log *slog.Logger, url, name string,
	declare func(*link) error, session func(context.Context, *link) error,
) error {
	var lastCause string
	for failures := 1; ; failures++ {
		l, err := dial(ctx, url, name, declare)
		if err == nil {
			log.Info("connected to the broker", "for", name)
			began := time.Now()
			err = l.run(ctx, session)
			lastCause = ""
			if time.Since(began) > answerTimeout {
				failures = 1
			}
		}
		if errors.Is(err, ErrOldBroker) {
			return err
		}
		if err == nil || ctx.Err() != nil {
			return nil //nolint:nilerr // An error after the end of ctx comes of hanging up.
		}
		if err.Error() != lastCause {
			lastCause = err.Error()
			log.Warn("reconnecting to the broker", "for", name, "error", err)
		}
		if !backoff.Sleep(ctx, backoff.Delay(failures, reconnectDelay)) {
			return nil
		}
	}
}

// run hangs up after the session, or under it when ctx ends.
func (l *link) run(ctx context.Context, session func(context.Context, *link) error) error {
	defer l.hangUp()
	defer context.AfterFunc(ctx, l.hangUp)()
	return session(ctx, l)
}

// consume hands over each message of a queue in turn, until handle or the link fails.
func (l *link) consume(queue string, handle func(amqp.Delivery) error) error {
	if err := l.Qos(prefetch, 0, false); err != nil {
		return err
	}
	deliveries, err := l.Consume(queue, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	for d := range deliveries {
		if err := handle(d); err != nil {
			return err
		}
	}
	return l.lost()
}
