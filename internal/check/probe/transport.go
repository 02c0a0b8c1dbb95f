package probe

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
)

// maxHeaderBytes bounds the headers of a response, and whatever a server says
// before its protocol gets to the point.
const maxHeaderBytes = 256 << 10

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
		transport = a.newTransport(request.URL.Scheme, hostOf(address))
		transport.DisableKeepAlives = true
		// A Transport lets a dial outlive its request, unless it is told to stop.
		defer transport.CloseIdleConnections()
	}
	a.enter(connecting)
	return transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		TLSHandshakeStart: func() { a.reached(nil); a.enter(handshaking) },
		GotConn:           func(got httptrace.GotConnInfo) { a.reached(got.Conn.RemoteAddr()) },
	})))
}

// newTransport returns a Transport for one origin.
func (p *Probe) newTransport(scheme, host string) *http.Transport {
	transport := &http.Transport{
		DialContext:            func(ctx context.Context, _, address string) (net.Conn, error) { return p.dialer.stream(ctx, address) },
		TLSClientConfig:        p.tlsFor(host),
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHeaderBytes,
		Protocols:              new(http.Protocols),
	}
	grpc := strings.HasPrefix(p.target.Scheme, "grpc")
	transport.Protocols.SetHTTP1(!grpc)
	transport.Protocols.SetHTTP2(true)
	transport.Protocols.SetUnencryptedHTTP2(grpc)
	if scheme == "http" && strings.HasPrefix(p.target.Scheme, "http") && p.dialer.forwardsHTTP() {
		// toProxy has done the handshake with an https:// proxy, so this one is told of none.
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: p.dialer.proxy.Host, User: p.dialer.proxy.User})
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return p.dialer.toProxy(ctx) }
	}
	return transport
}

// roundTripDirectly is the commonest check: no proxy and no request body. Unless the
// server chooses HTTP/2, it does without the goroutines that a Transport starts.
func (a *attempt) roundTripDirectly(request *http.Request, address string) (*http.Response, error) {
	conn, err := a.connect(request.Context(), address)
	if err != nil {
		return nil, err
	}
	request.Close = true
	if request.URL.Scheme == "https" {
		config := a.tlsFor(hostOf(address))
		config.NextProtos = []string{"h2", "http/1.1"}
		secured, err := a.secure(request.Context(), conn, config)
		if err != nil {
			_ = conn.Close()
			return nil, err
		}
		if secured.ConnectionState().NegotiatedProtocol == "h2" {
			return a.roundTripHTTP2(request, secured, config)
		}
		conn = secured
	}
	response, err := converse(conn, request)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	// The response's own Close would read the body to its end, which may never come.
	response.Body = struct {
		io.Reader
		io.Closer
	}{response.Body, conn}
	return response, nil
}

// roundTripHTTP2 hands a connection to a Transport, which dials again only if the
// server turns the request away unread.
func (a *attempt) roundTripHTTP2(request *http.Request, first *tls.Conn, config *tls.Config) (*http.Response, error) {
	var taken atomic.Bool
	transport := a.newTransport("https", request.URL.Hostname())
	defer transport.CloseIdleConnections()
	transport.DisableKeepAlives = true
	transport.DialTLSContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		if !taken.Swap(true) {
			return first, nil
		}
		conn, err := a.dialer.stream(ctx, address)
		if err != nil {
			return nil, err
		}
		return tls.Client(conn, config), nil
	}
	return transport.RoundTrip(request)
}

func converse(conn net.Conn, request *http.Request) (*http.Response, error) {
	const usualRequest, usualHeaders = 512, 4096
	writer := bufio.NewWriterSize(conn, usualRequest)
	if err := request.Write(writer); err != nil {
		return nil, err
	}
	if err := writer.Flush(); err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: conn, N: maxHeaderBytes}
	// A trailer, and the line that starts a chunk, must fit in this buffer.
	reader := bufio.NewReaderSize(limited, usualHeaders)
	for {
		response, err := http.ReadResponse(reader, request)
		switch {
		case err != nil && limited.N == 0:
			return nil, fmt.Errorf("the response's headers are larger than the limit of %d KiB", maxHeaderBytes>>10)
		case err != nil:
			return nil, err
		case response.StatusCode/100 != 1 || response.StatusCode == http.StatusSwitchingProtocols:
			limited.N = math.MaxInt64
			return response, nil
		}
	}
}
