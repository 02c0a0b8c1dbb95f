package gate

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

// A WatchedConn can tell whether its reader has dealt with everything that the client has sent.
type WatchedConn struct {
	*net.TCPConn
	waiting atomic.Bool // the reader wants more, and has taken nothing since
}

// Watch wraps a connection that came through a door.
func Watch(client net.Conn) *WatchedConn { return &WatchedConn{TCPConn: client.(*net.TCPConn)} }

func (c *WatchedConn) Read(p []byte) (int, error) {
	raw, err := c.SyscallConn()
	if err != nil {
		return 0, err
	}
	c.waiting.Store(true)
	err = raw.Read(readable)
	c.waiting.Store(false)
	if err != nil {
		return 0, err
	}
	return c.TCPConn.Read(p)
}

// readable does not block, as Go's sockets never do.
func readable(fd uintptr) bool {
	_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
	return !errors.Is(err, syscall.EAGAIN)
}

// Drained looks at the socket first: bytes that have left it were taken after waiting went false.
func (c *WatchedConn) Drained() bool {
	unread := true
	raw, err := c.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) { unread = readable(fd) }) == nil && !unread && c.waiting.Load()
}

// Pause sleeps, unless ctx ends first.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
