package probe

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/proxy"

	"github.com/tocsin/tocsin/internal/secret"
)

func (d *dialer) setProxy(text string) error {
	if text == "" {
		return nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || usualPort(u.Scheme) == "" {
		return errors.New("write a proxy as http://host:port, https://host:port or socks5://host:port")
	}
	d.proxy = u
	u.Host, err = addressOf(u, usualPort(u.Scheme))
	return err
}

func usualPort(scheme string) string {
	switch scheme {
	case "http":
		return "80"
	case "https":
		return "443"
	case "socks5", "socks5h":
		return "1080"
	default:
		return ""
	}
}

// forwardsHTTP reports whether plain HTTP is handed to the proxy as a request,
// since many proxies open tunnels to port 443 only. That lets the proxy resolve
// the name, so a service under the policy, or with an address family, gets a tunnel instead.
func (d *dialer) forwardsHTTP() bool {
	return d.proxy != nil && d.policy == nil && d.family == "" && strings.HasPrefix(d.proxy.Scheme, "http")
}

// toProxy connects to the proxy itself, with TLS if it is an https:// one.
func (d *dialer) toProxy(ctx context.Context) (net.Conn, error) {
	anyFamily := *d
	anyFamily.family = ""
	conn, err := anyFamily.direct(ctx, "tcp", d.proxy.Host)
	if err != nil {
		return nil, &sideError{"proxy", err}
	}
	if d.proxy.Scheme != "https" {
		return conn, nil
	}
	secure := tls.Client(conn, &tls.Config{ServerName: d.proxy.Hostname(), RootCAs: d.proxyRoots})
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, &sideError{"proxy", err}
	}
	return secure, nil
}

// tunnel connects to address through the proxy.
func (d *dialer) tunnel(ctx context.Context, address string) (net.Conn, error) {
	if d.policy != nil || d.family != "" {
		// The proxy gets the address that was checked, not a name to resolve again.
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		ip, err := d.lookUp(ctx, host)
		if err != nil {
			return nil, err
		}
		address = net.JoinHostPort(ip.String(), port)
	}
	conn, err := d.toProxy(ctx)
	if err != nil {
		return nil, err
	}
	untie := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer untie()
	if strings.HasPrefix(d.proxy.Scheme, "socks") {
		err = d.openSOCKS(conn, address)
	} else {
		err = d.openCONNECT(conn, address)
	}
	if err != nil {
		_ = conn.Close()
		return nil, &sideError{"proxy", err}
	}
	return conn, nil
}

func (d *dialer) openSOCKS(conn net.Conn, address string) error {
	socks, err := proxy.FromURL(d.proxy, openConn{conn})
	if err != nil {
		return err
	}
	_, err = socks.Dial("tcp", address)
	return err
}

// openConn is a proxy.Dialer that hands over a connection made beforehand.
type openConn struct{ conn net.Conn }

func (o openConn) Dial(_, _ string) (net.Conn, error) { return o.conn, nil }

func (d *dialer) openCONNECT(conn net.Conn, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{"User-Agent": {userAgent}}}
	if d.proxy.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+secret.Basic(d.proxy.User))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, maxHeaderBytes)}), request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %s to the request for a tunnel", response.Status)
	}
	return nil
}

// byteByByte keeps a buffered reader from taking bytes that belong to the
// protocol that follows, such as the greeting of a server that speaks first.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(1, len(p))]) }
