package probe

import (
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/tocsin/tocsin/internal/monitor"
)

// retain leaves a message with the broker, and returns once the broker has it.
func retain(address, topic, payload string) {
	conn := must(net.Dial("tcp", address))
	defer conn.Close()
	connect := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	connect.ProtocolName, connect.ProtocolVersion, connect.CleanSession, connect.Keepalive = "MQTT", mqttVersion, true, 60
	connect.UsernameFlag, connect.Username, connect.PasswordFlag, connect.Password = true, "ann", true, []byte(awkwardPassword)
	publish := packets.NewControlPacket(packets.Publish).(*packets.PublishPacket)
	publish.TopicName, publish.Payload, publish.Retain, publish.Qos, publish.MessageID = topic, []byte(payload), true, 1, 1
	for _, packet := range []interface{ Write(io.Writer) error }{connect, publish} {
		must(0, packet.Write(conn))
		must(packets.ReadPacket(conn))
	}
}

func TestMQTT(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	d.run("", "mosquitto_passwd", "-b", "-c", d.path("passwords"), "ann", awkwardPassword)
	d.start("mosquitto", "-c", d.write("mosquitto.conf", fmt.Sprintf(
		"user %s\npassword_file passwords\nlistener %s 127.0.0.1\ncertfile cert.pem\nkeyfile key.pem\nlistener %s 127.0.0.1\n", d.user, portNumber(d.secure), portNumber(d.plain))))
	url := at("mqtt://", d.plain)
	reading := func(topic string, conditions ...string) service {
		return service{URL: url + at(topic), Username: "ann", Password: awkwardPassword, Conditions: conditions}
	}
	expect(t, reading(""), monitor.Up)
	expect(t, service{URL: url}, monitor.Down, "refused the login")
	expect(t, service{URL: at("mqtt://ann:wrong@", d.plain)}, monitor.Down, "refused the login")

	retain(d.plain, "plant/pump/state", `{"running": true}`)
	for _, topic := range []string{"/plant/pump/state", "/plant/+/state", "/plant/#", "/plant/%23"} {
		expect(t, reading(topic, "[BODY].running == true"), monitor.Up)
	}
	silent := reading("/plant/valve")
	silent.Timeout = short
	expect(t, silent, monitor.Down, "timed out after 1s")

	secure := service{URL: at("mqtts://", d.secure), Username: "ann", Password: awkwardPassword}
	expect(t, secure, monitor.Down, "unknown authority")
	secure.TLS = d.authority.trust()
	expect(t, secure, monitor.Up)
	d.expectGuards(url)
}

func TestMQTTBelievesNoLength(t *testing.T) {
	t.Parallel()
	const accepted = "\x20\x02\x00\x00"
	for reply, reason := range map[string]string{
		accepted + "\x30\xff\xff\xff\x7f": "limit", accepted + "\x90\x03\x00\x01\x80": "refused the subscription", "HTTP/1.1 400 Bad Request\r\n": "does not speak",
	} {
		expect(t, service{URL: at("mqtt://", answering(t, reply), "/topic")}, monitor.Down, reason)
	}
}
