package probe

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

func TestTCPReplyIsReadUntilItsConditionsPass(t *testing.T) {
	t.Parallel()
	expect(t, service{URL: secret.URL("tcp://" + listen(t, stayOpen))}, monitor.Up)
	url := "tcp://" + listen(t, func(conn net.Conn) {
		if n, _ := conn.Read(make([]byte, 6)); n == 6 && say(conn, strings.Repeat(" ", 2000)+"+PONG\r\n") {
			stayOpen(conn)
		}
	})
	expect(t, service{URL: secret.URL(url), Body: "PING\r\n", Conditions: list("[BODY] == +PONG")}, monitor.Up)
	expect(t, service{URL: secret.URL(url), Body: "PING\r\n", Conditions: list("[BODY] == +OK"), Timeout: short}, monitor.Down, "timed out")
	url = "tcp://" + listen(t, func(conn net.Conn) { say(conn, "-ERR busy") })
	expect(t, service{URL: secret.URL(url), Conditions: list("[BODY] == +OK")}, monitor.Down, "[BODY] (-ERR busy) == +OK")
}

func TestUDPNeedsAReplyButForgivesALostPacket(t *testing.T) {
	t.Parallel()
	expect(t, service{URL: secret.URL("udp://" + listenUDP(t, strings.ToUpper)), Body: "ping", Conditions: list("[BODY] == PING")}, monitor.Up)
	var packets atomic.Int32
	lossy := listenUDP(t, func(text string) string { return strings.Repeat(text, int(packets.Add(1))-1) })
	expect(t, service{URL: secret.URL("udp://" + lossy), Timeout: 6 * short}, monitor.Up)

	// A socket connected elsewhere holds the port, and refuses everyone else.
	held := must(net.Dial("udp", lossy))
	defer held.Close()
	expect(t, service{URL: secret.URL("udp://" + held.LocalAddr().String())}, monitor.Down, "connection refused")
}

func TestSSHBanner(t *testing.T) {
	t.Parallel()
	serve := func(text string) string {
		return "ssh://" + listen(t, func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 100))
			say(conn, text)
		})
	}
	expect(t, service{URL: secret.URL(serve("Welcome\r\nSSH-2.0-OpenSSH_9.9\r\n")), Conditions: list("[STATUS] == 0", "[BODY] == pat(*OpenSSH*)")}, monitor.Up)
	expect(t, service{URL: secret.URL(serve("220 mail\r\n"))}, monitor.Down, "no SSH banner", "220 mail")
}

// Whether a process may ping is the machine's setting, and either way has its right answer.
func TestPingWorksOrSaysHowToAllowIt(t *testing.T) {
	t.Parallel()
	result, _ := compile(t, service{URL: "icmp://127.0.0.1", Conditions: list("[IP] == 127.0.0.1")}, Policy{}).Check(t.Context())
	t.Log(result.Status)
	if result.Status != monitor.Up && (result.Status != monitor.Unknown || result.Reason != string(errNoPing)) {
		t.Errorf("result = %+v", result)
	}
}

func TestAPingThatIsNotPermittedIsUnknownAndSaysHowToAllowIt(t *testing.T) {
	t.Parallel()
	p := compile(t, service{URL: "icmp://127.0.0.1"}, Policy{})
	p.exchange = func(context.Context, *attempt) error {
		return onEitherSocket(func(raw bool) error {
			return os.NewSyscallError("socket", map[bool]error{false: syscall.EACCES, true: syscall.EPERM}[raw])
		})
	}
	expectOf(t, p, monitor.Unknown, "ping_group_range", "CAP_NET_RAW")
}

func TestDNS(t *testing.T) {
	t.Parallel()
	records := list("a.test. A 192.0.2.1", "a.test. A 192.0.2.2", "a.test. AAAA 2001:db8::1", "a.test. MX 10 mail.a.test.", `a.test. TXT "v=spf1 " "-all"`,
		"www.test. CNAME a.test.", "_s._tcp.test. SRV 1 1 5060 sip.test.", "1.2.0.192.in-addr.arpa. PTR a.test.", "xn--bcher-kva.test. A 192.0.2.9")
	for i := range 200 {
		records = append(records, fmt.Sprint("big.test. A 198.51.100.", i))
	}
	server := serveDNS(t, records...)
	for query, want := range map[string]string{
		"a.test": "192.0.2.1", "a.test.?type=a": "192.0.2.2", "a.test?CLASS=IN;TYPE=AAAA": "2001:db8::1", "a.test?type=15": "mail.a.test.",
		"a.test?type=TXT": "v=spf1 -all", "www.test?type=CNAME": "a.test.", "_s._tcp.test?type=SRV": "sip.test.:5060", "192.0.2.1": "a.test.",
		"bücher.test": "192.0.2.9", "big.test": "198.51.100.199",
	} {
		expect(t, service{URL: secret.URL("dns://" + server + "/" + query), Conditions: list("[BODY] == " + want)}, monitor.Up)
	}
	for _, url := range list("dns://a.test", "dns://a.test/?type=MX", "dns:a.test?type=A", "dns:///a.test") {
		expect(t, service{URL: secret.URL(url), Resolver: secret.URL(server)}, monitor.Up)
		expect(t, service{URL: secret.URL(url), Resolver: secret.URL("tcp://" + server)}, monitor.Up)
	}
	expect(t, service{URL: secret.URL("dns://" + server + "/nope.test")}, monitor.Down, "DNS: the server answered NXDOMAIN")
	expect(t, service{URL: secret.URL("dns://" + server + "/nope.test"), Conditions: list("[DNS_RCODE] == NXDOMAIN")}, monitor.Up)
	expect(t, service{URL: secret.URL("dns://" + server + "/a.test?type=NS")}, monitor.Down, "DNS: no NS record")
	expect(t, service{URL: "http://nope.test.", Resolver: secret.URL(server)}, monitor.Down, "no such host nope.test")
}

