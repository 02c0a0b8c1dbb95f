package servers

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
)

// The ports are below those that the kernel hands out by itself, any of which an
// outgoing connection could take before a server has started, or while it restarts.
const (
	firstPort, lastPort = 20000, 32767
	portAttempts        = 100
	// maxClaims bounds the descriptors. By then an older port's server listens, or is gone.
	maxClaims = 128
)

// claims are UDP sockets with the numbers of the latest ports. They leave TCP
// free, tell other processes to keep off, and end with this one.
var claims struct {
	sync.Mutex
	held []io.Closer
}

// FreePorts returns n different loopback ports for servers that are yet to start.
func FreePorts(n int) (ports []int, err error) {
	for failures := 0; len(ports) < n; {
		port := firstPort + rand.IntN(lastPort-firstPort+1) //nolint:gosec // It is no secret.
		if err := claim(port); err == nil {
			ports = append(ports, port)
		} else if failures++; failures == portAttempts {
			return nil, fmt.Errorf("no port from %d to %d is free: %w", firstPort, lastPort, err)
		}
	}
	return ports, nil
}

func claim(port int) error {
	loopback := net.IPv4(127, 0, 0, 1)
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: loopback, Port: port})
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback, Port: port})
	if err != nil {
		return errors.Join(err, socket.Close())
	}
	claims.Lock()
	defer claims.Unlock()
	claims.held = append(claims.held, socket)
	if len(claims.held) > maxClaims {
		err, claims.held = claims.held[0].Close(), claims.held[1:]
	}
	return errors.Join(err, listener.Close())
}
