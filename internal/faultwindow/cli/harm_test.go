package cli_test

import (
	"context"
	"crypto/rand"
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
)

// neighbour is a developer's own database and role, on the server that experiments use.
type neighbour struct {
	*testing.T
	conn            *pgx.Conn
	url, name, role string
}

func newNeighbour(t *testing.T) *neighbour {
	n := &neighbour{T: t, url: servers.PostgresURL(t), role: "dev_" + strings.ToLower(rand.Text())}
	var err error
	n.conn, err = pgx.Connect(t.Context(), n.url)
	check(t, err)
	n.name = n.conn.Config().Database
	n.exec("CREATE TABLE orders AS SELECT 42 n; CREATE ROLE " + n.role)
	t.Cleanup(func() {
		var left string
		ctx := context.WithoutCancel(t.Context())
		check(t, n.conn.QueryRow(ctx, "SELECT concat((SELECT n FROM orders), (SELECT rolsuper FROM pg_roles WHERE rolname = $1))", n.role).Scan(&left))
		if left != "42f" {
			t.Errorf("the neighbour's row and role are now %q", left)
		}
		_, err := n.conn.Exec(ctx, "DROP ROLE "+n.role)
		check(t, errors.Join(err, n.conn.Close(ctx)))
	})
	return n
}

func (n *neighbour) exec(sql string) {
	n.Helper()
	_, err := n.conn.Exec(n.Context(), sql)
	check(n.T, err)
}

const idle = "actors: {a: psql -Xc 'SELECT now()'}\n"

func TestADumpThatDropsItsDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	n := newNeighbour(t)
	dump, err := exec.CommandContext(t.Context(), "pg_dump", "--create", "--clean", n.url).Output()
	check(t, err)
	expect(t, 2, n.name+" is not the experiment's database", "explore", save(t, idle+"setup: psql -Xf dump.sql", "dump.sql", string(dump)))
}

func TestACommandReachesTheExperimentsDatabaseWhicheverItNames(t *testing.T) {
	t.Parallel()
	n := newNeighbour(t)
	expect(t, 0, "held", "explore", save(t, fmt.Sprintf(`setup: CREATE TABLE orders AS SELECT 1 n
before-each: psql -Xd %s -c 'DELETE FROM orders'
actors: {a: psql -Xd %[1]s -c 'INSERT INTO orders VALUES (2)'}
check:
  - {query: TABLE orders, equals: 2}
  - psql -Xd %[1]s -c 'TRUNCATE orders'`, n.name)))
}

func TestWhatWouldChangeTheServerIsRefusedWhoeverSendsIt(t *testing.T) {
	t.Parallel()
	n := newNeighbour(t)
	for file, cause := range map[string]string{
		idle + "setup: DROP DATABASE " + n.name + " WITH (FORCE);":                               "not the experiment's database",
		idle + "setup: DO $$ BEGIN EXECUTE 'ALTER ROLE " + n.role + " SUPERUSER'; END $$;":       "did not make " + n.role,
		idle + "before-each: psql -Xc 'DROP ROLE " + n.role + "' || true":                        "did not make " + n.role,
		idle + "check: {query: 'ALTER DATABASE " + n.name + " CONNECTION LIMIT 0', equals: []}":  "not the experiment's database",
		idle + "check: psql -Xc 'ALTER SYSTEM RESET work_mem'":                                   "would change the server",
		"actors: {a: {command: psql -Xc 'ALTER ROLE " + n.role + " SUPERUSER', may-fail: true}}": "did not make " + n.role,
	} {
		expect(t, 2, cause, "explore", save(t, file))
	}
	others := "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '" + n.name + "';"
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
	role := n.role + "_app"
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
	check(t, n.conn.QueryRow(t.Context(), "SELECT to_regrole($1) IS NOT NULL", role).Scan(&left))
	if left {
		t.Error("the role is left behind")
	}
}

func TestRowLevelSecurityHidesNoRowFromACheckOrAReset(t *testing.T) {
	t.Parallel()
	server := servers.OwnPostgres(t, nil)
	conn, err := pgx.Connect(t.Context(), server.URL)
	check(t, err)
	_, err = conn.Exec(t.Context(), "CREATE ROLE plain LOGIN CREATEDB PASSWORD 'plain'")
	check(t, errors.Join(err, conn.Close(t.Context())))
	address, err := url.Parse(server.URL)
	check(t, err)
	address.User = url.UserPassword("plain", "plain")

	const hidden = `setup: |
  CREATE TABLE notes (n int PRIMARY KEY);
  ALTER TABLE notes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
  CREATE POLICY blind ON notes FOR INSERT WITH CHECK (true);
actors: {a: psql -Xc 'INSERT INTO notes VALUES (1)', b: psql -Xc 'INSERT INTO notes VALUES (2)'}
`
	for rest, want := range map[string]string{
		"": "row-level security",
		"check: {query: SELECT count(*) FROM notes, equals: 0}": "row-level security",
		"check: psql -Xc 'TABLE notes'":                         "row-level security",
		"check: {actor: a, status: 0}":                          "held", // A row that stayed would break the second schedule.
	} {
		if output, _ := command(t, address.String(), "explore", save(t, hidden+rest)).CombinedOutput(); !strings.Contains(string(output), want) {
			t.Errorf("%s: want %q in %s", rest, want, output)
		}
	}
}
