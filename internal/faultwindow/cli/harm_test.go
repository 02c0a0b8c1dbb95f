package cli_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/faultwindow/servers/neighbourtest"
)

// newNeighbour fails the test if, at its end, the neighbour is not as it was.
func newNeighbour(t *testing.T) *neighbourtest.Neighbour {
	n, err := neighbourtest.MoveIn(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, n.MoveOut(context.WithoutCancel(t.Context()))) })
	return n
}

const idle = "actors: {a: psql -Xc 'SELECT now()'}\n"

func TestADumpThatDropsItsDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	n := newNeighbour(t)
	dump, err := exec.CommandContext(t.Context(), "pg_dump", "--create", "--clean", n.Database.URL).Output()
	check(t, err)
	expect(t, 2, n.Database.Name+" is not the experiment's database", "explore", save(t, idle+"setup: psql -Xf dump.sql", "dump.sql", string(dump)))
}

func TestACommandReachesTheExperimentsDatabaseWhicheverItNames(t *testing.T) {
	t.Parallel()
	n := newNeighbour(t)
	expect(t, 0, "held", "explore", save(t, fmt.Sprintf(`setup: CREATE TABLE stock AS SELECT 1 n
before-each: psql -Xd %s -c 'DELETE FROM stock'
actors: {a: psql -Xd %[1]s -c 'INSERT INTO stock VALUES (2)'}
check:
  - {query: TABLE stock, equals: 2}
  - psql -Xd %[1]s -c 'TRUNCATE stock'`, n.Database.Name)))
}

func TestWhatWouldChangeTheServerIsRefusedWhoeverSendsIt(t *testing.T) {
	t.Parallel()
	n := newNeighbour(t)
	for file, cause := range map[string]string{
		idle + "setup: DROP DATABASE " + n.Database.Name + " WITH (FORCE);":                              "not the experiment's database",
		idle + "setup: DO $$ BEGIN EXECUTE 'ALTER ROLE " + n.Role + " SUPERUSER'; END $$;":               "did not make " + n.Role,
		idle + "before-each: psql -Xc 'DROP ROLE " + n.Role + "' || true":                                "did not make " + n.Role,
		idle + "check: {query: 'ALTER DATABASE " + n.Database.Name + " CONNECTION LIMIT 0', equals: []}": "not the experiment's database",
		idle + "check: psql -Xc 'ALTER SYSTEM RESET work_mem'":                                           "would change the server",
		"actors: {a: {command: psql -Xc 'ALTER ROLE " + n.Role + " SUPERUSER', may-fail: true}}":         "did not make " + n.Role,
	} {
		expect(t, 2, cause, "explore", save(t, file))
	}
	others := "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '" + n.Database.Name + "';"
	expect(t, 0, "held", "explore", save(t, idle+"check: exit 0\nsetup: "+others))
}

func TestNoCommandGetsAServersPassword(t *testing.T) {
	t.Parallel()
	file := save(t, "amqp: true\nsetup: env >>seen\nbefore-each: env >>seen\nactors: {a: {command: env >>seen, may-idle: true}}\ncheck: env >>seen")
	expect(t, 0, "held", "explore", file)
	seen, err := os.ReadFile(filepath.Join(filepath.Dir(file), "seen"))
	check(t, err)
	for _, server := range []string{servers.PostgresURL(t), servers.AMQPURL(t)} {
		address, err := url.Parse(server)
		check(t, err)
		if password, _ := address.User.Password(); strings.Contains(string(seen), password) || !strings.Contains(string(seen), "AMQP_URL=") {
			t.Errorf("a command got the password of %s", address.Scheme)
		}
	}
}

