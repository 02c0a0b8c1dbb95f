// Package fence keeps an experiment's SQL inside its own database. It refuses the statements that
// would change another database, a role that the experiment did not make, or the server.
//
// PostgreSQL has no event triggers for these objects, so the fence has to read the text. It reads
// DO blocks, the functions that a statement calls, and the strings that they EXECUTE. That stops
// accidents, such as a dump that drops its database. It is no sandbox for hostile code.
package fence

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

// maxDepth bounds strings inside strings, and functions that call functions.
const maxDepth = 64

// A Fence guards one database. Any goroutine may use it.
type Fence struct {
	database string
	roles    *servers.Roles

	mu          sync.Mutex
	functions   map[string][]string // the bodies, by name without the schema
	refusal     error
	runsStrings bool
	asData      error // why a string that came as data must not be run
}

// New returns the fence of a database whose roles are kept by roles.
func New(database string, roles *servers.Roles) *Fence {
	return &Fence{database: database, roles: roles, functions: map[string][]string{}}
}

// Roles are the roles of the experiment.
func (f *Fence) Roles() *servers.Roles { return f.roles }

// Vet returns the SQL to send in place of sql, which is nearly always the same. For SQL that it
// refuses, that is a statement which fails with the cause, so that the session goes on as after any
// other error.
func (f *Fence) Vet(ctx context.Context, sql string) string {
	vetted, err := (&reading{Fence: f, called: map[string]bool{}}).vet(ctx, sql, scope{})
	if err == nil {
		return confineSignals(vetted, 0)
	}
	f.keep(err)
	raise := "BEGIN RAISE insufficient_privilege USING MESSAGE = " + sqltext.Quote("faultwindow "+err.Error()) + "; END"
	return "DO " + sqltext.Quote(raise)
}

func (f *Fence) keep(refusal error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refusal = cmp.Or(f.refusal, refusal)
}

// Refusal returns the first refusal since the last call. It breaks the experiment even if the
// client ignored its error, as psql does.
func (f *Fence) Refusal() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	refusal := f.refusal
	f.refusal = nil
	return refusal
}

// A reading is the vetting of one query string.
type reading struct {
	*Fence
	called map[string]bool // the functions that have been read
}

// A scope is where a piece of SQL was found.
type scope struct {
	depth    int    // 0 for what the client sent
	executes bool   // the code around it runs strings as SQL
	context  string // the text around it, where a computed name may come from
}

func (s scope) inside(code string) scope {
	return scope{s.depth + 1, s.executes || strings.Contains(strings.ToLower(code), "execute"), s.context}
}

func (r *reading) vet(ctx context.Context, sql string, in scope) (string, error) {
	if in.depth > maxDepth {
		return "", fmt.Errorf("refused SQL that is nested more than %d deep", maxDepth)
	}
	var changes []edit
	for _, st := range sqltext.Split(sql) {
		if in.depth == 0 {
			in.context = st.Text
			clear(r.called)
		}
		own, err := r.vetStatement(ctx, st, in)
		if err != nil {
			return "", err
		}
		changes = append(changes, own...)
	}
	return apply(sql, changes), nil
}

func (r *reading) vetStatement(ctx context.Context, st sqltext.Statement, in scope) ([]edit, error) {
	if r.define(st) {
		return nil, nil // it is read when it is called
	}
	for i := range st.Words {
		if i > 0 && (in.depth == 0 || !slices.Contains(opensBlock, st.Words[i-1])) {
			continue
		}
		c := clause{st.Words[i:], in}
		redundant, cause, err := r.judgeRoles(ctx, c)
		if cause == "" {
			cause = r.judge(c)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("could not look up a role: %w", err)
		case cause != "":
			return nil, refuse(st.Text[st.Spans()[i][0]:], cause)
		case redundant:
			return []edit{{st.Offset + st.Spans()[i][0], st.Offset + len(st.Text), "DO 'BEGIN END'"}}, nil
		}
	}
	executes, err := r.vetCalls(ctx, st, in)
	if err == nil && in.depth > 0 && st.Has("execute") && !st.Has("trigger") && !st.Has("execute", "on") {
		err = r.noteRunsStrings()
	}
	if err != nil {
		return nil, err
	}
	if !executes && st.Verb() != "do" && (!in.executes || st.Has("raise")) {
		return editLiterals(st, func(text string) (string, error) { return text, r.noteData(text) })
	}
	return editLiterals(st, func(code string) (string, error) { return r.vet(ctx, code, in.inside(code)) })
}

// opensBlock are the words of PL/pgSQL that a statement follows without a semicolon.
var opensBlock = []string{"begin", "then", "else", "loop"}

func refuse(text, cause string) error {
	// What follows could be a password.
	if at := strings.IndexAny(text, "'$"); at >= 0 {
		text = text[:at] + "…"
	}
	return fmt.Errorf("refused “%.100s”: %s", strings.Join(strings.Fields(text), " "), cause)
}
