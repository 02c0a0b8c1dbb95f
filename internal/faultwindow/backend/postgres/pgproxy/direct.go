package pgproxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// vet returns a client's message as the fence lets it go to the server.
func (p *Proxy) vet(m message) message {
	var bind pgproto3.Bind
	if m.kind() == 'B' && bind.Decode(m.body()) == nil && slices.ContainsFunc(bind.Parameters, func(value []byte) bool { return !p.options.Fence.AllowsArgument(value) }) {
		return newMessage('B', []byte("\x00refused by faultwindow\x00\x00\x00\x00\x00\x00\x00")) // there is no such statement
	}
	if m.kind() != 'Q' && m.kind() != 'P' {
		return m
	}
	var name []byte
	text := m.body()
	if m.kind() == 'P' {
		n := bytes.IndexByte(text, 0) + 1
		name, text = text[:n], text[n:]
	}
	end := bytes.IndexByte(text, 0)
	if end < 0 {
		return m // the server refuses it
	}
	sql := string(text[:end])
	vetted := p.options.Fence.Vet(p.life, sql)
	if vetted == sql {
		return m
	}
	return newMessage(m.kind(), slices.Concat(name, []byte(vetted), text[end:]))
}

// Observe says whether the hook that connects now is a check. As the server's own user, that sees
// every row or gets an error.
func (p *Proxy) Observe(on bool) { p.observing.Store(on) }

// serveDirect connects the set-up, a hook or a check to a backend of its own. Nothing is held or
// recorded, and the server's settings are left as they are.
func (p *Proxy) serveDirect(ctx context.Context, client net.Conn, r *bufio.Reader, l *login, hangUp func()) {
	server, err := p.hijack(ctx, l)
	if err != nil {
		_ = send(client, refusalFor(err)) // the connection ends either way
		return
	}
	defer server.Conn.Close()
	defer context.AfterFunc(ctx, func() { _ = server.Conn.Close() })() // ends the reads below
	secret := newSecret()
	p.mu.Lock()
	p.direct[server.PID] = secret
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.direct, server.PID)
	}()
	if send(client, welcome(server.ParameterStatuses, server.PID, secret)...) != nil {
		return
	}
	var requests sync.WaitGroup
	requests.Go(func() {
		defer hangUp()
		relay(server.Conn, r, p.vet)
		// The backend closes its socket once it has done all that it was sent, and its locks are gone.
		_ = send(server.Conn, &pgproto3.Terminate{}) // it may have left already
		_ = server.Conn.SetReadDeadline(time.Now().Add(patience))
	})
	relay(client, bufio.NewReader(server.Conn), func(m message) message {
		if m.kind() == 'Z' && bytes.Equal(m.body(), []byte("I")) {
			_ = p.options.Fence.Roles().Claim(ctx) // Release tries again, and reports the error
		}
		return m
	})
	_ = client.Close() // ends the other direction
	requests.Wait()
}

func (p *Proxy) hijack(ctx context.Context, l *login) (*pgconn.HijackedConn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var settings map[string]string
	if p.observing.Load() && l.user == p.config.User {
		settings = map[string]string{"row_security": "off"}
	}
	conn, err := p.connect(ctx, l, settings)
	if err != nil {
		return nil, err
	}
	if err := conn.SyncConn(ctx); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn.Hijack()
}

// relay passes messages on until their sender has left. It reads on after their receiver has.
func relay(to net.Conn, from *bufio.Reader, pass func(message) message) {
	w := bufio.NewWriter(to)
	defer w.Flush()
	for {
		m, err := readMessage(from, maxMessage)
		if err != nil {
			return
		}
		_, _ = w.Write(pass(m)) // an error stays with w
		if from.Buffered() == 0 {
			_ = w.Flush()
		}
	}
}
