package probe

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

func TestPostgresQuery(t *testing.T) {
	t.Parallel()
	s := service{URL: secret.URL(servers.PostgresURL(t))}
	expect(t, s, monitor.Up)
	expect(t, service{URL: s.URL, Body: "SELECT json_build_object('lag', 7), 2;", Conditions: list("[BODY].lag < 5")}, monitor.Down, "[BODY].lag (7) < 5")
	expect(t, service{URL: s.URL, Body: "SELECT 1 WHERE false", Conditions: list("[BODY] < 5")}, monitor.Down, "(no row)")
	expect(t, service{URL: s.URL, Body: "SELECT * FROM nope"}, monitor.Down, `relation "nope" does not exist (SQLSTATE 42P01)`)
	expect(t, service{URL: s.URL, Body: "SELECT repeat('x', 5000000)"}, monitor.Down, "limit of 4 MiB")
	expect(t, service{URL: s.URL, Body: "SELECT pg_sleep(30)", Timeout: short}, monitor.Down, "timed out after 1s")

	expect(t, service{URL: s.URL + "&search_path=shop", Body: "SHOW search_path", Conditions: list("[BODY] == shop")}, monitor.Up)

	other := must(url.Parse(string(s.URL)))
	other.Path, other.RawQuery = "/no_such_database", ""
	expect(t, service{URL: secret.URL(other.String())}, monitor.Down, "3D000")
}

func TestPostgresLoginBySCRAM(t *testing.T) {
	t.Parallel()
	// Not in t.TempDir, which a server that runs as another user cannot enter.
	rules := must(os.CreateTemp("", "pg_hba")) //nolint:usetesting // See above.
	t.Cleanup(func() { _ = os.Remove(rules.Name()) })
	say(rules, "host all all 127.0.0.1/32 scram-sha-256\n")
	if err := errors.Join(rules.Chmod(0o644), rules.Close()); err != nil {
		t.Fatal(err)
	}
	target := must(url.Parse(servers.OwnPostgres(t, servers.Settings{"hba_file": rules.Name()}).URL))
	expect(t, service{URL: secret.URL(target.String()), Body: "SELECT auth_method FROM pg_hba_file_rules", Conditions: list("[BODY] == scram-sha-256")}, monitor.Up)
	target.User = url.UserPassword("postgres", "wrong")
	expect(t, service{URL: secret.URL(target.String())}, monitor.Down, "password authentication failed", "28P01")
}

// askForPassword plays a server that records all that a client gives away.
func askForPassword(t *testing.T, config *tls.Config, got chan<- map[string]string) string {
	return listen(t, func(conn net.Conn) {
		if _, err := io.ReadFull(conn, make([]byte, 8)); err != nil {
			return
		}
		if config == nil {
			say(conn, "N")
		} else if say(conn, "S") {
			conn = tls.Server(conn, config)
		}
		backend := pgproto3.NewBackend(conn, conn)
		startup, err := backend.ReceiveStartupMessage()
		if err != nil {
			return
		}
		told := startup.(*pgproto3.StartupMessage).Parameters
		backend.Send(&pgproto3.AuthenticationCleartextPassword{})
		_ = backend.Flush()
		told["password"] = must(backend.Receive()).(*pgproto3.PasswordMessage).Password
		got <- told
		backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28P01", Message: "wrong password"})
		_ = backend.Flush()
	})
}

func TestPostgresCheckTakesNothingFromTheMachine(t *testing.T) {
	got := make(chan map[string]string, 1)
	address := askForPassword(t, nil, got)
	passwords := filepath.Join(t.TempDir(), "pgpass")
	if err := os.WriteFile(passwords, []byte("*:*:*:*:from-file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"PGPASSWORD": "from-env", "PGPASSFILE": passwords, "PGDATABASE": "from-env", "PGUSER": "from-env", "PGOPTIONS": "-c x=from-env",
		"PGHOST": t.TempDir(), "PGSSLMODE": "verify-full", "PGSSLROOTCERT": passwords, "PGSSLCERT": passwords, "PGTARGETSESSIONATTRS": "standby", "PGTZ": "Asia/Tokyo",
	} {
		t.Setenv(name, value)
	}
	if expect(t, service{URL: secret.URL("postgres://me@" + address)}, monitor.Down, "28P01"); t.Failed() {
		return
	}
	if told := <-got; len(told) != 4 || told["client_encoding"] != "UTF8" || told["user"] != "me" || told["password"] != "" || told["application_name"] != "tocsin" {
		t.Errorf("the server was told %v", told)
	}
}

func TestPostgresSSLMode(t *testing.T) {
	t.Parallel()
	ca, got := newAuthority(), make(chan map[string]string, 10)
	secure, plain := "postgres://me:pw@"+askForPassword(t, ca.server(long), got), "postgres://me:pw@"+askForPassword(t, nil, got)
	expect(t, service{URL: secret.URL(secure + "?sslmode=require")}, monitor.Down, "28P01")
	expect(t, service{URL: secret.URL(secure + "?sslmode=verify-full"), TLS: ca.trust()}, monitor.Down, "28P01")
	expect(t, service{URL: secret.URL(secure + "?sslmode=verify-full")}, monitor.Down, "unknown authority")
	expect(t, service{URL: secret.URL(secure), TLS: newAuthority().trust()}, monitor.Down, "unknown authority")
	expect(t, service{URL: secret.URL(plain + "?sslmode=require")}, monitor.Down, "does not offer TLS")
}

func TestAMQPLogin(t *testing.T) {
	t.Parallel()
	broker := must(url.Parse(servers.AMQPURL(t)))
	expect(t, service{URL: secret.URL(broker.String())}, monitor.Up)

	ca := newAuthority()
	secure := *broker
	secure.Scheme, secure.Host = "amqps", listen(t, func(conn net.Conn) { relay(tls.Server(conn, ca.server(threeDays)), broker.Host) })
	expect(t, service{URL: secret.URL(secure.String()), TLS: ca.trust(), Warn: list(fortnight)}, monitor.Degraded, "3d left")

	missing := *broker
	missing.Path = "/no-such-vhost"
	expect(t, service{URL: secret.URL(missing.String())}, monitor.Down, "AMQP", "vhost")
	stranger := *broker
	stranger.User = url.UserPassword("nobody", "wrong")
	expect(t, service{URL: secret.URL(stranger.String())}, monitor.Down, "AMQP", "password")
}