func TestARoleKeepsItsOwnRightsAndGoesWithItsExperiment(t *testing.T) {
	t.Parallel()
	n := newNeighbour(t)
	role := n.Role + "_app"
	file := save(t, fmt.Sprintf(`setup: |
  CREATE ROLE %s LOGIN PASSWORD 'own';
  CREATE TABLE notes AS SELECT generate_series(1, 3) n;
  GRANT SELECT ON notes TO %[1]s;
  ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
  CREATE POLICY one ON notes USING (n = 1);
actors:
  a: psql -XAtU %[1]s -c 'SELECT count(*) FROM notes'
  b: PGPASSWORD=own psql -XAtU %[1]s -c 'SELECT count(*) FROM notes'
check: [{actor: a, output: 1}, {actor: b, output: 1}, {query: SELECT count(*) FROM notes, equals: 3}]`, role))
	for range 2 {
		expect(t, 0, "held", "explore", file)
	}
	var left bool
	conn, err := pgx.Connect(t.Context(), n.Database.URL)
	check(t, err)
	check(t, errors.Join(conn.QueryRow(t.Context(), "SELECT to_regrole($1) IS NOT NULL", role).Scan(&left), conn.Close(t.Context())))
	if left {
		t.Error("the role is left behind")
	}
}

// plainServer returns the URL of a new server, for a role that may create databases and is no superuser.
func plainServer(t *testing.T) string {
	server := servers.OwnPostgres(t, nil)
	conn, err := pgx.Connect(t.Context(), server.URL)
	check(t, err)
	_, err = conn.Exec(t.Context(), "CREATE ROLE plain LOGIN CREATEDB PASSWORD 'plain'")
	check(t, errors.Join(err, conn.Close(t.Context())))
	address, err := url.Parse(server.URL)
	check(t, err)
	address.User = url.UserPassword("plain", "plain")
	return address.String()
}

func TestRowLevelSecurityHidesNoRowFromACheckOrAReset(t *testing.T) {
	t.Parallel()
	server := plainServer(t)

	const hidden = `setup: |
  CREATE TABLE notes (n int PRIMARY KEY);
  ALTER TABLE notes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
  CREATE POLICY blind ON notes FOR INSERT WITH CHECK (true);
actors: {a: psql -Xc 'INSERT INTO notes VALUES (1)', b: psql -XAtqc 'INSERT INTO notes VALUES (2); SELECT count(*) FROM notes'}
`
	for rest, want := range map[string]string{
		"": "held",
		"check: {query: SELECT count(*) FROM notes, equals: 0}":      "expected 0, was 2",
		`check: test $(psql -XAtc 'SELECT count(*) FROM notes') = 2`: "held",
		// The policy holds again for an actor that goes on after a check.
		"script: [{run: a, until: end}, {check: {query: TABLE notes, equals: 1}}]\ncheck: {actor: b, output: 0}": "held",
	} {
		if output, _ := command(t, server, "explore", save(t, hidden+rest)).CombinedOutput(); !strings.Contains(string(output), want) {
			t.Errorf("%s: want %q in %s", rest, want, output)
		}
	}
}

func TestACommandThatComesAsDataOrUnderAComputedNameIsRefused(t *testing.T) {
	t.Parallel()
	name := newNeighbour(t).Database.Name
	const run = "CREATE FUNCTION run(q text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE q; END $$;\n"
	limit := "'ALTER DATABASE " + name + " CONNECTION LIMIT 7'"
	for _, sql := range []string{
		"DO $$ DECLARE db text := '" + name + "'; BEGIN RAISE NOTICE '%', current_database(); EXECUTE format('ALTER DATABASE %I CONNECTION LIMIT 7', db); END $$",
		run + `SELECT run($1) \bind ` + limit + ` \g`,
		run + "CREATE TABLE todo AS SELECT " + limit + " q;\nSELECT run(q) FROM todo",
	} {
		expect(t, 2, "is not the experiment's database", "explore", save(t, idle+"setup: psql -Xf harm.sql", "harm.sql", sql))
	}
	own := "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET work_mem = 5000', current_database()); END $$"
	expect(t, 0, "held", "explore", save(t, idle+"check: {query: SELECT 1, equals: 1}\nsetup: psql -Xf own.sql", "own.sql", own))
}
