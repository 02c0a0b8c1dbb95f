package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres/snapshot"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A view answers a check over one connection.
type view struct {
	*database
	conn            *pgx.Conn
	restorePolicies func(context.Context) error
	endSurvey       func() gate.Footprint // nil without one
}

func (d *database) Look(ctx context.Context, survey bool) (backend.View, error) {
	v := &view{database: d, conn: d.observer}
	d.Observe(true)
	if survey {
		// Only the proxy can tell what a query reads.
		v.endSurvey = d.Survey()
		url, err := d.URL(gate.Hook)
		if err == nil {
			v.conn, err = pgx.Connect(ctx, url)
		}
		if err != nil {
			v.endSurvey()
			d.Observe(false)
			return nil, err
		}
	}
	v.restorePolicies = snapshot.LiftPolicies(ctx, d.observer)
	return v, nil
}

func (v *view) Dump(ctx context.Context) ([]backend.Table, error) { return snapshot.Dump(ctx, v.conn) }

func (v *view) Close(ctx context.Context) (read gate.Footprint, err error) {
	defer v.Observe(false)
	if !v.conn.IsClosed() && v.conn.PgConn().TxStatus() != 'I' {
		err = errors.New("it left a transaction open")
	}
	if v.endSurvey != nil {
		err = errors.Join(err, v.conn.Close(ctx))
		read = v.endSurvey()
	}
	return read, errors.Join(err, v.restorePolicies(ctx))
}

// Rows runs a check's query, and returns its rows as PostgreSQL prints them; a null is "NULL".
func Rows(ctx context.Context, o *experiment.Observer, query string, args ...any) (all [][]string, err error) {
	err = experiment.Ask(ctx, o, Name, func(ctx context.Context, v *view) error {
		// This mode caches nothing that an actor's DDL could make stale, and asks for text.
		rows, _ := v.conn.Query(ctx, v.fence.Vet(ctx, query), append([]any{pgx.QueryExecModeExec}, args...)...) // CollectRows returns the error
		all, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]string, error) { return snapshot.Texts(row.RawValues()), nil })
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", query, err)
	}
	return all, nil
}

func (d *database) Glance(ctx context.Context) (tables []backend.Table, err error) {
	err = pgx.BeginFunc(ctx, d.observer, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL lock_timeout = '20ms'"); err != nil {
			return err
		}
		tables, err = snapshot.Dump(ctx, tx.Conn())
		return err
	})
	return tables, err
}
