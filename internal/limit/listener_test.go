package limit_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tocsin/tocsin/internal/limit"
)

func TestIdleConnectionsAreClosedToMakeRoomForARequest(t *testing.T) {
	t.Parallel()
	const most, idle = 4, 10
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	listener := limit.NewListener(server.Listener, most)
	server.Listener, server.Config.ConnState = listener, listener.Track
	server.Start()
	defer server.Close()

	var conns []net.Conn
	for range idle {
		c, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		conns = append(conns, c)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	response, err := server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	// This server has no timeout, so only the listener ends them: the oldest, until the rest fit.
	for _, c := range conns[:idle+1-most] {
		if _, err := io.ReadAll(c); err != nil {
			t.Error(err)
		}
	}
}
