package lane

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// A server's clock cannot be moved for one database. Moving back every time that is stored there has
// the same effect on each comparison with now, be it the server's or an actor's. Times that are far
// from now, such as birthdays, did not come from a clock, and stay.

// listMoves returns each table that has timestamps, with the UPDATE that moves them back by $1.
const listMoves = `
	SELECT c.oid::regclass::text,
	       format('UPDATE ONLY %s SET %s WHERE %s', c.oid::regclass,
	              string_agg(format('%1$I = CASE WHEN %2$s THEN %1$I - $1::interval ELSE %1$I END', attname, near), ', '), string_agg(near, ' OR ')),
	       EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal AND tgtype & 16 > 0
	               AND tgenabled <> 'D' AND (tgenabled <> 'O' OR current_setting('session_replication_role') <> 'replica'))
	FROM pg_class c JOIN pg_attribute ON attrelid = c.oid,
	     format('%I BETWEEN now() - $2::interval AND now() + $2::interval', attname) near
	WHERE c.oid >= 16384 AND relkind = 'r' AND relpersistence <> 't' AND attgenerated = '' AND NOT attisdropped
	      AND atttypid IN ('timestamp'::regtype, 'timestamptz'::regtype)
	GROUP BY c.oid ORDER BY 1`

// SkipTime makes the database and the queues look as if so much time had passed.
func (l *Lane) SkipTime(ctx context.Context, d time.Duration) error {
	l.note("skipping %s moves timestamp columns and the TTLs of queues; it cannot move an actor's own timers, or a time that is kept as a number or inside JSON", d)
	err := pgx.BeginFunc(ctx, l.observer, func(tx pgx.Tx) error { return l.moveTimestamps(ctx, tx, d) })
	if err != nil || l.Broker == nil {
		return err
	}
	ttls, err := l.Broker.Expiring(ctx)
	for _, name := range slices.Sorted(maps.Keys(ttls)) {
		if ttls[name] <= d {
			err = errors.Join(err, l.Broker.Expire(ctx, name))
		}
	}
	return cmp.Or(err, l.Broker.TimeHasPassed(ctx))
}

func (l *Lane) moveTimestamps(ctx context.Context, tx pgx.Tx, d time.Duration) error {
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
				_, err := tx.Exec(ctx, m.Update, pgx.QueryExecModeExec, d, 24*time.Hour+10*d)
				return err
			})
		}
		if refusal != nil {
			l.note("the times in %s could not be moved: %v", m.Table, refusal)
		}
	}
	return err
}

// Expiring returns the TTL of each queue whose messages will move on soon enough to wait or skip to it.
func (l *Lane) Expiring(ctx context.Context) (map[string]time.Duration, error) {
	if l.Broker == nil {
		return nil, nil
	}
	ttls, err := l.Broker.Expiring(ctx)
	for name, ttl := range ttls {
		if ttl > max(l.exp.Passes, l.exp.Timeouts.Actor) {
			l.note("a schedule ended while a message waited in %s under a TTL of %s; to see what follows, let that much time pass", name, ttl)
			delete(ttls, name)
		}
	}
	return ttls, err
}
