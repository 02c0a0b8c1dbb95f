package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/faultwindow/cli"
	"github.com/tocsin/tocsin/internal/faultwindow/report"
)

// asCommand makes the test binary act as faultwindow, for tests that send it signals.
const asCommand = "CLI_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		cli.Exit()
	}
	if os.Getenv(asShop) != "" {
		panic(serveShop())
	}
	if os.Getenv(asSite) != "" {
		panic(serveSite())
	}
	os.Exit(m.Run())
}

const (
	stock = "setup: |\n  CREATE TABLE stock (n int);\n  INSERT INTO stock VALUES (10);\n"

	lostUpdate = stock + `actors:
  a: &restock n=$(psql -XAtc 'SELECT n FROM stock') && psql -Xqc "UPDATE stock SET n = $n + 1"
  b: *restock
`
	atomic = stock + `actors:
  a: &restock psql -Xqc 'UPDATE stock SET n = n + 1'
  b: *restock
`
	twelve = "check:\n  - query: SELECT n FROM stock\n    equals: 12\n"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// save writes an experiment and, from pairs of name and text, files beside it.
func save(t *testing.T, text string, beside ...string) string {
	t.Helper()
	dir := t.TempDir()
	files := append([]string{"race.yaml", text}, beside...)
	for i := 0; i < len(files); i += 2 {
		check(t, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600))
	}
	return filepath.Join(dir, "race.yaml")
}

// expect runs faultwindow, and returns its standard output if it ends with status and prints says.
func expect(t *testing.T, status int, says string, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	got := cli.Main(t.Context(), args, &stdout, &stderr)
	if all := stdout.String() + stderr.String(); got != status || !strings.Contains(all, says) {
		t.Fatalf("faultwindow %v: status %d, want %d and %q in:\n%s", args, got, status, says, all)
	}
	return stdout.String()
}

func expectJSON(t *testing.T, status int, args ...string) (run report.Run) {
	t.Helper()
	check(t, json.Unmarshal([]byte(expect(t, status, `"complete":`, append(args, "--json")...)), &run))
	return run
}
