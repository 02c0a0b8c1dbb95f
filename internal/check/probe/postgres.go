package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

func compilePostgres(p *Probe) (exchange, error) {
	for name, values := range p.target.Query() {
		switch {
		case name == "sslmode" && !slices.Contains([]string{"disable", "prefer", "require", "verify-full"}, values[0]):
			return nil, errors.New("sslmode is disable, prefer, require or verify-full")
		case !slices.Contains([]string{"sslmode", "application_name", "search_path", "options"}, name):
			return nil, fmt.Errorf("%.40q is not supported in the URL, only sslmode, application_name, search_path and options: certificates go under tls, and the time limit is timeout", name)
		}
	}
	if p.target.User.Username() == "" {
		return nil, errors.New("the URL has no user: write postgres://user:password@host/database")
	}
	return exchangePostgres, nil
}

// exchangePostgres logs in and runs the service's body as a query. The body that
// conditions see is the first column of the first row.
func exchangePostgres(ctx context.Context, a *attempt) error {
	plain, err := a.connect(ctx, a.address)
	if err != nil {
		return err
	}
	defer plain.Close()
	socket, err := a.negotiatePostgres(ctx, plain)
	if err != nil {
		return err
	}
	config, err := a.postgresConfig(socket)
	if err != nil {
		return err
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return postgresError(err)
	}
	defer part(plain, func() {
		a.stopClock()
		_ = conn.Close(ctx)
	})
	rows := conn.ExecParams(ctx, cmp.Or(a.service.Body, "SELECT 1"), nil, nil, nil, nil)
	switch {
	case !rows.NextRow() || len(rows.Values()) == 0:
		a.facts.NoBody = "no row"
	case rows.Values()[0] == nil:
		a.facts.NoBody = "NULL"
	default:
		a.facts.Body = string(rows.Values()[0])
	}
	_, err = rows.Close()
	return postgresError(err)
}

// negotiatePostgres starts TLS as sslmode asks. Leaving that to pgconn would hide
// the certificate, and connect twice to a server without TLS.
func (a *attempt) negotiatePostgres(ctx context.Context, conn net.Conn) (net.Conn, error) {
	mode := a.target.Query().Get("sslmode")
	if mode == "disable" {
		return conn, nil
	}
	request, err := new(pgproto3.SSLRequest).Encode(nil)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	var answer [1]byte
	if _, err := io.ReadFull(conn, answer[:]); err != nil {
		return nil, err
	}
	config := a.tlsFor(hostOf(a.address))
	verifies := mode == "verify-full" || a.verifier.roots != nil
	switch {
	case answer[0] == 'S':
		if !verifies {
			config.VerifyConnection = nil
		}
		return a.secure(ctx, conn, config)
	case answer[0] != 'N':
		return nil, errors.New("the target does not speak PostgreSQL's protocol")
	case verifies || mode == "require":
		return nil, errors.New("the server does not offer TLS")
	default:
		return conn, nil
	}
}

// postgresConfig owes nothing to this machine. pgconn fills a Config from the PG*
// variables, ~/.pgpass and the files that they name, which hold tocsin's own
// credentials, so every field is replaced.
func (a *attempt) postgresConfig(socket net.Conn) (*pgconn.Config, error) {
	parsed, err := pgconn.ParseConfig("host=target user=nobody password=none passfile='' sslmode=disable sslrootcert='' sslcert='' sslkey='' sslcertmode=allow sslnegotiation=postgres " +
		"target_session_attrs=any channel_binding=prefer require_auth='' min_protocol_version=3.0 max_protocol_version=3.0 connect_timeout=0 port=5432")
	if err != nil {
		return nil, localError("the PG* variables of tocsin's environment are invalid")
	}
	parsed.User, parsed.Database = a.target.User.Username(), strings.TrimPrefix(a.target.Path, "/")
	parsed.Password, _ = a.target.User.Password()
	parsed.RuntimeParams = map[string]string{"application_name": userAgent, "client_encoding": "UTF8"}
	for name, values := range a.target.Query() {
		if name != "sslmode" {
			parsed.RuntimeParams[name] = values[0]
		}
	}
	parsed.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	parsed.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		frontend := pgproto3.NewFrontend(r, w)
		frontend.SetMaxBodyLen(maxBody)
		return frontend
	}
	// A second connection is pgconn cancelling a query that timed out.
	first := make(chan net.Conn, 1)
	first <- socket
	parsed.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		select {
		case conn := <-first:
			return conn, nil
		default:
			return a.dialer.stream(ctx, a.address)
		}
	}
	return parsed, nil
}

func postgresError(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fmt.Errorf("PostgreSQL: %s (SQLSTATE %s)", refusal.Message, refusal.Code)
	}
	if _, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return fmt.Errorf("the target sent a message larger than the limit of %d MiB, or is not PostgreSQL", maxBody>>20)
	}
	if connecting, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return connecting.Unwrap()
	}
	return err
}
