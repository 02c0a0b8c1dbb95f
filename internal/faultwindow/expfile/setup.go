package expfile

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
	"github.com/tocsin/tocsin/internal/textfile"
)

const (
	maxSQLMiB = 64

	syntaxError      = "42601"
	notInTransaction = "25001"
)

type hook = func(context.Context, experiment.Env) error

var (
	sqlFileName = regexp.MustCompile(`(?i)^[^\n;]*\.sql$`)
	// shellSyntax tells "psql -f schema.sql" from a file's name.
	shellSyntax = regexp.MustCompile(`\s(--?\w|<)`)
	// looksLikeSQL also takes most misspelt SQL, which should not reach a shell.
	looksLikeSQL = regexp.MustCompile(`(?i)[;(\n]|^(--|/\*)|^(abort|alter|analy[sz]e|begin|call|checkpoint|cluster|comment|commit|copy|create|delete|discard|do|drop|` +
		`grant|import|insert|load|lock|merge|notify|reassign|refresh|reindex|reset|revoke|security|select|set|table|truncate|update|vacuum|values|with)(\s|$)`)
	// pg_dump guards its output with two psql commands, which mean nothing to a server.
	dumpGuard = regexp.MustCompile(`(?m)^\\(un)?restrict \w+$`)
	// psqlOnly finds a backslash command, or the end of the rows of a COPY.
	psqlOnly   = regexp.MustCompile(`(?m)^\\[a-z.]`)
	globSyntax = regexp.MustCompile(`[*?[\\]`)
	digits     = regexp.MustCompile(`\d+`)
)

// setup runs its parts in order: SQL, .sql files and commands.
func (r *reader) setup(n *yaml.Node) hook {
	var parts []hook
	for _, item := range items(n) {
		switch {
		case item.Kind != yaml.ScalarNode:
			found := r.fields(item, "setup", keys{"command": func(n *yaml.Node) { parts = append(parts, r.setupCommand(n)) }})
			r.oneOf(item, "setup", found, "command")
		case sqlFileName.MatchString(item.Value) && !shellSyntax.MatchString(item.Value):
			parts = append(parts, r.sqlFiles(item)...)
		case !looksLikeSQL.MatchString(strings.TrimSpace(item.Value)):
			parts = append(parts, r.setupCommand(item))
		default:
			line := item.Line
			if item.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
				line++
			}
			parts = append(parts, sqlText{r.text(item), r.path, line}.run)
		}
	}
	return func(ctx context.Context, env experiment.Env) error {
		for _, part := range parts {
			if err := part(ctx, env); err != nil {
				return err
			}
		}
		return nil
	}
}

func (r *reader) setupCommand(n *yaml.Node) hook {
	c, path := r.command(n), r.path
	return func(ctx context.Context, env experiment.Env) error {
		if err := c.succeed(ctx, env); err != nil {
			return fmt.Errorf("%s:%d: %w", path, n.Line, err)
		}
		return nil
	}
}

// sqlFiles reads one file, or those that a pattern matches in order of name, with V2 before V10.
func (r *reader) sqlFiles(n *yaml.Node) (parts []hook) {
	pattern := n.Value
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(globSyntax.ReplaceAllString(filepath.Dir(r.path), `\$0`), pattern)
	}
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		r.fail(n, "there is no file %s; a path starts at this file's folder", n.Value)
	}
	padded := func(path string) string {
		return digits.ReplaceAllStringFunc(path, func(number string) string { return fmt.Sprintf("%032s", number) })
	}
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Compare(padded(a), padded(b)) })
	for _, path := range paths {
		text, err := textfile.Read(path, maxSQLMiB)
		if err != nil {
			r.fail(n, "%v", err)
		}
		parts = append(parts, sqlText{dumpGuard.ReplaceAllString(text, ""), path, 1}.run)
	}
	return parts
}

// sqlText is SQL, with the place where it starts.
type sqlText struct {
	sql, file string
	line      int
}

func (s sqlText) run(ctx context.Context, env experiment.Env) error {
	conn, err := pgconn.Connect(ctx, env.URLs[postgres.Name])
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	results, done := conn.Exec(ctx, s.sql), 0
	for results.NextResult() {
		if _, err := results.ResultReader().Close(); err == nil { // Close below returns the error.
			done++
		}
	}
	err = results.Close()
	if err == nil && conn.TxStatus() != 'I' {
		err = errors.New("it leaves a transaction open")
	}
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		s.line += strings.Count(s.before(refusal, done), "\n")
		switch {
		case refusal.Code == notInTransaction || refusal.Code == syntaxError && psqlOnly.MatchString(s.sql):
			err = fmt.Errorf(`%w; this needs psql, as in "setup: psql -v ON_ERROR_STOP=1 -f FILE"`, err)
		case refusal.Position == 1:
			err = fmt.Errorf(`%w; a command is written "setup: {command: ...}"`, err)
		}
	}
	return fmt.Errorf("%s:%d: %w", s.file, s.line, err)
}

// before is the text up to the place of an error, which came after so many statements were done.
func (s sqlText) before(refusal *pgconn.PgError, done int) string {
	if refusal.Position > 0 {
		characters := []rune(s.sql)
		return string(characters[:min(int(refusal.Position)-1, len(characters))])
	}
	if statements := sqltext.Split(s.sql); done < len(statements) {
		return s.sql[:statements[done].Offset]
	}
	return ""
}
