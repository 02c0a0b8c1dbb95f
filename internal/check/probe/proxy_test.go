package probe

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// relay joins conn to the port of address, on loopback whatever its host is.
func relay(conn net.Conn, address string) {
	upstream := must(net.Dial("tcp", "127.0.0.1"+portOf(address)))
	go func() {
		_, _ = io.Copy(upstream, conn)
		_ = upstream.Close()
	}()
	_, _ = io.Copy(conn, upstream)
}

// serveProxy is an HTTP proxy for me:password. It answers plain requests itself.
func serveProxy(t *testing.T, config *tls.Config, asked chan<- string) string {
	address := listen(t, func(conn net.Conn) {
		if config != nil {
			conn = tls.Server(conn, config)
		}
		request, err := http.ReadRequest(bufio.NewReader(conn))
		switch {
		case err != nil:
		case request.Header.Get("Proxy-Authorization") != "Basic bWU6cGFzc3dvcmQ=":
			say(conn, "HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
		default:
			asked <- request.Method + " " + request.RequestURI
			if say(conn, "HTTP/1.1 200 OK\r\n\r\n"); request.Method == http.MethodConnect {
				relay(conn, request.Host)
			}
		}
	})
	if config != nil {
		return "https://me:password@" + address
	}
	return "http://me:password@" + address
}

func TestHTTPProxyCarriesEveryStream(t *testing.T) {
	t.Parallel()
	ca := newAuthority()
	web := "a.example.test" + portOf(serveHTTPS(t, ca.server(long), answerOK))
	ssh := "a.example.test" + portOf(listen(t, func(conn net.Conn) {
		say(conn, "SSH-2.0-test\r\n")
		stayOpen(conn)
	}))
	asked := make(chan string, 10)
	for _, proxy := range list(serveProxy(t, nil, asked), serveProxy(t, ca.server(long), asked)) {
		for url, want := range map[string]string{"http://a.example.test/x": "GET http://a.example.test/x", "https://" + web: "CONNECT " + web, "ssh://" + ssh: "CONNECT " + ssh} {
			if expect(t, service{URL: secret.URL(url), Proxy: secret.URL(proxy), TLS: ca.trust()}, monitor.Up); t.Failed() {
				return
			}
			if got := <-asked; got != want {
				t.Errorf("the proxy was asked to %s, want %s", got, want)
			}
		}
		expect(t, service{URL: secret.URL("https://" + web), Proxy: secret.URL(strings.Replace(proxy, "password", "wrong", 1)), TLS: ca.trust()}, monitor.Down, "proxy: it answered 407")
	}
}

// serveSOCKS is a SOCKS5 proxy to a.example.test. It wants the login, if there is one.
func serveSOCKS(t *testing.T, login string) string {
	return listen(t, func(conn net.Conn) {
		read := func(n int) []byte { return must(io.ReadAll(io.LimitReader(conn, int64(n)))) }
		// counted reads text that follows its length, the last of n bytes.
		counted := func(n int) string { return string(read(int(read(n)[n-1]))) }
		switch methods := counted(2); {
		case login == "":
			say(conn, "\x05\x00")
		case !strings.Contains(methods, "\x02"):
			say(conn, "\x05\xff")
			return
		case say(conn, "\x05\x02") && counted(2)+":"+counted(1) == login:
			say(conn, "\x01\x00")
		default:
			say(conn, "\x01\x01")
			return
		}
		host, port := counted(5), binary.BigEndian.Uint16(read(2))
		if host == "a.example.test" && say(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00") {
			relay(conn, fmt.Sprint(":", port))
		}
	})
}

func TestSOCKSProxyWithAndWithoutALogin(t *testing.T) {
	t.Parallel()
	url, guarded := "http://a.example.test"+portOf(serveHTTP(t, answerOK)), serveSOCKS(t, "me:p@ss")
	expect(t, service{URL: secret.URL(url), Proxy: secret.URL("socks5://" + serveSOCKS(t, ""))}, monitor.Up)
	expect(t, service{URL: secret.URL(url), Proxy: secret.URL("socks5h://me:p%40ss@" + guarded)}, monitor.Up)
	expect(t, service{URL: secret.URL(url), Proxy: secret.URL("socks5://me:wrong@" + guarded)}, monitor.Down, "proxy: ", "authentication failed")
	expect(t, service{URL: secret.URL(url), Proxy: secret.URL("socks5://" + guarded)}, monitor.Down, "proxy: ", "no acceptable authentication")
}
