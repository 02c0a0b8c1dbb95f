package probe

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// streamKinds has a service of every kind that connects to address by TCP, and
// waits for it to speak.
func streamKinds(address string) []service {
	services := []service{
		{URL: secret.URL("tcp://" + address), Conditions: list("[BODY] == ok")},
		{URL: secret.URL("http://" + address), KeepAlive: true},
		{URL: secret.URL("https://" + address), KeepAlive: true},
		{URL: secret.URL("postgres://me@" + address)},
		{URL: secret.URL("postgres://me@" + address + "?sslmode=disable")},
		{URL: "dns://a.test", Resolver: secret.URL("tcp://" + address)},
		{URL: "tcp://a.test.:1", Resolver: secret.URL("tcp://" + address)},
		{URL: "tcp://127.0.0.1:1", Proxy: secret.URL("http://" + address)},
		{URL: "https://127.0.0.1:1", Proxy: secret.URL("socks5://" + address)},
		{URL: "http://127.0.0.1:1", Proxy: secret.URL("https://" + address)},
		{URL: secret.URL("http://" + address), OAuth2: &monitor.OAuth2{TokenURL: secret.URL("http://" + address), ClientID: "me"}},
	}
	for scheme := range strings.FieldsSeq("http https ws wss grpc grpcs tls starttls ssh amqp amqps") {
		services = append(services, service{URL: secret.URL(scheme + "://" + address)})
	}
	return services
}

func TestNoTargetHoldsACheckPastItsTimeout(t *testing.T) {
	t.Parallel()
	drip := func(conn net.Conn) {
		for tick := time.Tick(200 * time.Millisecond); say(conn, "\x01"); {
			<-tick
		}
	}
	flood := func(conn net.Conn) { sayForEver(conn, "220-\r\n") }
	silentUDP := listenUDP(t, func(string) string { return "" })
	silent := append(streamKinds(listen(t, stayOpen)), service{URL: secret.URL("udp://" + silentUDP)}, service{URL: secret.URL("dns://" + silentUDP + "/a.test")})
	var checks sync.WaitGroup
	for i, s := range append(append(silent, streamKinds(listen(t, drip))...), streamKinds(listen(t, flood))...) {
		s.Timeout = short
		p := compile(t, s, Policy{})
		checks.Go(func() {
			// A check that overstays by stallAllowance is Unknown, so Down bounds its time.
			if result := expectOf(t, p, monitor.Down); i < len(silent) && !strings.Contains(result.Reason, "timed out") {
				t.Errorf("%+v: the reason is %q", s, result.Reason)
			}
		})
	}
	checks.Wait()
}

func TestUnreachableTargetIsDownWhateverTheConditionsSay(t *testing.T) {
	t.Parallel()
	closed := closedPort(t)
	for _, s := range streamKinds(closed) {
		s.Conditions = list("[RESPONSE_TIME] < 1h")
		expect(t, s, monitor.Down, "connection refused by "+closed)
	}
}

func TestAServiceCanAskForAClosedPort(t *testing.T) {
	t.Parallel()
	shut := list("[CONNECTED] == false")
	closed, rude := closedPort(t), listen(t, func(net.Conn) {})
	for _, scheme := range list("tcp", "http", "https", "ssh") {
		expect(t, service{URL: secret.URL(scheme + "://" + closed), Conditions: shut}, monitor.Up)
		expect(t, service{URL: secret.URL(scheme + "://" + rude), Conditions: shut}, monitor.Down, "[CONNECTED] (true) == false")
	}
	expect(t, service{URL: secret.URL("tcp://" + rude), Proxy: secret.URL("http://" + closed), Conditions: shut}, monitor.Down, "proxy: connection refused")
}

