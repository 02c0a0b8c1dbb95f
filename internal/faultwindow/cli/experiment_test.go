package cli_test

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/tocsin/tocsin/faultwindow/history"
)

func TestALostUpdateIsFoundReplayedAndClearedByItsFix(t *testing.T) {
	t.Parallel()
	racy, fixed := save(t, lostUpdate+twelve), save(t, atomic+twelve)
	found := expectJSON(t, 1, "explore", racy)
	if found.Outcome != history.Violated || found.Token == "" {
		t.Fatalf("got %+v", found)
	}
	expect(t, 1, "expected 12, was 11", "replay", racy, found.Token)
	expect(t, 2, "no longer fits", "replay", fixed, found.Token)
	if held := expectJSON(t, 0, "explore", fixed); !held.Complete || held.Schedules != 2 || held.Token != "" {
		t.Errorf("got %+v", held)
	}
}

func TestEachEndingHasItsExitStatus(t *testing.T) {
	t.Parallel()
	const reads = stock + "actors:\n  a: psql -XAtc 'SELECT n FROM stock'\n"
	for name, c := range map[string]struct {
		file   string
		status int
		says   string
	}{
		"no check":                     {lostUpdate, 1, "stock (n): expected 12, was 11"},
		"spent budget":                 {lostUpdate + twelve + "max-schedules: 1", 3, "stopped at the budget"},
		"typo":                         {atomic + "fualts: []", 2, `race.yaml:7: unknown key "fualts"`},
		"typo in the set-up":           {strings.Replace(atomic, "INSERT", "INSRET", 1), 2, "race.yaml:3: ERROR: syntax error"},
		"refused set-up":               {strings.Replace(atomic, "(10)", "(10);\n  -- Next.\n  SELECT n / 0 FROM stock", 1), 2, "race.yaml:5: ERROR: division by zero"},
		"dump with rows":               {"actors: {a: 'true'}\nsetup: |\n  COPY t FROM stdin;\n  1\n  \\.\n", 2, "this needs psql"},
		"typo in a query":              {atomic + "check: {query: SELECT m FROM stock, equals: 1}", 2, `"m" does not exist`},
		"missing command":              {reads + "  b: {command: no-such-program, may-fail: true}", 2, "no-such-program: "},
		"failing actor":                {reads + "  b: echo out of luck >&2; exit 1", 2, "    out of luck"},
		"loser of a race":              {reads + "  b: psql -Xc 'TABLE stock'; exit 1", 2, `how b ends, give it "may-fail: true"`},
		"set-up by a command":          {"setup: psql -Xqc 'CREATE TABLE t AS SELECT 7'\nactors: {a: psql -Xc 'TABLE t'}\ncheck: {query: TABLE t, equals: 7}", 0, "held"},
		"missing set-up command":       {"actors: {a: 'true'}\nsetup: ./migrate up", 2, "race.yaml:2: ./migrate up: exit status 127"},
		"crashing actor":               {reads + "  b: {command: kill -SEGV $$, may-fail: true}", 2, "segmentation fault"},
		"actor that may fail":          {reads + "  b: {command: psql -Xc 'TABLE stock'; exit 7, may-fail: true}\ncheck: {actor: b, status: 7}", 0, "held"},
		"missing script":               {reads + "  b: {command: sh gone.sh, may-fail: true}\n" + twelve, 2, "gone.sh"},
		"actor that never connects":    {reads + "  b: 'true'", 2, "b took no step"},
		"actor that may idle":          {atomic + "  c: {command: 'true', may-idle: true}", 0, "held"},
		"pattern that matches nothing": {atomic + "unscheduled: [FROM jobs]", 0, `pattern "FROM jobs" matched nothing`},
		"set-up for each schedule":     {strings.Replace(atomic, "n + 1", "n + 1; CREATE TABLE IF NOT EXISTS t ()", 1), 0, "its schema was changed"},
		"actor that hangs":             {reads + "  b: sleep 600\ntimeouts: {actor: 3s}", 2, "actor timeout"},
		"wrong output":                 {reads + "check: {actor: a, output: 9}", 1, `output of a: expected "9", was "10"`},
		"check command that agrees":    {reads + `check: grep -q 'FROM stock' "$FAULTWINDOW_SCHEDULE" && psql -Xc 'TABLE stock'`, 0, "held"},
		"check command that denies":    {reads + "check: echo not; false", 1, "exit status 1\n  not"},
		"missing check command":        {reads + "check: no-such-program", 2, "command not found"},
		"every kind of value":          {reads + "check: {query: \"SELECT 1.50, true, NULL, '007'\", equals: [1.5, true, null, '007']}", 0, "held"},
		"app that ends at once":        {"app: echo no config; exit 3\nactors: {a: GET /}", 2, "exit status 3\n  no config"},
		"app that is never ready":      {"app: {command: sleep 600, ready-timeout: 100ms}\nactors: {a: GET /}", 2, "not ready within 100ms"},
		"variables":                    {"env: {DB: '${PGDATABASE}$x'}\nactors: {a: {command: 'test \"$DB\" = $PGDATABASE\\$x', may-idle: true}}\ncheck: 'true'", 0, "held"},
		"script":                       {lostUpdate + twelve + "script:\n- {run: a, past: SELECT}\n- {run: b, until: end}\n- check: {query: TABLE stock, equals: 11}", 1, "violated: SELECT n FROM stock: expected 12"},
		"blind retry":                  {stock + "actors:\n  a: {command: psql -Xqc 'UPDATE stock SET n = n + 2', restart: true}\nfaults: [after-commit]\n" + twelve, 1, "expected 12, was 14"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expect(t, c.status, c.says, "explore", save(t, c.file))
		})
	}
}

