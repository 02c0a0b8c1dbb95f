package spec_test

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/faultwindow/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var suite = flag.String("suite", "", "run every spec of this src/test/isolation folder of PostgreSQL 18")

func printsWhatIsExpected(t *testing.T, server *servers.Postgres, path, expectedFolder string) {
	t.Helper()
	name := strings.TrimSuffix(filepath.Base(path), ".spec")
	t.Run(name, func(t *testing.T) {
		var got strings.Builder
		parsed := must(spec.Parse(string(must(os.ReadFile(path)))))
		if err := parsed.Run(t.Context(), server, spec.Options{Name: name, StepTimeout: time.Minute, Output: &got}); err != nil {
			t.Error(err)
		}
		if diff := cmp.Diff(string(must(os.ReadFile(filepath.Join(expectedFolder, name+".out")))), got.String()); diff != "" {
			t.Error(diff)
		}
	})
}

// Each .out file in testdata is what PostgreSQL 18's isolationtester printed.
func TestOutputIsThatOfIsolationtester(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"markers", "notify", "output"} {
		printsWhatIsExpected(t, must(servers.SharedPostgres(t.Context())), "testdata/"+name+".spec", "testdata")
	}
}

// PostgreSQL's own specs are not part of this repository. Without -suite, the
// short ones among those that lie beside it are run.
func TestSpecsOfPostgreSQLGiveTheirOutput(t *testing.T) {
	t.Parallel()
	expected := "../../../../shared/cases/isolation"
	paths := slices.DeleteFunc(must(filepath.Glob(expected+"/*.spec")), func(path string) bool {
		return must(os.Stat(strings.TrimSuffix(path, ".spec")+".out")).Size() > 2<<10
	})
	if *suite != "" {
		paths, expected = must(filepath.Glob(*suite+"/specs/*.spec")), *suite+"/expected"
		if len(paths) == 0 {
			t.Fatalf("%s/specs has no specs", *suite)
		}
	}
	if len(paths) == 0 {
		return
	}
	// Some specs need there to be no other transaction in any database. Turning
	// autovacuum off altogether would change the plans that others print.
	server := servers.OwnPostgres(t, servers.Settings{"autovacuum_naptime": "1d"})
	conn := must(pgconn.Connect(t.Context(), server.URL))
	defer conn.Close(t.Context())
	if version := conn.ParameterStatus("server_version"); !strings.HasPrefix(version, "18.") {
		t.Fatalf("the expected output is that of PostgreSQL 18, and this is %s", version)
	}
	for _, path := range paths {
		printsWhatIsExpected(t, &server.Postgres, path, expected)
	}
}

func TestDatesArePrintedAsInTheSuiteUnlessTheEnvironmentSaysOtherwise(t *testing.T) {
	parsed := must(spec.Parse("session a step s { SELECT timestamptz '2022-04-01 12:00Z', interval '1 day' }"))
	prints := func(want string) {
		t.Helper()
		var got strings.Builder
		err := parsed.Run(t.Context(), must(servers.SharedPostgres(t.Context())), spec.Options{StepTimeout: time.Minute, Output: &got})
		if err != nil || !strings.Contains(got.String(), want) {
			t.Errorf("error %v, want %q in:\n%s", err, want, &got)
		}
	}
	for _, name := range []string{"PGDATESTYLE", "PGTZ", "PGOPTIONS"} {
		t.Setenv(name, "")
	}
	prints("Fri Apr 01 05:00:00 2022 PDT|@ 1 day")
	t.Setenv("PGDATESTYLE", "ISO")
	t.Setenv("PGTZ", "UTC")
	t.Setenv("PGOPTIONS", "-c intervalstyle=iso_8601")
	prints("2022-04-01 12:00:00+00|P1D")
}

func TestASpecThatCannotGoOnSaysWhy(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"setup { SELECT 1 / 0 } session a step s { }":                                  "setup failed: ERROR:  division by zero",
		"session a setup { SELECT 1 / 0 } step s { }":                                  "setup of session a failed",
		"session a step s { COPY (SELECT 1) TO STDOUT }":                               "cannot COPY",
		"session a step s { } session b step t { } permutation s(t notices 1) t":       "mutually-blocking steps",
		"session a step s { SELECT pg_terminate_backend(pg_backend_pid()) } step t {}": "failed to send query for step t",
	} {
		options := spec.Options{StepTimeout: time.Minute, Output: io.Discard}
		err := must(spec.Parse(text)).Run(t.Context(), must(servers.SharedPostgres(t.Context())), options)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAStepThatNobodyUnblocksIsCancelled(t *testing.T) {
	t.Parallel()
	const text = "session a step s { SELECT pg_advisory_lock(1) } session b step t { SELECT pg_advisory_lock(1) } permutation s t"
	var got strings.Builder
	err := must(spec.Parse(text)).Run(t.Context(), must(servers.SharedPostgres(t.Context())), spec.Options{StepTimeout: 3 * time.Second, Output: &got})
	want := regexp.MustCompile(`canceling step t after \d+ seconds\nstep t: <... completed>\nERROR:  canceling statement due to user request\n$`)
	if err != nil || !want.MatchString(got.String()) {
		t.Errorf("error %v, output:\n%s", err, &got)
	}
}

func TestAPreparedTransactionDoesNotKeepTheDatabase(t *testing.T) {
	t.Parallel()
	server := servers.OwnPostgres(t, nil)
	var got strings.Builder
	const text = "session a step s { BEGIN; GRANT TEMP ON DATABASE isolation_regression TO postgres; ROLLBACK; BEGIN; PREPARE TRANSACTION 'it''s' }"
	err := must(spec.Parse(text)).Run(t.Context(), &server.Postgres, spec.Options{StepTimeout: time.Minute, Output: &got})
	if left := must(server.Databases(t.Context())); err != nil || len(left) > 0 || strings.Contains(got.String(), "ERROR") {
		t.Errorf("error %v, left %v, output:\n%s", err, left, &got)
	}
}
