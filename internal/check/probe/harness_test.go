package probe

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"
	"go.uber.org/goleak"

	"github.com/tocsin/tocsin/internal/monitor"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

type service = monitor.Service

// short is the timeout of a check that is meant to run into it.
const short = monitor.Duration(time.Second)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compile(t testing.TB, s service, policy Policy) *Probe {
	t.Helper()
	if s.Timeout == 0 {
		s.Timeout = monitor.Duration(time.Minute)
	}
	p, err := New(&s, policy)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// expect checks a service once, and wants a status and a reason holding each part.
func expect(t *testing.T, s service, status monitor.Status, parts ...string) monitor.Result {
	t.Helper()
	return expectOf(t, compile(t, s, Policy{}), status, parts...)
}

func expectOf(t *testing.T, p *Probe, status monitor.Status, parts ...string) monitor.Result {
	t.Helper()
	result, _ := p.Check(t.Context())
	if result.Status != status {
		t.Errorf("%s is %s (%s), want %s", p.service.URL, result.Status, result.Reason, status)
	}
	for _, part := range parts {
		if !strings.Contains(result.Reason, part) {
			t.Errorf("%s: the reason %q lacks %q", p.service.URL, result.Reason, part)
		}
	}
	return result
}

func list(conditions ...string) []string { return conditions }

// listen serves each connection to a loopback port, and returns its address.
func listen(t testing.TB, serve func(net.Conn)) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				conn := closeWith(t.Context(), conn)
				defer conn.Close()
				serve(conn)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return listener.Addr().String()
}

// say writes to a peer that may have hung up, and reports whether it has not.
func say(w io.Writer, text string) bool {
	_, err := io.WriteString(w, text)
	return err == nil
}

// sayForEver repeats text until the peer hangs up.
func sayForEver(w io.Writer, text string) {
	chunk := strings.Repeat(text, 1+(64<<10)/len(text))
	for open := true; open; {
		open = say(w, chunk)
	}
}

func stayOpen(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

// listenUDP answers each datagram with what reply returns, unless that is empty.
func listenUDP(t *testing.T, reply func(string) string) string {
	conn := must(net.ListenPacket("udp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for buffer := make([]byte, 2048); ; {
			n, from, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			if text := reply(string(buffer[:n])); text != "" {
				_, _ = conn.WriteTo([]byte(text), from)
			}
		}
	}()
	return conn.LocalAddr().String()
}

// closedPort returns an address that refuses TCP. It is the near end of an open
// connection, so that no other process can start to listen there meanwhile.
func closedPort(t *testing.T) string {
	conn := must((&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}).Dial("tcp", listen(t, stayOpen)))
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':'):] }

func serveHTTP(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serveHTTPS(t *testing.T, config *tls.Config, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.EnableHTTP2, server.Config.ErrorLog = config, true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func answerOK(http.ResponseWriter, *http.Request) {}

// serveDNS answers from records, by UDP and TCP on one port. It cuts a UDP answer
// down to size, as a real server does.
func serveDNS(t *testing.T, records ...string) string {
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		answer := new(dns.Msg).SetRcode(query, dns.RcodeNameError)
		answer.RecursionAvailable = true
		for _, text := range records {
			if record := must(dns.NewRR(text)); record.Header().Name == query.Question[0].Name {
				answer.Rcode = dns.RcodeSuccess
				if record.Header().Rrtype == query.Question[0].Qtype {
					answer.Answer = append(answer.Answer, record)
				}
			}
		}
		if w.LocalAddr().Network() == "udp" {
			answer.Truncate(1232)
		}
		_ = w.WriteMsg(answer)
	})
	for {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		packets, err := net.ListenPacket("udp", listener.Addr().String())
		if err != nil {
			_ = listener.Close()
			continue
		}
		for _, server := range []*dns.Server{{Listener: listener}, {PacketConn: packets}} {
			started := make(chan struct{})
			server.Handler, server.NotifyStartedFunc = handler, func() { close(started) }
			go func() { _ = server.ActivateAndServe() }()
			<-started
			t.Cleanup(func() { _ = server.Shutdown() })
		}
		return listener.Addr().String()
	}
}

// authority issues certificates for tests.
type authority struct{ tls.Certificate }

func newAuthority() authority { return authority{authority{}.sign(1000*monitor.Day, true)} }

func (a authority) trust() *monitor.TLS {
	return &monitor.TLS{CA: toPEM("CERTIFICATE", a.Leaf.Raw)}
}

// server returns settings with a certificate for 127.0.0.1 and *.example.test.
func (a authority) server(left time.Duration) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{a.sign(left, false)}}
}

func (a authority) sign(left time.Duration, isCA bool) tls.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: time.Now().Add(-30 * monitor.Day), NotAfter: time.Now().Add(left),
		IsCA: isCA, BasicConstraintsValid: true, DNSNames: []string{"*.example.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	if a.Leaf == nil {
		a.Leaf, a.PrivateKey = template, key
	}
	der := must(x509.CreateCertificate(rand.Reader, template, a.Leaf, key.Public(), a.PrivateKey))
	return tls.Certificate{Certificate: append([][]byte{der}, a.Certificate.Certificate...), PrivateKey: key, Leaf: must(x509.ParseCertificate(der))}
}

func toPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
