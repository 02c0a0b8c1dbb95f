// Package neighbourtest puts a developer's own database, role and virtual host on the servers
// that experiments use, and finds out whether they were touched.
package neighbourtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

// A Neighbour has a table and a queue under names that experiments use too.
type Neighbour struct {
	Database *servers.Database
	Role     string

	host   *servers.VirtualHost
	conn   *pgx.Conn
	broker *amqp.Connection
	before string
}

// MoveIn makes a neighbour on the shared servers. Its connections stay open, so that ending them
// counts as harm too.
func MoveIn(ctx context.Context) (*Neighbour, error) {
	n := &Neighbour{Role: "dev_" + strings.ToLower(rand.Text())}
	err := errors.Join(n.makeDatabase(ctx), n.makeHost(ctx))
	if err == nil {
		n.before, err = n.describe(ctx)
	}
	return n, err
}

func (n *Neighbour) makeDatabase(ctx context.Context) error {
	server, err := servers.SharedPostgres(ctx)
	if err != nil {
		return err
	}
	if n.Database, err = server.CreateDatabase(ctx); err != nil {
		return err
	}
	if n.conn, err = pgx.Connect(ctx, n.Database.URL); err != nil {
		return err
	}
	_, err = n.conn.Exec(ctx, "CREATE TABLE stock AS SELECT 777 n; CREATE ROLE "+n.Role)
	return err
}

func (n *Neighbour) makeHost(ctx context.Context) error {
	server, err := servers.SharedRabbitMQ(ctx)
	if err != nil {
		return err
	}
	if n.host, err = server.CreateVirtualHost(ctx); err != nil {
		return err
	}
	if n.broker, err = amqp.Dial(n.host.URL); err != nil {
		return err
	}
	ch, err := n.broker.Channel()
	if err != nil {
		return err
	}
	_, err = ch.QueueDeclare("work", true, false, false, false, nil)
	return errors.Join(err, ch.Tx(), ch.PublishWithContext(ctx, "", "work", false, false, amqp.Publishing{Body: []byte("mine")}), ch.TxCommit(), ch.Close())
}

// describe gives all that the neighbour has, as text.
func (n *Neighbour) describe(ctx context.Context) (text string, err error) {
	err = n.conn.QueryRow(ctx, `SELECT concat_ws(' ',
		(SELECT array_agg(s) FROM stock s),
		(SELECT array_agg((relname, relowner, relacl) ORDER BY relname) FROM pg_class WHERE relnamespace = 'public'::regnamespace),
		(SELECT (datdba, datallowconn, datconnlimit, datacl) FROM pg_database WHERE datname = current_database()),
		(SELECT array_agg(setconfig::text) FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase WHERE datname = current_database()),
		(SELECT r FROM pg_roles r WHERE rolname = $1))`, n.Role).Scan(&text)
	if err != nil {
		return "", err
	}
	ch, err := n.broker.Channel()
	if err != nil {
		return "", err
	}
	queue, err := ch.QueueDeclarePassive("work", true, false, false, false, nil)
	return fmt.Sprint(text, queue), errors.Join(err, ch.Close())
}

// MoveOut removes the neighbour, and fails if it is not as it was.
func (n *Neighbour) MoveOut(ctx context.Context) error {
	after, harm := n.describe(ctx)
	if harm == nil && after != n.before {
		harm = fmt.Errorf("the neighbour had %s, and now has %s", n.before, after)
	}
	_, err := n.conn.Exec(ctx, "DROP ROLE "+n.Role)
	return errors.Join(harm, err, n.conn.Close(ctx), n.broker.Close(), n.Database.Drop(ctx), n.host.Drop(ctx))
}
