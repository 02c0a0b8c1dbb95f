package broker

import (
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/agent/hub"
)

// agentUserPrefix and a location's name make the name of that location's RabbitMQ user.
const agentUserPrefix = "agent-"

// senderOf goes by the message's user-id, which RabbitMQ lets no client set to
// anything but its own login. A message without one speaks for nobody.
func (l *link) senderOf(d amqp.Delivery) hub.Sender {
	if location, ok := strings.CutPrefix(d.UserId, agentUserPrefix); ok {
		return hub.Sender{Location: location}
	}
	return hub.Sender{Server: d.UserId != "" && d.UserId == l.user}
}
