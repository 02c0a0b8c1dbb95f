package gate

import (
	"context"
	"net"
	"testing"
)

func TestCutConnectionCarriesNoFurtherAnswer(t *testing.T) {
	t.Parallel()
	written := make(chan error)
	doors := NewDoors(func(_ context.Context, client net.Conn, conn *Conn, _ func()) {
		conn.Cut()
		_, err := client.Write([]byte("answer"))
		written <- err
	})
	defer doors.Close()
	address, err := doors.Open("a")
	if err != nil {
		t.Fatal(err)
	}
	client, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if <-written == nil {
		t.Error("the answer was written")
	}
}
