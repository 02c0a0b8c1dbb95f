package expfile

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

func load(t *testing.T, text string) (*File, error) {
	t.Helper()
	folder := t.TempDir()
	if err := os.CopyFS(folder, fstest.MapFS{"e.yaml": {Data: []byte(text)}, "schema.sql": {}}); err != nil {
		t.Fatal(err)
	}
	return Load(filepath.Join(folder, "e.yaml"))
}

const twoActors = "actors:\n  a: one\n  b: two\n"

var faultyFiles = map[string]string{
	"":                                        ":1: the file is empty",
	"setup: SELECT 1":                         ":1: an experiment needs actors",
	"actors: [a]":                             ":1: in actors: expected keys with values",
	"actors:\n\ta: one":                       ":2: not valid YAML",
	"actors:\n  a: POST /x":                   ":2: a request needs an app",
	twoActors + "chek: x":                     `:4: unknown key "chek"; did you mean "check"?`,
	twoActors + "  a: three":                  `:4: the key "a" is already set on line 2`,
	twoActors + "  c:":                        ":4: this value is empty",
	twoActors + "  c: ! grep x y":             ":4: put a value that starts with ! in quotes",
	twoActors + "  c: echo a: b":              `:4: not valid YAML: mapping values are not allowed in this context; put a command`,
	twoActors + "  c: {comand: x}":            `:4: in an actor: unknown key "comand"`,
	twoActors + "  c: {command: x, body: y}":  ":4: body does not go with command",
	twoActors + "workers:\n  a: x":            `:5: there is an actor "a" already`,
	twoActors + "faults: [after-comit]":       `:4: there is no fault "after-comit"`,
	twoActors + "setup: [gone.sql]":           ":4: there is no file",
	twoActors + "max-schedules: 0":            ":4: expected a whole number",
	twoActors + "amqp: maybe":                 ":4: expected true or false",
	twoActors + "timeouts:\n  actor: 5":       ":5: expected a duration",
	twoActors + "check: []":                   ":4: check is empty",
	twoActors + "check:\n- query: x":          ":5: query needs exactly one of: equals",
	twoActors + "script:\n- run: a":           ":5: run needs exactly one of: to, past, until",
	twoActors + "app: {command: x, ready: y}": ":4: ready takes a path",
	twoActors + "---\n" + twoActors:           ":5: a file holds one experiment",

	twoActors + "check:\n- query: x\n  equal: 1":       `:6: in a check: unknown key "equal"`,
	twoActors + "env:\n  DB: ${JDBC_ULR}":              ":5: there is no variable JDBC_ULR",
	twoActors + "timeouts: {lock: 2s, run: 1s}":        ":4: timeouts must be positive, and grow",
	twoActors + "app: {command: x, ready-timeout: 5m}": ":4: ready-timeout must be shorter than the run timeout",
	twoActors + "check:\n- query: x\n  equals:":        ":6: equals needs a value",
	twoActors + "script:\n- {run: c, until: end}":      `:5: there is no actor "c"`,
	twoActors + "queues:\n  q:\n  - body: {n: 1}":      ":6: expected text, but found keys with values; put",
}

func TestAFaultInAFileNamesItsLineOnce(t *testing.T) {
	for text, want := range faultyFiles {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), "e.yaml"+want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestTheManualsExamplesLoad(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/faultwindow-cli.md")
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	if err != nil || len(examples) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, example := range examples {
		text := example[1]
		if strings.HasPrefix(text, "jobs:") {
			continue // the recipe for CI
		}
		if !strings.Contains(text, "actors:") {
			text += twoActors
		}
		if _, err := load(t, text); err != nil {
			t.Errorf("%v in:\n%s", err, text)
		}
	}
}

func TestABrokerIsUsedOnlyByAFileThatSpeaksOfOne(t *testing.T) {
	for text, want := range map[string]bool{
		"":                                   false,
		"faults: [after-commit]":             false,
		"amqp: yes":                          true,
		"faults: before-ack":                 true,
		"check: {queue: q, length: 0}":       true,
		"script: [{cut: a, at: before-ack}]": true,
	} {
		if file, err := load(t, twoActors+text); err != nil || len(file.Experiment.Backends) == 2 != want {
			t.Errorf("%q: error %v, or AMQP is not %v", text, err, want)
		}
	}
}

func TestACommandIsToldItsServersAndNoOthers(t *testing.T) {
	t.Setenv("AMQP_URL", "inherited")
	t.Setenv("PGHOSTADDR", "inherited")
	got, err := environment(experiment.Env{Actor: "a", URLs: map[string]string{postgres.Name: "postgres://me:p%40w@127.0.0.1:7/db?sslmode=disable"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"DATABASE_URL=postgresql://me:p%40w@127.0.0.1:7/db", "PGSSLMODE=disable",
		"JDBC_URL=jdbc:postgresql://127.0.0.1:7/db?password=p%40w&sslmode=disable&user=me",
		"PGPORT=7", "SPRING_DATASOURCE_PASSWORD=p@w", "FAULTWINDOW_ACTOR=a",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("%s is missing", want)
		}
	}
	if slices.Contains(got, "AMQP_URL=inherited") || slices.Contains(got, "PGHOSTADDR=inherited") {
		t.Error("an inherited server is still named")
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(`setup: [CREATE TABLE t (), ./migrate, {command: x}]
env: {A: "${PGHOST}"}
app: {command: x, port: 1, ready: {command: y}, ready-timeout: 1s}
actors: {a: &a {request: POST /x, headers: {A: b}, body: "{}", may-fail: true}, b: {<<: *a}}
workers: {w: {command: x, restart: true}}
queues: {q: [x, {id: m, body: y}]}
timeouts: {lock: 1s}
script: [{run: a, to: x}, {cut: b, at: before-ack}, {check: {actor: a, status: 200}}]
check: [x, {query: x, equals: [[1, true], [null, "y"]]}, {queue: q, length: 0}]
`)
	for text := range faultyFiles {
		f.Add(text)
	}
	namesALine := regexp.MustCompile(`e\.yaml:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := load(t, text)
		if err != nil && !namesALine.MatchString(err.Error()) {
			t.Fatalf("no line in %q", err)
		}
		if err == nil && slices.ContainsFunc(file.Experiment.Actors, func(a experiment.Actor) bool { return a.Run == nil || a.Name == "" }) {
			t.Fatal("an actor is incomplete")
		}
	})
}
