package broker

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/agent/protocol"
)

// The exchanges and queues. The broker refuses to declare one again with other
// arguments, so those can never change under these names.
const (
	EventsExchange = "tocsin.events"
	// UnroutedQueue keeps the latest events that no queue was bound for. The
	// alternate exchange that feeds it has the same name.
	UnroutedQueue = "tocsin.events.unrouted"
	ResultsQueue  = "tocsin.results"
	DeadQueue     = "tocsin.results.dead"
	// AgentsQueue carries agents' requests for their assignments.
	AgentsQueue = "tocsin.agents"
	// UplinkExchange leads to ResultsQueue and AgentsQueue, by their names. Writing to it is
	// the only permission that an agent needs.
	UplinkExchange = "tocsin.uplink"

	maxKeptMessages = 10_000
	maxKeptBytes    = 256 << 20
)

func declareQueue(ch *link, name string, args amqp.Table) error {
	if _, err := ch.QueueDeclare(name, true, false, false, false, args); err != nil {
		return fmt.Errorf("declaring the queue %s: %w", name, err)
	}
	return nil
}

func declareUplinkQueue(ch *link, name string, args amqp.Table) error {
	if err := ch.ExchangeDeclare(UplinkExchange, "direct", true, false, false, false, nil); err != nil {
		return err
	}
	if err := declareQueue(ch, name, args); err != nil {
		return err
	}
	return ch.QueueBind(name, name, UplinkExchange, false, nil)
}

func bounded() amqp.Table {
	return amqp.Table{"x-queue-type": "classic", "x-max-length": maxKeptMessages, "x-max-length-bytes": maxKeptBytes}
}

func declareEvents(ch *link) error {
	if err := ch.ExchangeDeclare(UnroutedQueue, "fanout", true, false, false, false, nil); err != nil {
		return err
	}
	if err := declareQueue(ch, UnroutedQueue, bounded()); err != nil {
		return err
	}
	if err := ch.QueueBind(UnroutedQueue, "", UnroutedQueue, false, nil); err != nil {
		return err
	}
	return ch.ExchangeDeclare(EventsExchange, "topic", true, false, false, false, amqp.Table{"alternate-exchange": UnroutedQueue})
}

// ErrOldBroker refuses a broker on which agents' results could be lost.
var ErrOldBroker = errors.New("agents need RabbitMQ 4.0 or later: an older one drops their results while the database is away")

// keepsResults is false of a broker that reads a delivery limit of -1, which means none,
// as a limit that the first redelivery exceeds.
func keepsResults(server amqp.Table) bool {
	version, _ := server["version"].(string)
	major, err := strconv.Atoi(strings.Split(version, ".")[0])
	return server["product"] != "RabbitMQ" || err != nil || major >= 4
}

func checkVersion(ch *link) error {
	if !keepsResults(ch.conn.Properties) {
		return ErrOldBroker
	}
	return nil
}

func declareResults(ch *link) error {
	if err := checkVersion(ch); err != nil {
		return err
	}
	if err := declareQueue(ch, DeadQueue, bounded()); err != nil {
		return err
	}
	return declareUplinkQueue(ch, ResultsQueue, amqp.Table{
		// Only a quorum queue has a message on disk before it confirms.
		"x-queue-type": "quorum",
		// Servers take turns. Sharing a backlog, they would store it out of order,
		// and an outage inside it would raise no alert.
		"x-single-active-consumer": true,
		// By default the 20th redelivery is the last, and a database outage takes more.
		"x-delivery-limit":          -1,
		"x-dead-letter-exchange":    "",
		"x-dead-letter-routing-key": DeadQueue,
	})
}

func declareAgents(ch *link) error {
	return declareUplinkQueue(ch, AgentsQueue, amqp.Table{
		"x-queue-type": "classic", "x-max-length": maxKeptMessages,
		// A stale request would renew the claim of an agent that is long gone.
		"x-message-ttl": (2 * protocol.HelloEvery).Milliseconds(),
	})
}

// Declare makes the exchange and the queues that agents need, as a server does when it connects.
func Declare(ctx context.Context, url string) error {
	l, err := dial(ctx, url, "topology", func(l *link) error { return errors.Join(declareResults(l), declareAgents(l)) })
	if err == nil {
		l.hangUp()
	}
	return err
}
