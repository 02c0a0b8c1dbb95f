package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// A server's clock cannot be moved for one database. Moving back every time that is stored there has
// the same effect on each comparison with now, be it the server's or an actor's. Times that are far
// from now, such as birthdays, did not come from a clock, and stay.

// listMoves returns each table that has timestamps, with the UPDATE that moves them back by $1.
const listMoves = `
	WITH RECURSIVE times (type, base) AS (
		SELECT t::oid, t FROM unnest('{timestamp,timestamptz,tsrange,tstzrange}'::regtype[]) t
		UNION ALL SELECT oid, base FROM pg_type JOIN times ON typbasetype = type)
	SELECT c.oid::regclass::text,
	       format('UPDATE ONLY %s SET %s WHERE %s', c.oid::regclass,
	              string_agg(format('%1$I = CASE WHEN %2$s THEN %3$s ELSE %1$I END', attname, near, moved), ', '), string_agg(near, ' OR ')),
	       EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal AND tgtype & 16 > 0
	               AND tgenabled <> 'D' AND (tgenabled <> 'O' OR current_setting('session_replication_role') <> 'replica'))
	FROM pg_class c JOIN pg_attribute ON attrelid = c.oid JOIN times ON type = atttypid,
	     format(CASE WHEN base::text LIKE '%range' THEN '(lower(%1$I) %2$s OR upper(%1$I) %2$s)' ELSE '%I %s' END,
	            attname, 'BETWEEN now() - $2::interval AND now() + $2::interval') near,
	     format(CASE WHEN base::text LIKE '%range' THEN $$%2$s(lower(%1$I) - $1::interval, upper(%1$I) - $1::interval,
	                 translate(concat(lower_inc(%1$I)::int, upper_inc(%1$I)::int + 2), '0123', '([)]'))$$
	            ELSE '%I - $1::interval' END, attname, base) moved
	WHERE c.oid >= 16384 AND relkind = 'r' AND relpersistence <> 't' AND attgenerated = '' AND NOT attisdropped
	GROUP BY c.oid ORDER BY 1`

// nearNow is how far from the present a time may be that a skip moves.
func nearNow(skip time.Duration) time.Duration { return 24*time.Hour + 10*skip }

func (d *database) forgetCopies() {
	if d.skips {
		d.ForgetCopies()
	}
}

func (d *database) SkipTime(ctx context.Context, by time.Duration) error {
	d.MoveCopies(by, nearNow(by))
	return pgx.BeginFunc(ctx, d.observer, func(tx pgx.Tx) error { return d.moveTimestamps(ctx, tx, by) })
}

func (d *database) moveTimestamps(ctx context.Context, tx pgx.Tx, by time.Duration) error {
	settings := "SET LOCAL lock_timeout = '1s'"
	if tx.Conn().PgConn().ParameterStatus("is_superuser") == "on" {
		settings += "; SET LOCAL session_replication_role = replica" // no triggers
	}
	if _, err := tx.Exec(ctx, settings); err != nil {
		return err
	}
	type move struct {
		Table, Update string
		Triggers      bool
	}
	rows, _ := tx.Query(ctx, listMoves, pgx.QueryExecModeExec) // CollectRows returns the error
	moves, err := pgx.CollectRows(rows, pgx.RowToStructByPos[move])
	for _, m := range moves {
		refusal := errors.New("its triggers would fire")
		if !m.Triggers {
			refusal = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
				_, err := tx.Exec(ctx, m.Update, pgx.QueryExecModeExec, by, nearNow(by))
				return err
			})
		}
		if refusal != nil {
			d.note("the times in %s could not be moved: %v", m.Table, refusal)
		}
	}
	return err
}