func TestCancelledCheckIsUnknown(t *testing.T) {
	t.Parallel()
	for i := range streamKinds("") {
		ctx, cancel := context.WithCancel(t.Context())
		s := streamKinds(listen(t, func(conn net.Conn) {
			cancel()
			stayOpen(conn)
		}))[i]
		if result, _ := compile(t, s, Policy{}).Check(ctx); result.Status != monitor.Unknown || result.Duration > 30*time.Second {
			t.Errorf("%s: %+v", s.URL, result)
		}
		cancel()
	}
}

func TestNewNamesTheKeyOfEveryProblemAndNoSecret(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		service
		want string
	}{
		{service{}, "url: the URL must start with"},
		{service{URL: "example.org:80"}, "url: the URL must start with"},
		{service{URL: "https://me:SECRET/@a.test"}, "url: the URL is malformed"},
		{service{URL: "https://"}, "url: the URL has no host"},
		{service{URL: "tcp://a.test"}, "url: the URL has no port"},
		{service{URL: "tcp://a.test:70000"}, "from 1 to 65535"},
		{service{URL: "icmp://a.test:80"}, "no port"},
		{service{URL: "ssh://me:SECRET@a.test"}, "does not log in"},
		{service{URL: "dns://a.test:53"}, "nothing to look up"},
		{service{URL: "dns://a.test?type=AA"}, "not a DNS query"},
		{service{URL: "dns://"}, "no valid name"},
		{service{URL: "starttls://a.test?protocol=ftp"}, "smtp, imap or pop3"},
		{service{URL: "postgres://a.test/db"}, "no user"},
		{service{URL: "postgres:///db?host=/run/postgresql"}, "no host"},
		{service{URL: "postgres://me@%2Frun%2Fpostgresql/db"}, "malformed"},
		{service{URL: "postgres://me@a.test/db?host=/run/postgresql"}, `"host" is not supported`},
		{service{URL: "postgres://me@a.test/db?passfile=SECRET"}, `"passfile" is not supported`},
		{service{URL: "postgres://me@a.test/db?sslmode=verify_full"}, "sslmode is"},
		{service{URL: "amqps://a.test?keyfile=SECRET"}, "no parameters"},
		{service{URL: "tcp://a.test:1", Conditions: list("[CONNECTED] == true", "[STATUS] == 200")}, "conditions[1]: \"[STATUS] == 200\": a check of tcp:// never has [STATUS]"},
		{service{URL: "https://a.test", Warn: list("[DNS_RCODE] == NOERROR")}, "warn[0]"},
		{service{URL: "https://127.0.0.1", Warn: list("[DOMAIN_EXPIRATION] > 1d")}, "registered domain"},
		{service{URL: "https://a.test", Method: "G T"}, "method: "},
		{service{URL: "https://a.test", Headers: map[string]string{"X": "SECRET\r\nY: 1"}}, "headers.X: "},
		{service{URL: "https://a.test", TLS: &monitor.TLS{CA: "/etc/ca.pem", Key: "SECRET"}}, "tls.ca: it holds no certificate in PEM form (-----BEGIN CERTIFICATE-----); tls.key: "},
		{service{URL: "https://a.test", Proxy: "ftp://me:SECRET@p", Resolver: "https://r"}, "socks5://host:port; resolver: "},
		{service{URL: "https://a.test", OAuth2: &monitor.OAuth2{ClientSecret: "SECRET"}}, "oauth2.token-url: "},
	} {
		_, err := New(&c.service, Policy{})
		if _, keyed := errors.AsType[Problems](err); !keyed || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%+v: %v, want %q", c.service, err, c.want)
		}
	}
}

func TestACheckThatTimesOutWhileTheProcessIsFrozenIsNotDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for frozen, want := range map[time.Duration]monitor.Status{0: monitor.Down, stallAllowance + time.Second: monitor.Unknown} {
			p := compile(t, service{URL: "tcp://127.0.0.1:1"}, Policy{})
			p.exchange = func(ctx context.Context, _ *attempt) error {
				<-ctx.Done()
				time.Sleep(frozen)
				return ctx.Err()
			}
			expectOf(t, p, want)
		}
	})
}