func TestNoTokenIsOfferedWhereNoOrderIsToBlame(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"actors: {a: exit 1}", stock + "actors: {a: psql -Xc 'TABLE stock'}\nfaults: [after-commit]"} {
		if run := expectJSON(t, 2, "explore", save(t, file)); run.Token != "" {
			t.Errorf("%q gave the token %s", file, run.Token)
		}
	}
}

func TestUsageErrorsAreBrokenAndHelpIsNot(t *testing.T) {
	t.Parallel()
	expect(t, 2, "--help", "explode")
	expect(t, 2, "no such file", "explore", filepath.Join(t.TempDir(), "gone.yaml"))
	expect(t, 0, "Exit status", "--help")
	expect(t, 0, "faultwindow ", "--version")
}

func TestFilesAsWindowsSavesThemWorkAlike(t *testing.T) {
	t.Parallel()
	windows := func(text string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		check(t, err)
		return encoded
	}
	const experiment = "setup:\n- '*.sql'\n- command: psql -Xqc 'UPDATE stock SET n = n * 2'\nactors:\n  a: |\n    psql -Xqc 'UPDATE stock SET n = n + 2'\n    true\n" + twelve
	path := save(t, windows(experiment),
		"1.sql", windows("CREATE TABLE stock (n int);\n"), "2.sql", "\uFEFFINSERT INTO stock VALUES (5);\r\n",
		"one.spec", windows("session a\nstep s {\nSELECT 1 AS n\n}\n"))
	expect(t, 0, "held", "explore", path)
	expect(t, 0, "step s: \nSELECT 1 AS n\n\nn\n-\n1\n(1 row)\n", "spec", filepath.Join(filepath.Dir(path), "one.spec"))
}

func TestMigrationsInFoldersRunInOrderOfTheirNumbers(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "[id]")
	check(t, os.CopyFS(folder, fstest.MapFS{
		"race.yaml":  {Data: []byte("setup: '*/up.sql'\nactors: {a: psql -Xc 'TABLE stock'}\n" + twelve)},
		"V1/up.sql":  {Data: []byte("CREATE TABLE stock AS SELECT 5 AS n")},
		"V2/up.sql":  {Data: []byte("UPDATE stock SET n = n + 1")},
		"V10/up.sql": {Data: []byte("UPDATE stock SET n = n * 2")},
	}))
	expect(t, 0, "held", "explore", filepath.Join(folder, "race.yaml"))
}

func TestStressSavesEachFailingHistory(t *testing.T) {
	t.Parallel()
	run := expectJSON(t, 1, "stress", save(t, lostUpdate+twelve), "--runs=8", "--seed=1", "--save", t.TempDir())
	if run.Schedules != 8 || run.Seed != 1 || len(run.Saved) != run.Violations {
		t.Fatalf("got %+v", run)
	}
	text, err := os.ReadFile(run.Saved[0])
	check(t, err)
	var saved history.Schedule
	if check(t, json.Unmarshal(text, &saved)); saved.Outcome != history.Violated || len(saved.History) != 4 {
		t.Errorf("saved %s", text)
	}
	expect(t, 0, "held", "stress", save(t, atomic+twelve), "--runs=2")
}

func TestJUnitTellsAViolationFromARunThatProvesNothing(t *testing.T) {
	t.Parallel()
	for status, file := range []string{atomic + twelve, lostUpdate + twelve, "actors: <&\x1b", lostUpdate + twelve + "max-schedules: 1"} {
		path := filepath.Join(t.TempDir(), "new", "junit.xml")
		expectJSON(t, status, "explore", save(t, file), "--junit", path)
		text, err := os.ReadFile(path)
		check(t, err)
		var got struct {
			Failures []string `xml:"testsuite>testcase>failure"`
			Errors   []string `xml:"testsuite>testcase>error"`
		}
		check(t, xml.Unmarshal(text, &got))
		if (len(got.Failures) == 1) != (status == 1) || (len(got.Errors) == 1) != (status >= 2) {
			t.Errorf("status %d gave:\n%s", status, text)
		}
	}
}
