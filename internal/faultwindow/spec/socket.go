package spec

import (
	"context"
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sys/unix"
)

// socket asks the kernel whether bytes have arrived. A read deadline would not
// do: on a busy machine it can pass before the read is tried, and a notice that
// had arrived would be printed out of order.
type socket struct {
	net.Conn
	raw syscall.RawConn
	// patience is how long a read waits, once it is set.
	patience *time.Duration
}

func (s *socket) Read(p []byte) (int, error) {
	if s.patience == nil {
		return s.Conn.Read(p)
	}
	ready, pollErr := 0, error(unix.EINTR)
	err := s.raw.Control(func(fd uintptr) {
		for errors.Is(pollErr, unix.EINTR) {
			ready, pollErr = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(s.patience.Milliseconds()))
		}
	})
	switch {
	case err != nil:
		return 0, err
	case pollErr != nil:
		return 0, pollErr
	case ready == 0:
		return 0, os.ErrDeadlineExceeded
	}
	return s.Conn.Read(p)
}

// connect logs in, names the session, and takes over the connection.
func connect(ctx context.Context, config *pgconn.Config, name string) (*client, error) {
	c := &client{name: name}
	config = config.Copy()
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c.socket = &socket{Conn: conn}
		c.socket.raw, err = conn.(syscall.Conn).SyscallConn()
		if err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return c.socket, nil
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	const rename = "SELECT set_config('application_name', format('%s/%s', current_setting('application_name'), $1::text), false)"
	if err := errors.Join(conn.ExecParams(ctx, rename, [][]byte{[]byte(name)}, nil, nil, nil).Read().Err, conn.SyncConn(ctx)); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	taken, err := conn.Hijack()
	if err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	c.conn, c.pid = taken.Conn, taken.PID
	return c, nil
}
