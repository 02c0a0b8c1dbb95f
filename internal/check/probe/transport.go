package probe

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
)

// attemptKey finds, in the context of a Transport's dial, the check that asked for it.
type attemptKey struct{}

func attemptOf(ctx context.Context) *attempt { return ctx.Value(attemptKey{}).(*attempt) }

// roundTrip sends one request, on a connection of its own unless the service keeps one.
func (a *attempt) roundTrip(request *http.Request) (*http.Response, error) {
	address, err := addressOf(request.URL, usualPort(request.URL.Scheme))
	if err != nil {
		return nil, err
	}
	var transport *http.Transport
	switch {
	case a.kept != nil && address == a.address && request.URL.Scheme == a.target.Scheme:
		transport = a.kept.transport(a.Probe)
	case a.dialer.proxy == nil && request.Body == nil && strings.HasPrefix(a.target.Scheme, "http"):
		return a.roundTripDirectly(request, address)
	default:
		transport = a.newTransport(request.URL.Scheme)
		transport.DisableKeepAlives = true
		// A Transport lets a dial outlive its request, unless it is told to stop.
		defer transport.CloseIdleConnections()
	}
	var secured *tls.Conn
	request = request.WithContext(httptrace.WithClientTrace(context.WithValue(request.Context(), attemptKey{}, a), &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) {
			a.reached(got.Conn.RemoteAddr())
			if m, ok := got.Conn.(*mender); ok {
				secured, _ = m.Conn.(*tls.Conn)
			}
		},
	}))
	if transport.Proxy != nil && request.Host != "" {
		// Go would ask the proxy for the host in the Host header, unless the URL is opaque.
		u := request.URL
		request.URL = &url.URL{Scheme: u.Scheme, Host: u.Host, Opaque: "//" + address + "/" + strings.TrimPrefix(u.EscapedPath(), "/"), RawQuery: u.RawQuery}
	}
	response, err := transport.RoundTrip(request)
	if err == nil && secured != nil && request.URL.Scheme == "https" {
		response.TLS = new(secured.ConnectionState())
	}
	return response, err
}

// newTransport returns a Transport for one origin.
func (p *Probe) newTransport(scheme string) *http.Transport {
	transport := &http.Transport{
		DialContext: dialPlain, DialTLSContext: dialSecure,
		WriteBufferSize: 2 * usualRequest, DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes, Protocols: new(http.Protocols),
	}
	transport.Protocols.SetHTTP1(!p.speaksGRPC())
	transport.Protocols.SetHTTP2(true)
	transport.Protocols.SetUnencryptedHTTP2(p.speaksGRPC())
	if scheme == "http" && strings.HasPrefix(p.target.Scheme, "http") && p.dialer.forwardsHTTP() {
		// toProxy has done the handshake with an https:// proxy, so this one is told of none.
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: p.dialer.proxy.Host, User: p.dialer.proxy.User})
		transport.DialContext = dialProxy
	}
	return transport
}

func (p *Probe) speaksGRPC() bool { return strings.HasPrefix(p.target.Scheme, "grpc") }

func dialPlain(ctx context.Context, _, address string) (net.Conn, error) {
	a := attemptOf(ctx)
	conn, err := a.dial(ctx, address)
	if err != nil || a.speaksGRPC() {
		return conn, err
	}
	return &mender{Conn: conn}, nil
}

func dialProxy(ctx context.Context, _, _ string) (net.Conn, error) {
	a := attemptOf(ctx)
	a.enter(connecting)
	conn, err := a.dialer.toProxy(ctx)
	if err != nil {
		return nil, err
	}
	return &mender{Conn: conn}, nil
}

// bothVersions is what a handshake offers for HTTP.
var bothVersions = []string{"h2", "http/1.1"}

func dialSecure(ctx context.Context, _, address string) (net.Conn, error) {
	a := attemptOf(ctx)
	conn, err := a.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	config := a.tlsFor(hostOf(address))
	switch {
	case a.speaksGRPC():
		config.NextProtos = bothVersions[:1]
	case strings.HasPrefix(a.target.Scheme, "http"): // A WebSocket needs HTTP/1.
		config.NextProtos = bothVersions
	}
	a.enter(handshaking)
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	if secured.ConnectionState().NegotiatedProtocol == "h2" {
		return secured, nil
	}
	return &mender{Conn: secured}, nil
}
