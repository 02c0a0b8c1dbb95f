package kuma

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // The driver.
)

// maxRows bounds a table of definitions. History has no bound, as it is streamed.
const maxRows = 500_000

func (s *Source) readDatabase(ctx context.Context, path string) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	// Even a reader creates -wal and -shm files, which Kuma may then lack the right
	// to write. With no -wal file Kuma is not running, so nothing will change.
	options := "mode=ro&_pragma=busy_timeout(10000)"
	if _, err := os.Stat(path + "-wal"); err != nil {
		options += "&immutable=1"
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: options}
	s.db, err = sql.Open("sqlite", address.String())
	if err != nil {
		return err
	}
	for _, table := range []string{
		"monitor", "notification", "monitor_notification", "monitor_tag", "proxy", "setting",
		"maintenance", "monitor_maintenance", "status_page", "status_page_cname", "group", "monitor_group", "incident", "docker_host",
	} {
		for r, err := range s.scan(ctx, table, "*") {
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			s.tables[table] = append(s.tables[table], r)
			if len(s.tables[table]) > maxRows {
				return fmt.Errorf("%s: the table %s has more than %d rows", path, table, maxRows)
			}
		}
	}
	isSecond, err := s.hasTable(ctx, "stat_daily")
	if err != nil {
		return err
	}
	s.version = map[bool]string{false: "1", true: "2"}[isSecond]
	if found, err := s.hasTable(ctx, "monitor"); err != nil || found {
		return err
	}
	return fmt.Errorf("%s: not a database of Uptime Kuma, as it has no monitor table; if it is a copy, also copy its -wal file", path)
}

func (s *Source) hasTable(ctx context.Context, table string) (found bool, err error) {
	if s.db == nil {
		return false, nil
	}
	err = s.db.QueryRowContext(ctx, `SELECT count(*) > 0 FROM sqlite_master WHERE type = 'table' AND name = ?`, table).Scan(&found)
	return found, err
}

// scan streams a table in the order of insertion. One that this version lacks has no rows.
func (s *Source) scan(ctx context.Context, table, columns string) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		if err := s.each(ctx, table, columns, func(r row) bool { return yield(r, nil) }); err != nil {
			yield(nil, fmt.Errorf("reading the table %s: %w", table, err))
		}
	}
}

func (s *Source) each(ctx context.Context, table, columns string, take func(row) bool) error {
	if found, err := s.hasTable(ctx, table); !found {
		return err
	}
	rows, err := s.db.QueryContext(ctx, `SELECT `+columns+` FROM "`+table+`" ORDER BY rowid`) //nolint:gosec // Both are constants of this package.
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	values, targets := make([]any, len(names)), make([]any, len(names))
	for i := range names {
		names[i], targets[i] = fieldName(names[i]), &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		r := make(row, len(names))
		for i, name := range names {
			r[name] = values[i]
		}
		if !take(r) {
			return nil
		}
	}
	return rows.Err()
}
