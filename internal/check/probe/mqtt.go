package probe

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// mqttVersion is 3.1.1, which brokers of version 5 speak too.
const mqttVersion = 4

var errNotMQTT = errors.New("the target does not speak MQTT")

func compileMQTT(p *Probe) (exchange, error) {
	if p.target.RawQuery != "" {
		return nil, errors.New("an MQTT URL takes no parameters here: certificates go under tls, and the time limit is timeout")
	}
	topic := strings.TrimPrefix(p.target.Path, "/")
	if strings.Contains(string(p.service.URL), "#") { // To a URL, this wildcard begins a fragment.
		topic += "#" + p.target.Fragment
	}
	levels := strings.Split(topic, "/")
	for i, level := range levels {
		if strings.ContainsAny(level, "+#\x00") && level != "+" && (level != "#" || i < len(levels)-1) {
			return nil, errors.New("in a topic, + stands for one whole level, and # for all the last ones")
		}
	}
	if password, _ := p.target.User.Password(); len(password)+len(p.target.User.Username()) > maxURLLength {
		return nil, fmt.Errorf("the login is longer than %d bytes", maxURLLength)
	}
	return func(ctx context.Context, a *attempt) error { return a.askMQTT(ctx, topic) }, nil
}

// askMQTT logs in. With a topic it waits for a message, which is the body that conditions see.
func (a *attempt) askMQTT(ctx context.Context, topic string) error {
	socket, stream, err := a.connectSecurelyIf(ctx, a.target.Scheme == "mqtts")
	if err != nil {
		return err
	}
	defer socket.Close()
	incoming := bufio.NewReader(stream)
	if err := a.logInToMQTT(stream, incoming); err != nil {
		return err
	}
	defer part(socket, func() {
		a.stopClock()
		_ = packets.NewControlPacket(packets.Disconnect).Write(stream)
	})
	if topic == "" {
		a.facts.NoBody = "no topic"
		return nil
	}
	subscribe := packets.NewControlPacket(packets.Subscribe).(*packets.SubscribePacket)
	subscribe.MessageID, subscribe.Topics, subscribe.Qoss = 1, []string{topic}, []byte{0}
	if err := subscribe.Write(stream); err != nil {
		return err
	}
	for {
		packet, err := a.readMQTT(incoming)
		switch packet := packet.(type) {
		case nil:
			return err
		case *packets.PublishPacket:
			a.facts.Body = string(packet.Payload)
			return nil
		case *packets.SubackPacket:
			if len(packet.ReturnCodes) != 1 || packet.ReturnCodes[0] > 2 {
				return errors.New("MQTT: the broker refused the subscription")
			}
			a.enter("waiting for a message on the topic")
		default:
			return errNotMQTT
		}
	}
}

func (a *attempt) logInToMQTT(stream io.Writer, incoming *bufio.Reader) error {
	connect := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	connect.ProtocolName, connect.ProtocolVersion, connect.CleanSession = "MQTT", mqttVersion, true
	// A broker hangs up on a client when another comes with its id, and need take no longer one.
	connect.ClientIdentifier = userAgent + rand.Text()[:16]
	connect.Keepalive = uint16(a.service.Deadline().Seconds()) + 1
	if user := a.target.User; user != nil {
		password, has := user.Password()
		connect.UsernameFlag, connect.Username, connect.PasswordFlag, connect.Password = true, user.Username(), has, []byte(password)
	}
	if err := connect.Write(stream); err != nil {
		return err
	}
	if first, err := incoming.Peek(1); err == nil && first[0]>>4 != packets.Connack {
		return errNotMQTT
	}
	packet, err := a.readMQTT(incoming)
	if err != nil {
		return err
	}
	if code := packet.(*packets.ConnackPacket).ReturnCode; code != packets.Accepted {
		return fmt.Errorf("MQTT: the broker refused the login with code %d (%s)", code, strings.TrimPrefix(packets.ConnackReturnCodes[code], "Connection Refused: "))
	}
	return nil
}

// readMQTT looks at a packet's length before the library does, which would allocate
// whatever the target announces.
func (a *attempt) readMQTT(incoming *bufio.Reader) (packets.ControlPacket, error) {
	const longestHeader = 5
	for size := 2; size <= longestHeader; size++ {
		header, err := incoming.Peek(size)
		if err != nil {
			return nil, err
		}
		length, whole := binary.Uvarint(header[1:])
		if whole == 0 {
			continue
		}
		if length > maxBody {
			return nil, fmt.Errorf("the message is larger than the limit of %d MiB", maxBody>>20)
		}
		if err := a.use(int(length)); err != nil {
			return nil, err
		}
		packet, err := packets.ReadPacket(incoming)
		if err != nil {
			return nil, err
		}
		return packet, nil
	}
	return nil, errNotMQTT
}
