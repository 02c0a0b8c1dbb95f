package probe

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

const usualRequest, usualHead = 512, 4096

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
		config.NextProtos = bothVersions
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
	a.buffers = spareBuffers.Get().(*buffers)
	response, err := a.buffers.converse(conn, request)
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
	transport := a.newTransport("https")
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

// buffers are most of the memory that a plain check needs, so checks pass them on.
type buffers struct {
	mender
	writer *bufio.Writer
	// A trailer, and the line that starts a chunk, must fit in reader.
	reader *bufio.Reader
}

var spareBuffers = sync.Pool{New: func() any {
	return &buffers{writer: bufio.NewWriterSize(nil, usualRequest), reader: bufio.NewReaderSize(nil, usualHead)}
}}

func (b *buffers) converse(conn net.Conn, request *http.Request) (*http.Response, error) {
	b.Conn, b.unread = conn, nil
	b.upgraded.Store(false)
	b.writer.Reset(&b.mender)
	b.reader.Reset(&b.mender)
	if err := request.Write(b.writer); err != nil {
		return nil, err
	}
	if err := b.writer.Flush(); err != nil {
		return nil, err
	}
	return http.ReadResponse(b.reader, request)
}

// giveBack is for when nobody will read the response's body any more.
func (b *buffers) giveBack() {
	if b != nil && cap(b.raw) <= 4*usualHead {
		b.Conn = nil
		spareBuffers.Put(b)
	}
}
