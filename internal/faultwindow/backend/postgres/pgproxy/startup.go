package pgproxy

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

const (
	maxStartup = 10_000 // PostgreSQL's own limit

	cancelCode = 80877102
	tlsCode    = 80877103
	gssCode    = 80877104
)

func (p *Proxy) serve(ctx context.Context, client net.Conn, conn *gate.Conn, hangUp func()) {
	watched := gate.Watch(client)
	r := bufio.NewReader(watched)
	l, err := p.greet(client, r)
	if err != nil || l == nil {
		return // a client that cannot log in reports that itself
	}
	if conn.Source == gate.Hook && !p.isSurveying() {
		p.serveDirect(ctx, client, r, l, hangUp)
		return
	}
	done := conn.Work()
	b, err := p.acquire(ctx, l)
	done()
	if err != nil {
		if ctx.Err() == nil && l.password == "" {
			p.gate.Fail(fmt.Errorf("PostgreSQL refused an actor's connection: %w", err))
		}
		_ = send(client, refusalFor(err)) // the connection ends either way
		return
	}
	s := newSession(p, conn, watched, b, l.parameters)
	s.spoiled = l.user != p.config.User // DISCARD ALL would end SET SESSION AUTHORIZATION
	if !p.privileged(l) {
		s.ownNotices.Store(true)
	}
	b.client.Store(s)
	p.mu.Lock()
	p.sessions[b.pid] = s
	p.mu.Unlock()
	defer p.release(s)

	if send(client, welcome(b.statuses, b.pid, s.secret)...) == nil {
		s.run(ctx, r, hangUp)
	}
}

func welcome(statuses map[string]string, pid uint32, secret []byte) []pgproto3.Message {
	messages := []pgproto3.Message{&pgproto3.AuthenticationOk{}}
	for name, value := range statuses {
		messages = append(messages, &pgproto3.ParameterStatus{Name: name, Value: value})
	}
	return append(messages, &pgproto3.BackendKeyData{ProcessID: pid, SecretKey: secret}, &pgproto3.ReadyForQuery{TxStatus: 'I'})
}

func refusalFor(err error) *pgproto3.ErrorResponse {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return &pgproto3.ErrorResponse{Severity: "FATAL", Code: pgErr.Code, Message: pgErr.Message}
	}
	return &pgproto3.ErrorResponse{Severity: "FATAL", Code: "08006", Message: err.Error()}
}

// greet logs a client in. It returns nil after a cancel request.
func (p *Proxy) greet(client net.Conn, r *bufio.Reader) (*login, error) {
	for {
		var size uint32
		if err := binary.Read(r, binary.BigEndian, &size); err != nil {
			return nil, err
		}
		if size < 8 || size > maxStartup {
			return nil, errors.New("not a PostgreSQL start-up packet")
		}
		packet := make([]byte, size-4)
		if _, err := io.ReadFull(r, packet); err != nil {
			return nil, err
		}
		switch binary.BigEndian.Uint32(packet) {
		case tlsCode, gssCode:
			if _, err := client.Write([]byte{'N'}); err != nil {
				return nil, err
			}
		case cancelCode:
			return nil, p.cancel(packet)
		default:
			return p.logIn(client, r, packet)
		}
	}
}

func (p *Proxy) logIn(client net.Conn, r *bufio.Reader, packet []byte) (*login, error) {
	var startup pgproto3.StartupMessage
	if err := startup.Decode(packet); err != nil {
		return nil, err
	}
	l := &login{user: startup.Parameters["user"], parameters: map[string]string{}}
	var extensions []string
	for name, value := range startup.Parameters {
		if strings.HasPrefix(name, "_pq_.") {
			extensions = append(extensions, name)
		} else if name != "user" && name != "database" {
			l.parameters[name] = value
		}
	}
	var challenge []pgproto3.Message
	if startup.ProtocolVersion != pgproto3.ProtocolVersion30 || len(extensions) > 0 {
		challenge = append(challenge, &pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
	if err := send(client, append(challenge, &pgproto3.AuthenticationCleartextPassword{})...); err != nil {
		return nil, err
	}
	answer, err := readMessage(r, maxStartup)
	if err != nil {
		return nil, err
	}
	password := strings.TrimSuffix(string(answer.body()), "\x00")
	switch {
	case subtle.ConstantTimeCompare([]byte(password), []byte(p.password)) == 1:
	case password != "" && l.user != p.config.User:
		l.password = password // for the server to judge
	case password == "" || subtle.ConstantTimeCompare([]byte(password), []byte(p.config.Password)) != 1:
		return nil, send(client, &pgproto3.ErrorResponse{
			Severity: "FATAL", Code: "28P01", Message: "wrong password: use the one in the URL that faultwindow gave this actor",
		})
	}
	return l, nil
}

func (p *Proxy) cancel(packet []byte) error {
	var request pgproto3.CancelRequest
	if err := request.Decode(packet); err != nil {
		return err
	}
	// The lock keeps the backend from passing to another client before the signal is sent.
	p.mu.Lock()
	defer p.mu.Unlock()
	secret := p.direct[request.ProcessID]
	if s := p.sessions[request.ProcessID]; s != nil && s.executing.Load() {
		secret = s.secret
	} else if s != nil && subtle.ConstantTimeCompare(s.secret, request.SecretKey) == 1 {
		s.abandoned.Store(true)
	}
	if secret == nil || subtle.ConstantTimeCompare(secret, request.SecretKey) != 1 {
		return nil
	}
	return p.signal("pg_cancel_backend", request.ProcessID)
}

func newSecret() []byte {
	secret := make([]byte, 4)
	rand.Read(secret)
	return secret
}
