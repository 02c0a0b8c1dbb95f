package probe

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/check/condition"
)

// maxReply bounds what is read from a tcp, tls, udp or ssh target.
const maxReply = 16 << 10

// exchangeStream checks a tcp:// or tls:// target. Connecting is enough, unless
// there is a body to send or a condition on the reply.
func exchangeStream(ctx context.Context, a *attempt) error {
	conn, err := a.dial(ctx, a.address)
	if err != nil {
		return err
	}
	silent := a.service.Body == "" && a.needs&condition.Body == 0
	if silent && a.target.Scheme == "tcp" {
		a.stopClock()
		_ = conn.Close()
		return nil
	}
	conn = closeWith(ctx, conn)
	defer conn.Close()
	if a.target.Scheme == "tls" {
		if silent {
			return a.handshakeOnly(ctx, conn, "")
		}
		secured, err := a.secure(ctx, conn, a.tlsFor(hostOf(a.address)))
		if err != nil {
			return err
		}
		defer secured.Close()
		conn = secured
	}
	if a.service.Body != "" {
		if _, err := io.WriteString(conn, a.service.Body); err != nil {
			return err
		}
	}
	return a.readReply(conn)
}

// readReply reads until the conditions on the body pass, since a stream does not
// say where a reply ends. If they never do, they judge all that came.
func (a *attempt) readReply(conn net.Conn) error {
	unmet := func(c *condition.Condition) bool {
		_, passed := c.Evaluate(&condition.Facts{Answered: true, Body: a.facts.Body})
		return c.Needs() == condition.Body && !passed
	}
	var reply strings.Builder
	piece := make([]byte, 1024)
	for reply.Len() <= maxReply {
		n, err := conn.Read(piece)
		if reply.Len() == 0 && n > 0 {
			a.enter(reading)
		}
		reply.Write(piece[:n])
		a.facts.Body = reply.String()
		switch {
		case reply.Len() == 0 && err != nil:
			return err
		case err != nil && !time.Now().Before(a.deadline()) && slices.ContainsFunc(a.conditions, unmet):
			a.enter(fmt.Sprintf("with the reply %q, which does not meet the conditions", a.tidy(a.facts.Body, maxValue)))
			return err
		case err != nil, !slices.ContainsFunc(a.conditions, unmet):
			return nil //nolint:nilerr // However the reply ended, the conditions judge it.
		}
	}
	a.facts.BodyMissing = fmt.Sprintf("the reply is larger than the limit of %d KiB", maxReply>>10)
	return nil
}

// exchangeUDP needs a reply: without one, an open port looks like a dead host.
func exchangeUDP(ctx context.Context, a *attempt) error {
	buffer := make([]byte, maxReply)
	return a.askDatagram(ctx, a.address, []byte(cmp.Or(a.service.Body, "\n")), nil, buffer, func(reply []byte) bool {
		a.facts.Body = string(reply)
		return true
	})
}

// askDatagram sends a question until accept takes a reply, three times at most,
// so that one lost packet is not an outage. The last time it sends lastResort, if there is one.
func (a *attempt) askDatagram(ctx context.Context, address string, question, lastResort, buffer []byte, accept func(reply []byte) bool) error {
	const tries = 3
	conn, err := a.dialerFor(address).direct(ctx, "udp", address)
	if err != nil {
		return err
	}
	conn = closeWith(ctx, conn)
	defer conn.Close()
	a.enter(waiting)
	for try := 1; ; try++ {
		if try == tries && lastResort != nil {
			question = lastResort
		}
		if _, err := conn.Write(question); err != nil {
			return err
		}
		err := conn.SetReadDeadline(time.Now().Add(time.Until(a.deadline()) / time.Duration(tries+1-try)))
		for err == nil {
			var n int
			n, err = conn.Read(buffer)
			if err == nil && accept(buffer[:n]) {
				a.reached(conn.RemoteAddr())
				return nil
			}
		}
		if timeout, ok := errors.AsType[net.Error](err); !ok || !timeout.Timeout() || try == tries {
			return err
		}
	}
}

// exchangeSSH reads the server's banner, which other lines may precede (RFC 4253).
func exchangeSSH(ctx context.Context, a *attempt) error {
	conn, err := a.connect(ctx, a.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "SSH-2.0-"+userAgent+"\r\n"); err != nil {
		return err
	}
	lines := bufio.NewReader(io.LimitReader(conn, maxReply))
	var first string
	for {
		line, err := lines.ReadString('\n')
		first = cmp.Or(first, strings.TrimSpace(line))
		switch {
		case err != nil && first != "":
			return fmt.Errorf("the target sent no SSH banner, but %.80q", first)
		case err != nil:
			return err
		case strings.HasPrefix(line, "SSH-"):
			a.facts.Body = line
			return nil
		}
	}
}
