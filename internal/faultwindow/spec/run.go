package spec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

// Options say how to run a spec.
type Options struct {
	// Name is the test's name. Specs find their own sessions in
	// pg_stat_activity by it, as isolation/NAME/SESSION.
	Name string
	// StepTimeout is when a step is cancelled. At twice that the run ends.
	StepTimeout time.Duration
	// Output gets what isolationtester would print.
	Output io.Writer
	// OnResult, unless nil, sees the result of each statement of each step.
	OnResult func(step string, result Result)
}

type runner struct {
	Options
	spec     *Spec
	database string
	control  *client
	sessions []*client
	pids     string
	// active has the step that each session is in, until its completion is printed.
	active []*launched
	// waiting has the active steps in the order of their start.
	waiting   []*launched
	notices   int
	outputErr error
}

// suiteDatabase is how specs of PostgreSQL's own suite name the database that they run in.
var suiteDatabase = regexp.MustCompile(`\bisolation_regression\b`)

// regressSettings are those under which PostgreSQL's test driver records expected
// output. They come first, so that PGOPTIONS, PGTZ and PGDATESTYLE override them.
const regressSettings = "-c datestyle=Postgres,MDY -c intervalstyle=postgres_verbose -c timezone=America/Los_Angeles "

// Run runs every permutation in a new database, which it then drops.
func (s *Spec) Run(ctx context.Context, server *servers.Postgres, options Options) (err error) {
	database, err := server.CreatePlainDatabase(ctx)
	if err != nil {
		return err
	}
	r := &runner{Options: options, spec: s, database: database.Name, active: make([]*launched, len(s.sessions))}
	defer func() { err = errors.Join(err, r.disconnect(), database.Drop(ctx)) }()
	for _, name := range s.unusedSteps() {
		r.printf("unused step name: %s\n", name)
	}
	r.printf("Parsed test spec with %d sessions\n", len(s.sessions))
	if err := r.connect(ctx, database.URL); err != nil {
		return err
	}
	for order := range s.orders() {
		if err := cmp.Or(r.permutation(ctx, order), r.outputErr, context.Cause(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) connect(ctx context.Context, url string) error {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return err
	}
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "isolation/"+r.Name)
	config.RuntimeParams["options"] = regressSettings + config.RuntimeParams["options"]
	if style := os.Getenv("PGDATESTYLE"); style != "" { // libpq reads this one, and pgx does not.
		config.RuntimeParams["datestyle"] = style
	}
	r.control, err = connect(ctx, config, "control connection")
	if err != nil {
		return err
	}
	var pids []string
	for _, session := range r.spec.sessions {
		c, err := connect(ctx, config, session.name)
		if err != nil {
			return fmt.Errorf("session %s: %w", session.name, err)
		}
		c.onNotice = func(text string) {
			r.notices++
			r.printf("%s: %s\n", c.name, text)
		}
		r.sessions = append(r.sessions, c)
		pids = append(pids, strconv.Itoa(int(c.pid)))
	}
	r.pids = strings.Join(pids, ",")
	return nil
}

func (r *runner) disconnect() (err error) {
	for _, c := range append(r.sessions, r.control) {
		if c != nil {
			err = errors.Join(err, c.socket.Close())
		}
	}
	return err
}

func (r *runner) permutation(ctx context.Context, order []turn) error {
	r.printf("\nstarting permutation:")
	for _, turn := range order {
		r.printf(" %s", turn.name)
	}
	r.printf("\n")
	for _, sql := range r.spec.setup {
		if err := r.block(ctx, r.control, &sql); err != nil {
			return fmt.Errorf("setup failed: %w", err)
		}
	}
	for i, session := range r.spec.sessions {
		if err := r.block(ctx, r.sessions[i], session.setup); err != nil {
			return fmt.Errorf("setup of session %s failed: %w", session.name, err)
		}
	}
	if err := r.steps(ctx, order); err != nil {
		return err
	}
	for i, session := range r.spec.sessions {
		if err := r.tearDown(ctx, r.sessions[i], session.teardown, "teardown of session "+session.name); err != nil {
			return err
		}
	}
	return r.tearDown(ctx, r.control, r.spec.teardown, "teardown")
}

// tearDown prints an SQL error and goes on, unless the block never ended.
func (r *runner) tearDown(ctx context.Context, c *client, sql *string, what string) error {
	err := r.block(ctx, c, sql)
	if err != nil && c.running {
		return fmt.Errorf("%s failed: %w", what, err)
	}
	if err != nil {
		r.printf("%s failed: %s\n", what, err)
	}
	return nil
}

// block runs a setup or teardown block, if there is one.
func (r *runner) block(ctx context.Context, c *client, sql *string) error {
	if sql == nil {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 2*r.StepTimeout, fmt.Errorf("it timed out after %s", 2*r.StepTimeout))
	defer cancel()
	result, err := c.exec(ctx, r.localize(*sql))
	if err == nil {
		r.printf("%s", table(result))
	}
	return err
}

func (r *runner) localize(sql string) string {
	return suiteDatabase.ReplaceAllLiteralString(sql, r.database)
}

func (r *runner) printf(format string, args ...any) {
	if r.outputErr == nil {
		_, r.outputErr = fmt.Fprintf(r.Output, format, args...)
	}
}
