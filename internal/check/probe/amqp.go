package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

func compileAMQP(p *Probe) (exchange, error) {
	if p.target.RawQuery != "" {
		return nil, errors.New("an AMQP URL takes no parameters here: certificates go under tls, and the time limit is timeout")
	}
	return exchangeAMQP, nil
}

// exchangeAMQP logs in to the virtual host.
func exchangeAMQP(ctx context.Context, a *attempt) error {
	socket, err := a.connect(ctx, a.address)
	if err != nil {
		return err
	}
	defer socket.Close()
	stream := socket
	if a.target.Scheme == "amqps" {
		stream, err = a.secure(ctx, socket, a.tlsFor(hostOf(a.address)))
		if err != nil {
			return err
		}
	}
	login := &amqp.PlainAuth{Username: "guest", Password: "guest"}
	if a.target.User != nil {
		login.Username = a.target.User.Username()
		login.Password, _ = a.target.User.Password()
	}
	conn, err := amqp.Open(stream, amqp.Config{
		SASL:       []amqp.Authentication{login},
		Vhost:      cmp.Or(strings.TrimPrefix(a.target.Path, "/"), "/"),
		Locale:     "en_US",
		Properties: amqp.Table{"connection_name": userAgent},
	})
	if refusal, ok := errors.AsType[*amqp.Error](err); ok {
		return fmt.Errorf("AMQP: %s", refusal.Reason)
	} else if err != nil {
		return err
	}
	a.stopClock()
	part(socket, func() { _ = conn.Close() })
	return nil
}
