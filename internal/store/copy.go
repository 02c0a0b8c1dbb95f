package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// CopyTo copies one snapshot of everything, ids included, to a database that has
// no data, and returns the number of rows. It is one transaction there, so after
// a failure the target is still empty. progress is called for every row.
// The copy of a database that is being served is marked as a backup.
func (s *Store) CopyTo(ctx context.Context, target *Store, progress func(done, total int64)) (rows int64, err error) {
	return s.copyAs(ctx, FromMove, target, progress)
}

func (s *Store) copyAs(ctx context.Context, kind OriginKind, target *Store, progress func(done, total int64)) (rows int64, err error) {
	plan, err := readSchema(ctx)
	if err != nil {
		return 0, err
	}
	if err := plan.check(ctx, s.read); err != nil {
		return 0, fmt.Errorf("the source: %w", err)
	}
	if err := plan.checkEmpty(ctx, target.read); err != nil {
		return 0, fmt.Errorf("the target: %w", err)
	}
	c := copier{tables: plan.tables, kind: kind, progress: progress}
	err = s.inSnapshot(ctx, func(view conn) error {
		c.source = view
		if err := c.prepare(ctx, target); err != nil {
			return err
		}
		return c.run(ctx, target)
	})
	return c.done, err
}

func (s *schema) checkEmpty(ctx context.Context, c conn) error {
	for _, t := range s.tables {
		n, err := scalar[int64](c.row(ctx, `SELECT count(*) FROM (SELECT 1 FROM `+t.name+` LIMIT $1) AS few`, t.seeded+1))
		if err != nil {
			return err
		}
		if n > t.seeded {
			return fmt.Errorf("it already has data, in %s: copy to a new database, and start serve on it only afterwards", t.name)
		}
	}
	return s.check(ctx, c)
}

type copier struct {
	tables         []table
	kind           OriginKind
	source, target conn
	// wire is the connection that target's transaction runs on.
	wire        *sql.Conn
	progress    func(done, total int64)
	done, total int64
}

// prepare counts the rows, and makes the partitions that they need.
func (c *copier) prepare(ctx context.Context, target *Store) error {
	for _, t := range c.tables {
		n, err := t.count(ctx, c.source)
		if err != nil {
			return err
		}
		c.total += n
	}
	if !target.postgres {
		return nil
	}
	query, args := `SELECT DISTINCT date_trunc('month', checked_at, 'UTC') FROM `+historyTable, []any(nil)
	if !c.source.postgres {
		// Counted from the year 1, since % rounds the wrong way before 1970.
		query, args = `SELECT DISTINCT checked_at - (checked_at - $1) % $2 FROM `+historyTable, []any{time.Time{}, monitor.Day}
	}
	times, err := collect(ctx, c.source, scalar[time.Time], query, args...)
	for i := 0; err == nil && i < len(times); i++ {
		err = target.ensurePartition(ctx, monthOf(times[i]))
	}
	return err
}

func (c *copier) run(ctx context.Context, target *Store) (err error) {
	c.wire, err = target.writeDB.Conn(ctx)
	if err != nil {
		return err
	}
	defer c.wire.Close()
	tx, err := c.wire.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	c.target = conn{db: tx, dialect: target.write.dialect}

	for _, t := range slices.Backward(c.tables) {
		if t.seeded > 0 {
			if _, err := c.target.exec(ctx, `DELETE FROM `+t.name); err != nil {
				return err
			}
		}
	}
	for _, t := range c.tables {
		if err := c.copyTable(ctx, t); err != nil {
			return fmt.Errorf("copy %s: %w", t.name, err)
		}
	}
	for _, t := range c.tables {
		id, err := lastID(ctx, c.source, t)
		if err != nil {
			return err
		}
		if err := setLastID(ctx, c.target, t, id); err != nil {
			return err
		}
	}
	if err := c.mark(ctx); err != nil {
		return err
	}
	if target.postgres {
		if _, err := c.target.exec(ctx, `DELETE FROM counters WHERE name = 'history'; ANALYZE `+historyTable); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (c *copier) mark(ctx context.Context) error {
	source, err := survey(ctx, c.source)
	switch {
	case err != nil:
		return err
	case source.Live:
		return markCopy(ctx, c.target, source, FromBackup)
	case source.Served || c.kind == FromBackup:
		return markCopy(ctx, c.target, source, c.kind)
	default:
		return nil
	}
}

// rowSource returns a table's next row, in a slice that it reuses, and nil after the last.
type rowSource = func() ([]any, error)

func (c *copier) copyTable(ctx context.Context, t table) (err error) {
	rows, err := c.source.db.QueryContext(ctx, `SELECT `+t.columnList()+` FROM `+t.name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	values, pointers := make([]any, len(t.columns)), make([]any, len(t.columns))
	for i := range values {
		pointers[i] = &values[i]
	}
	next := func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		c.done++
		c.progress(c.done, c.total)
		return values, rows.Scan(pointers...)
	}
	if c.target.postgres {
		return c.fillPostgres(ctx, t, next)
	}
	return c.fillSQLite(ctx, t, next)
}

func (t table) columnList() string { return `"` + strings.Join(t.columns, `", "`) + `"` }
