package probe

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// BenchmarkHTTP sets a check beside a bare net/http request, with a fresh
// connection each. Both include the cost of the target, which is kept small.
func BenchmarkHTTP(b *testing.B) {
	url := "http://" + listen(b, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 512))
		say(conn, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok")
	})
	b.Run("bare", func(b *testing.B) {
		client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		for b.Loop() {
			response := must(client.Get(url)) //nolint:bodyclose // It is, below.
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
		}
	})
	b.Run("check", func(b *testing.B) {
		p := compile(b, service{URL: secret.URL(url)}, Policy{})
		for b.Loop() {
			if result, _ := p.Check(b.Context()); result.Status != monitor.Up {
				b.Fatal(result.Reason)
			}
		}
	})
}

// BenchmarkGoodCheck has the other common kinds of check, with their target's cost.
func BenchmarkGoodCheck(b *testing.B) {
	ca := newAuthority()
	answer := func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 512))
		say(conn, "HTTP/1.1 200 OK\r\nServer: nginx\r\nContent-Type: application/json\r\nSet-Cookie: id=1\r\nContent-Length: 11\r\n\r\n{\"db\":\"UP\"}")
	}
	config := ca.server(long)
	plain, secure := listen(b, answer), listen(b, func(conn net.Conn) { answer(tls.Server(conn, config)) })
	for name, s := range map[string]service{
		"name":  {URL: secret.URL("http://localhost" + portOf(plain))},
		"json":  {URL: secret.URL("http://" + plain), Conditions: list("[STATUS] == 200", "[BODY].db == UP")},
		"post":  {URL: secret.URL("http://" + plain), Method: "POST", Body: "{}"},
		"https": {URL: secret.URL("https://" + secure), TLS: ca.trust()},
		"tcp":   {URL: secret.URL("tcp://" + plain)},
	} {
		b.Run(name, func(b *testing.B) {
			p := compile(b, s, Policy{})
			for b.Loop() {
				if result, _ := p.Check(b.Context()); result.Status != monitor.Up {
					b.Fatal(result.Reason)
				}
			}
		})
	}
}

// BenchmarkMemory reports what a compiled probe holds, and a check that hangs.
func BenchmarkMemory(b *testing.B) {
	const services, hanging = 10_000, 1_000
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	for b.Loop() {
		empty := inUse()
		probes := make([]*Probe, services)
		for i := range probes {
			probes[i] = must(New(&service{URL: secret.URL(fmt.Sprintf("http://%s/%d", listener.Addr(), i)), Conditions: list("[STATUS] == 200", "[BODY] == pat(*ok*)")}, Policy{}))
		}
		idle := inUse()
		var checks sync.WaitGroup
		var accepted []net.Conn
		for _, p := range probes[:hanging] {
			checks.Go(func() { p.Check(b.Context()) })
			accepted = append(accepted, must(listener.Accept()))
		}
		b.ReportMetric((inUse()-idle)/hanging, "B/hanging-check")
		b.ReportMetric((idle-empty)/services, "B/probe")
		for _, conn := range accepted {
			_ = conn.Close()
		}
		checks.Wait()
		runtime.KeepAlive(probes)
	}
}