func TestWebSocket(t *testing.T) {
	t.Parallel()
	handler := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "k" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		conn := must(websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: list("chat")}))
		defer conn.CloseNow() //nolint:errcheck // The client may have closed it.
		if _, message, err := conn.Read(t.Context()); err == nil && string(message) != "ignore me" {
			writer := must(conn.Writer(t.Context(), websocket.MessageText))
			if say(writer, `{"echo":"`+string(message)+`"}`); string(message) == "flood" {
				sayForEver(writer, " ")
			}
			_ = writer.Close()
			_, _, _ = conn.Read(t.Context())
		}
	}
	ca := newAuthority()
	for _, url := range list(serveHTTP(t, handler), serveHTTPS(t, ca.server(long), handler)) {
		s := service{URL: secret.URL("ws" + strings.TrimPrefix(url, "http")), TLS: ca.trust()}
		expect(t, s, monitor.Down, "answered 403 instead of switching")
		s.Headers = map[string]string{"X-Key": "k", "Sec-WebSocket-Protocol": "chat"}
		expect(t, s, monitor.Up)
		s.Body, s.Conditions = "hi", list("[BODY].echo == hi", "[STATUS] == 101")
		expect(t, s, monitor.Up)
		s.Body = "flood"
		expect(t, s, monitor.Down, "limit of 4 MiB")
		s.Body = "ignore me"
		expect(t, s, monitor.Down, "closed")
	}
}

func TestGRPCHealth(t *testing.T) {
	t.Parallel()
	serve := func(withHealth bool, options ...grpc.ServerOption) string {
		server, listener := grpc.NewServer(options...), must(net.Listen("tcp", "127.0.0.1:0"))
		if withHealth {
			statuses := health.NewServer()
			statuses.SetServingStatus("shop.Cart", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
			grpc_health_v1.RegisterHealthServer(server, statuses)
		}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		return listener.Addr().String()
	}
	url := "grpc://" + serve(true)
	expect(t, service{URL: secret.URL(url)}, monitor.Up)
	expect(t, service{URL: secret.URL(url + "/shop.Cart")}, monitor.Down, "answered NOT_SERVING")
	expect(t, service{URL: secret.URL(url + "/shop.Other")}, monitor.Down, "answered SERVICE_UNKNOWN")
	expect(t, service{URL: secret.URL("grpc://" + serve(false))}, monitor.Down, "does not implement")

	ca := newAuthority()
	url = "grpcs://" + serve(true, grpc.Creds(credentials.NewTLS(ca.server(threeDays))))
	expect(t, service{URL: secret.URL(url), TLS: ca.trust(), Warn: list(fortnight)}, monitor.Degraded, "3d left")
	url = "grpcs" + strings.TrimPrefix(serveHTTPS(t, ca.server(long), answerOK), "https")
	expect(t, service{URL: secret.URL(url), TLS: ca.trust()}, monitor.Down, "not gRPC")
}

func TestDomainExpiryIsAskedOfTheRegistryAndRemembered(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	var broken atomic.Bool
	registry := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case broken.Load():
			w.WriteHeader(http.StatusTooManyRequests)
		case r.URL.Path == "/dns.json":
			say(w, `{"services":[[["com"],["http://127.0.0.1/wrong/"]],[["uk"],["http://`+r.Host+`/v1/"]]]}`)
		case r.URL.Path == "/v1/domain/example.co.uk":
			asked.Add(1)
			say(w, `{"events":[{"eventAction":"registration","eventDate":"2001-01-01T00:00:00Z"},
				{"eventAction":"expiration","eventDate":"`+time.Now().Add(threeDays).Format(time.RFC3339)+`"}]}`)
		}
	})
	s := service{URL: secret.URL("dns://" + serveDNS(t) + "/www.example.co.uk"), Conditions: list("[DOMAIN_EXPIRATION] > 30d")}
	p := compile(t, s, Policy{})
	p.domain.directory = registry + "/dns.json"

	broken.Store(true)
	expectOf(t, p, monitor.Degraded, "RDAP look-up failed", "429")
	broken.Store(false)
	p.domain.refreshAt = time.Time{}
	expectOf(t, p, monitor.Down, "3d left for example.co.uk")
	expectOf(t, p, monitor.Down, "3d left")
	broken.Store(true)
	p.domain.refreshAt = time.Time{}
	expectOf(t, p, monitor.Down, "3d left")
	if asked.Load() != 1 {
		t.Errorf("the registry was asked %d times", asked.Load())
	}
}
