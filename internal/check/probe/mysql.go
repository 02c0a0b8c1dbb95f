package probe

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

var errNotMySQL = errors.New("the target does not speak MySQL's protocol")

func compileMySQL(p *Probe) (exchange, error) {
	for name, values := range p.target.Query() {
		switch {
		case name != "ssl-mode":
			return nil, fmt.Errorf("%.40q is not supported in the URL, only ssl-mode: certificates go under tls, and the time limit is timeout", name)
		case !slices.Contains([]string{"DISABLED", "PREFERRED", "REQUIRED", "VERIFY_IDENTITY"}, strings.ToUpper(values[0])):
			return nil, errors.New("ssl-mode is DISABLED, PREFERRED, REQUIRED or VERIFY_IDENTITY")
		}
	}
	if p.target.User.Username() == "" {
		return nil, errors.New("the URL has no user: write mysql://user:password@host/database")
	}
	return exchangeMySQL, nil
}

// exchangeMySQL logs in and runs the service's body as a statement. The body that
// conditions see is the first column of the first row.
func exchangeMySQL(ctx context.Context, a *attempt) (err error) {
	defer func() {
		if recover() != nil { // The driver trusts the lengths inside a row.
			err = errNotMySQL
		}
	}()
	socket, err := a.connect(ctx, a.address)
	if err != nil {
		return err
	}
	defer socket.Close()
	wire := &mysqlWire{Conn: socket, stream: socket, allowance: &a.allowance}
	connector, err := a.mysqlConnector(ctx, wire)
	if err != nil {
		return err
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return wire.explain(err)
	}
	defer part(socket, func() {
		a.stopClock()
		_ = conn.Close()
	})
	rows, err := conn.(driver.QueryerContext).QueryContext(ctx, cmp.Or(a.service.Body, "SELECT 1"), nil)
	if err != nil {
		return wire.explain(err)
	}
	err = a.readFirstValue(rows)
	return wire.explain(cmp.Or(err, rows.Close()))
}

func (a *attempt) readFirstValue(rows driver.Rows) error {
	row := make([]driver.Value, len(rows.Columns()))
	err := rows.Next(row)
	switch {
	case errors.Is(err, io.EOF), err == nil && len(row) == 0:
		a.facts.NoBody = "no row"
		return nil
	case err != nil:
		return err
	}
	switch value := row[0].(type) {
	case nil:
		a.facts.NoBody = "NULL"
	case []byte:
		a.facts.Body = string(value)
	default:
		a.facts.Body = fmt.Sprint(value)
	}
	return nil
}

// mysqlConnector reads the server's greeting, and arranges for TLS as ssl-mode asks.
func (a *attempt) mysqlConnector(ctx context.Context, wire *mysqlWire) (driver.Connector, error) {
	offersTLS, err := wire.readGreeting()
	if err != nil {
		return nil, err
	}
	config := mysql.NewConfig()
	config.User, config.DBName = a.target.User.Username(), strings.TrimPrefix(a.target.Path, "/")
	config.Passwd, _ = a.target.User.Password()
	config.Net, config.Addr, config.Logger = "tcp", a.address, new(mysql.NopLogger)
	config.DialFunc = func(context.Context, string, string) (net.Conn, error) { return wire, nil }

	mode := strings.ToUpper(a.target.Query().Get("ssl-mode"))
	verifies := mode == "VERIFY_IDENTITY" || a.verifier.roots != nil
	switch {
	case mode == "DISABLED", wire.refused():
	case offersTLS:
		settings := a.tlsFor(hostOf(a.address))
		if !verifies {
			settings.VerifyConnection = nil
		}
		wire.secure = func(plain net.Conn) (net.Conn, error) { return a.secure(ctx, plain, settings) }
		config.Net = "unix" // So the driver logs in as on any private connection.
	case verifies || mode == "REQUIRED":
		return nil, errors.New("the server does not offer TLS")
	}
	return mysql.NewConnector(config)
}
