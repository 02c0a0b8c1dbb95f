package gate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Doors are a proxy's loopback listeners, one for each source, and the connections that came in
// through them.
type Doors struct {
	serve func(ctx context.Context, client net.Conn, conn *Conn, hangUp func())

	mu      sync.Mutex
	doors   map[string]*door
	visits  map[*Conn]chan struct{} // closed when serve has returned
	running sync.WaitGroup
}

type door struct {
	listener        net.Listener
	open            bool
	working, pulses atomic.Int64
}

// NewDoors returns Doors that call serve for each connection. Its ctx ends when the connection is
// cut, and it calls hangUp when the client has left.
func NewDoors(serve func(ctx context.Context, client net.Conn, conn *Conn, hangUp func())) *Doors {
	return &Doors{serve: serve, doors: map[string]*door{}, visits: map[*Conn]chan struct{}{}}
}

// Open admits the connections of a source, and returns the address for it to dial.
func (d *Doors) Open(source string) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.doors[source] == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", fmt.Errorf("opening a proxy port: %w", err)
		}
		d.doors[source] = &door{listener: listener}
		d.running.Go(func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return // an actor that cannot connect reports it
				}
				d.admit(source, client)
			}
		})
	}
	d.doors[source].open = true
	return d.doors[source].listener.Addr().String(), nil
}

func (d *Doors) admit(source string, client net.Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.doors[source].open {
		_ = client.Close() // nothing was written
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	// Writing ends first, or an answer that was being held could still reach the client.
	cut := func() {
		_ = client.SetWriteDeadline(time.Unix(1, 0)) // it fails if the connection has ended already
		cancel()
	}
	gone, hangUp := context.WithCancel(ctx)
	conn, done := &Conn{Source: source, Gone: gone.Done(), Cut: cut, door: d.doors[source]}, make(chan struct{})
	d.visits[conn] = done
	context.AfterFunc(ctx, func() { _ = client.Close() }) // the client learns of it either way
	d.running.Go(func() {
		d.serve(ctx, client, conn, hangUp)
		cut()
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.visits, conn)
		close(done)
	})
}

// Shut cuts the connections of a source and refuses new ones, until the next Open.
func (d *Doors) Shut(source string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if door := d.doors[source]; door != nil {
		door.open = false
	}
	for conn := range d.visits {
		if conn.Source == source {
			conn.Cut()
		}
	}
}

// HadTraffic reports whether a source has had traffic other than steps since the last call.
func (d *Doors) HadTraffic(source string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	door := d.doors[source]
	return door != nil && (door.working.Load() > 0 || door.pulses.Swap(0) > 0)
}

// Drain waits until the server has let go of every connection for which ending is true.
func (d *Doors) Drain(ctx context.Context, ending func(*Conn) bool) error {
	d.mu.Lock()
	var pending []chan struct{}
	for conn, done := range d.visits {
		if ending(conn) {
			pending = append(pending, done)
		}
	}
	d.mu.Unlock()
	for _, done := range pending {
		select {
		case <-done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Close shuts every door and waits for the connections to end.
func (d *Doors) Close() error {
	d.mu.Lock()
	var errs []error
	for _, door := range d.doors {
		door.open = false
		errs = append(errs, door.listener.Close())
	}
	for conn := range d.visits {
		conn.Cut()
	}
	d.mu.Unlock()
	d.running.Wait()
	return errors.Join(errs...)
}
