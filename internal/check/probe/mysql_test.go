package probe

import (
	"net"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit"
)

func TestMySQL(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	small := []string{"--no-defaults", "--datadir=" + d.path("data"), "--user=" + d.user, "--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M", "--innodb-flush-method=nosync"}
	d.run("", "mariadb-install-db", append(small, "--skip-test-db", "--skip-name-resolve", "--force")...)
	setup := d.write("setup.sql", "CREATE DATABASE shop;\nGRANT ALL ON shop.* TO ann@'127.0.0.1' IDENTIFIED BY '"+awkwardPassword+"';\n")
	d.start("mariadbd", append(small, "--bind-address=127.0.0.1", "--port="+portNumber(d.plain), "--socket=mysql.sock", "--skip-name-resolve",
		"--init-file="+setup, "--ssl-cert="+d.path("cert.pem"), "--ssl-key="+d.path("key.pem"))...)
	url := at("mysql://ann@", d.plain, "/shop")
	asking := func(parameters, statement string, conditions ...string) service {
		return service{URL: url + at(parameters), Password: awkwardPassword, Body: statement, Conditions: conditions}
	}
	testkit.Eventually(t, "MariaDB has started", func() bool {
		result, _ := compile(t, asking("", ""), Policy{}).Check(t.Context())
		return result.Status == monitor.Up
	})
	expect(t, service{URL: url, Password: "wrong-one"}, monitor.Down, "Access denied", "error 1045")
	expect(t, asking("x", ""), monitor.Down, "shopx")

	expect(t, asking("", "SELECT JSON_OBJECT('lag', 7), 2", "[BODY].lag < 5"), monitor.Down, "[BODY].lag (7) < 5")
	expect(t, asking("", "SELECT 12345678 UNION SELECT 2", "[BODY] == 12345678"), monitor.Up)
	expect(t, asking("", "SELECT 1 FROM DUAL WHERE false", "[BODY] < 5"), monitor.Down, "(no row)")
	expect(t, asking("", "SELECT NULL", "[BODY] != 5"), monitor.Down, "(NULL)")
	expect(t, asking("", "DO 1"), monitor.Up)
	expect(t, asking("", "SELECT * FROM nope"), monitor.Down, "doesn't exist")
	expect(t, asking("", "SELECT REPEAT('x', 5000000)"), monitor.Down, "limit of 4 MiB")
	slow := asking("", "SELECT SLEEP(30)")
	slow.Timeout = short
	expect(t, slow, monitor.Down, "timed out after 1s")

	const encrypted = "SELECT variable_value <> '' FROM information_schema.session_status WHERE variable_name = 'Ssl_version'"
	expect(t, asking("", encrypted, "[BODY] == 1", "[CERTIFICATE_EXPIRATION] > 90d"), monitor.Up)
	expect(t, asking("?ssl-mode=disabled", encrypted, "[BODY] == 0"), monitor.Up)
	verified := asking("?ssl-mode=VERIFY_IDENTITY", "")
	expect(t, verified, monitor.Down, "unknown authority")
	verified.TLS = d.authority.trust()
	expect(t, verified, monitor.Up)
	d.expectGuards(url)
}

func TestMySQLBelievesNoLength(t *testing.T) {
	t.Parallel()
	packet := func(sequence byte, payload string) string {
		return string([]byte{byte(len(payload)), 0, 0, sequence}) + payload
	}
	greeting := packet(0, "\x0a8.0\x00"+strings.Repeat("\x01", 12)+"\x00\x01\x82\x21\x02\x00\x08\x00\x15"+
		strings.Repeat("\x00", 10)+strings.Repeat("\x01", 12)+"\x00mysql_native_password\x00")
	// answer lets anyone in, and gives this result for any statement.
	answer := func(result string) string {
		return listen(t, func(conn net.Conn) {
			for _, reply := range []string{greeting, packet(2, "\x00\x00\x00\x02\x00\x00\x00"), result} {
				say(conn, reply)
				_, _ = conn.Read(make([]byte, 4096))
			}
		})
	}
	for address, reason := range map[string]string{
		answer(packet(1, "\xfe\x00\x00\x00\x00\x01\x00\x00\x00")):   "does not speak",
		answer(packet(1, "\xfb/etc/hostname")):                      "never sends",
		answering(t, packet(0, "\xff\x10\x04Too many connections")): "Too many connections",
		answering(t, "SSH-2.0-other\r\n"):                           "does not speak",
		answering(t, greeting) + "?ssl-mode=REQUIRED":               "does not offer TLS",
	} {
		expect(t, service{URL: at("mysql://ann:secret@", address)}, monitor.Down, reason)
	}
}
