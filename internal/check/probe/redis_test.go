package probe

import (
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
)

func TestRedis(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	d.start("redis-server", "--bind", "127.0.0.1", "--port", portNumber(d.plain), "--save", "", "--requirepass", awkwardPassword, "--user", "ann", "on", ">hers", "+ping",
		"--tls-port", portNumber(d.secure), "--tls-cert-file", "cert.pem", "--tls-key-file", "key.pem", "--tls-auth-clients", "no")
	url := at("redis://", d.plain)
	asking := func(path, command string, conditions ...string) service {
		return service{URL: url + at(path), Password: awkwardPassword, Body: command, Conditions: conditions}
	}
	expect(t, asking("", "", "[BODY] == PONG"), monitor.Up)
	expect(t, service{URL: at("redis://ann:hers@", d.plain)}, monitor.Up)
	expect(t, service{URL: url}, monitor.Down, "NOAUTH")
	expect(t, service{URL: url, Password: "wrong-one"}, monitor.Down, "WRONGPASS")

	expect(t, asking("/2", `RPUSH  "my queue" a b`, "[BODY] == 2"), monitor.Up)
	expect(t, asking("/2", `LRANGE "my queue" 0 -1`, "[BODY][1] == b"), monitor.Up)
	expect(t, asking("", `LLEN "my queue"`, "[BODY] == 0"), monitor.Up)
	expect(t, asking("", "GET missing", "[BODY] != broken"), monitor.Down, "(nil)")
	expect(t, asking("/99", ""), monitor.Down, "out of range")
	expect(t, asking("", "SETRANGE large 5000000 x"), monitor.Up)
	expect(t, asking("", "GET large"), monitor.Down, "limit of 4 MiB")

	secure := service{URL: at("rediss://", d.secure), Password: awkwardPassword, Conditions: list("[CERTIFICATE_EXPIRATION] > 90d")}
	expect(t, secure, monitor.Down, "unknown authority")
	secure.TLS = d.authority.trust()
	expect(t, secure, monitor.Up)
	d.expectGuards(url)
}

func TestRedisBelievesNoLength(t *testing.T) {
	t.Parallel()
	for reply, reason := range map[string]string{
		"$2000000000\r\n": "limit", "*1\r\n*2000000000\r\n": "limit", "$99999999999999\r\n": "does not speak", "HTTP/1.1 400 Bad Request\r\n": "does not speak",
	} {
		expect(t, service{URL: at("redis://", answering(t, reply))}, monitor.Down, reason)
	}
}
