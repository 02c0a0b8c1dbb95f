package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// conn runs statements, alone or in a transaction, on either database.
//
// Parameters are $1, $2 and so on. A time.Time, a time.Duration and a list of
// strings or int64s may be passed as they are, and a *time.Time scanned, with
// NULL as the zero time. These stand for what the dialects spell differently:
//
//	{now}          the database's clock
//	{now + $1}     the same, moved by a time.Duration; also {now - $1}, and a column
//	x {in $1}      x is in a list
//	{prune $1}     leaves out the partitions of history after a time
//	{for update}   and {for share}, {skip locked}; nothing on SQLite, whose
//	               transactions run one at a time
type conn struct {
	db interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	}
	*dialect
	// wrap, unless nil, gives each statement a transaction.
	wrap func(context.Context, func(conn) error) error
}

// bare is for a statement that cannot run in a transaction.
func (c conn) bare() conn { return conn{db: c.db, dialect: c.dialect} }

// scanFunc reads the current row, like sql.Rows.Scan.
type scanFunc func(dest ...any) error

// exec runs a statement and returns how many rows it affected.
func (c conn) exec(ctx context.Context, query string, args ...any) (n int64, err error) {
	if c.wrap != nil {
		err = c.wrap(ctx, func(tx conn) (err error) {
			n, err = tx.exec(ctx, query, args...)
			return err
		})
		return n, err
	}
	result, err := c.db.ExecContext(ctx, c.expand(query), c.values(args)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// execOne is exec for a statement that returns ErrNotFound if it affects no row.
func (c conn) execOne(ctx context.Context, query string, args ...any) error {
	n, err := c.exec(ctx, query, args...)
	if err == nil && n == 0 {
		return ErrNotFound
	}
	return err
}

// execEach runs one statement n times, which is how SQLite writes in bulk.
func (c conn) execEach(ctx context.Context, query string, n int, args func(i int) []any) error {
	statement, err := c.db.PrepareContext(ctx, c.expand(query))
	if err != nil {
		return err
	}
	// The driver starts a goroutine for each call whose context can end. The
	// transaction still ends with ctx.
	steady := context.WithoutCancel(ctx)
	for i := 0; i < n && err == nil; i++ {
		_, err = statement.ExecContext(steady, c.values(args(i))...)
	}
	return errors.Join(err, statement.Close())
}

// errLastRow ends each early, with no error.
var errLastRow = errors.New("no more rows are wanted")

// each calls visit for every row.
func (c conn) each(ctx context.Context, visit func(scanFunc) error, query string, args ...any) error {
	if c.wrap != nil {
		return c.wrap(ctx, func(tx conn) error { return tx.each(ctx, visit, query, args...) })
	}
	rows, err := c.db.QueryContext(ctx, c.expand(query), c.values(args)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	scan := func(dest ...any) error { return rows.Scan(destinations(dest)...) }
	for rows.Next() {
		switch err := visit(scan); {
		case errors.Is(err, errLastRow):
			return nil
		case err != nil:
			return err
		}
	}
	return rows.Err()
}

// row returns the scanner of a query with at most one row. Calling it runs the
// query, and gives ErrNotFound if there is no row.
func (c conn) row(ctx context.Context, query string, args ...any) scanFunc {
	return func(dest ...any) error {
		missing := ErrNotFound
		err := c.each(ctx, func(scan scanFunc) error {
			missing = nil
			return scan(dest...)
		}, query, args...)
		if err != nil {
			return err
		}
		return missing
	}
}

func (c conn) now(ctx context.Context) (time.Time, error) {
	return scalar[time.Time](c.row(ctx, `SELECT {now}`))
}

// collect reads every row with read.
func collect[T any](ctx context.Context, c conn, read func(scanFunc) (T, error), query string, args ...any) ([]T, error) {
	var all []T
	err := c.each(ctx, func(scan scanFunc) error {
		item, err := read(scan)
		all = append(all, item)
		return err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return all, nil
}

// scalar reads a row of one column, for collect.
func scalar[T any](scan scanFunc) (T, error) {
	var value T
	err := scan(&value)
	return value, err
}

// IdleLimit is how long PostgreSQL lets a transaction wait for its next statement. A frozen instance
// must lose its locks before its leases expire. Tests that hold a statement back raise it.
var IdleLimit = 5 * time.Second

// inTx runs work in one writing transaction, which commits if work succeeds. On
// SQLite it holds the only writing connection, so work must use tx alone.
func (s *Store) inTx(ctx context.Context, work func(tx conn) error) error {
	tx, err := s.writeDB.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if s.postgres {
		if _, err := tx.ExecContext(ctx, fmt.Sprint(`SET LOCAL idle_in_transaction_session_timeout = `, IdleLimit.Milliseconds())); err != nil {
			return err
		}
	}
	if err := work(conn{db: tx, dialect: s.write.dialect}); err != nil {
		return err
	}
	return tx.Commit()
}
