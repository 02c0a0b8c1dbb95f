package probe

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

const (
	threeDays = 3*monitor.Day + 30*time.Minute
	long      = 300 * monitor.Day
	fortnight = "[CERTIFICATE_EXPIRATION] > 14d"
)

func TestCertificateFaultsAreNamed(t *testing.T) {
	t.Parallel()
	ca := newAuthority()
	good, expired := serveHTTPS(t, ca.server(long), answerOK), serveHTTPS(t, ca.server(-time.Hour), answerOK)
	plain := serveHTTP(t, answerOK)
	for _, scheme := range []string{"https", "tls"} {
		as := func(url string) string { return scheme + "://127.0.0.1" + portOf(url) }
		expect(t, service{URL: secret.URL(as(good)), TLS: ca.trust(), Conditions: list(fortnight, "[IP] == 127.0.0.1")}, monitor.Up)
		expect(t, service{URL: secret.URL(as(good))}, monitor.Down, "unknown authority", "tls.ca")
		expect(t, service{URL: secret.URL(as(good)), TLS: &monitor.TLS{CA: ca.trust().CA, ServerName: "a.example.test"}}, monitor.Up)
		expect(t, service{URL: secret.URL(as(good)), TLS: &monitor.TLS{CA: ca.trust().CA, ServerName: "other.test"}}, monitor.Down, "not other.test")
		expect(t, service{URL: secret.URL(as(expired)), TLS: ca.trust()}, monitor.Down, "certificate expired on")
		expect(t, service{URL: secret.URL(as(expired)), TLS: &monitor.TLS{Insecure: true}, Warn: list(fortnight)}, monitor.Degraded, "expired 1h", "ago")
		expect(t, service{URL: secret.URL(as(plain))}, monitor.Down, "does not speak TLS")
	}
	expect(t, service{URL: secret.URL(plain), Conditions: list("[CERTIFICATE_EXPIRATION] < 14d")}, monitor.Down, "no certificate")
}

func TestACertificateThatShouldHaveBeenRenewedDegradesWithNoCondition(t *testing.T) {
	t.Parallel()
	ca := newAuthority()
	// Each certificate is 30 days old, so the last sixth of its life starts with 6 left.
	overdue, shortLived := serveHTTPS(t, ca.server(threeDays), answerOK), serveHTTPS(t, ca.server(7*monitor.Day), answerOK)
	expect(t, service{URL: secret.URL(overdue), TLS: ca.trust()}, monitor.Degraded, "the certificate expires soon: 3d left for 127.0.0.1")
	expect(t, service{URL: secret.URL(shortLived), TLS: ca.trust()}, monitor.Up)
	expect(t, service{URL: secret.URL(overdue), TLS: &monitor.TLS{Insecure: true}}, monitor.Up)
	expect(t, service{URL: secret.URL(overdue), TLS: ca.trust(), Conditions: list("[CERTIFICATE_EXPIRATION] > 48h")}, monitor.Up)
	expect(t, service{URL: secret.URL(overdue), TLS: ca.trust(), Warn: list("[CERTIFICATE_EXPIRATION] > 0")}, monitor.Up)
}

func TestAWarningOnTheCertificateSuitsATargetThatHasNone(t *testing.T) {
	t.Parallel()
	ca := newAuthority()
	expect(t, service{URL: secret.URL(serveHTTP(t, answerOK)), Warn: list(fortnight)}, monitor.Up)
	expect(t, service{URL: secret.URL("https://" + closedPort(t)), Conditions: list("[CONNECTED] == false"), Warn: list(fortnight, "[STATUS] == 200")}, monitor.Up)
	upgrade := serveHTTP(t, http.RedirectHandler(serveHTTPS(t, ca.server(threeDays), answerOK), http.StatusFound).ServeHTTP)
	expect(t, service{URL: secret.URL(upgrade), TLS: ca.trust(), Warn: list(fortnight)}, monitor.Degraded, "3d left")
}

func TestEarliestExpiryAlongRedirectsIsReportedWithItsHost(t *testing.T) {
	t.Parallel()
	ca := newAuthority()
	resolver := serveDNS(t, "first.example.test. A 127.0.0.1", "second.example.test. A 127.0.0.1")
	for host, left := range map[string][2]time.Duration{"first": {threeDays, long}, "second": {long, threeDays}} {
		second := serveHTTPS(t, ca.server(left[1]), answerOK)
		first := serveHTTPS(t, ca.server(left[0]), http.RedirectHandler("https://second.example.test"+portOf(second), http.StatusFound).ServeHTTP)
		s := service{URL: secret.URL("https://first.example.test" + portOf(first)), Resolver: secret.URL(resolver), TLS: ca.trust(), Warn: list(fortnight)}
		expect(t, s, monitor.Degraded, "3d left for "+host+".example.test")
	}
}

func TestAnIntermediateThatExpiresFirstCounts(t *testing.T) {
	t.Parallel()
	root := newAuthority()
	url := serveHTTPS(t, authority{root.sign(threeDays, true)}.server(long), answerOK)
	expect(t, service{URL: secret.URL(url), TLS: root.trust(), Warn: list(fortnight)}, monitor.Degraded, "3d left")
}

func TestRenewedCertificateIsSeenDespiteKeepAlive(t *testing.T) {
	t.Parallel()
	ca := newAuthority()
	var current atomic.Pointer[tls.Config]
	current.Store(ca.server(threeDays))
	url := serveHTTPS(t, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Load(), nil }}, answerOK)
	for _, warn := range [][]string{nil, {fortnight}} {
		p := compile(t, service{URL: secret.URL(url), KeepAlive: true, TLS: ca.trust(), Warn: warn}, Policy{})
		expectOf(t, p, monitor.Degraded)
		current.Store(ca.server(long))
		expectOf(t, p, monitor.Up)

		current.Store(ca.server(threeDays))
		expectOf(t, p, monitor.Up)
		p.kept.since = p.kept.since.Add(-maxConnectionAge)
		expectOf(t, p, monitor.Degraded)
	}
}

func TestClientCertificate(t *testing.T) {
	t.Parallel()
	ca := newAuthority()
	config := ca.server(long)
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	config.ClientCAs.AddCert(ca.Leaf)
	url := serveHTTPS(t, config, answerOK)
	expect(t, service{URL: secret.URL(url), TLS: ca.trust()}, monitor.Down)

	client, settings := ca.sign(long, false), ca.trust()
	settings.Cert, settings.Key = toPEM("CERTIFICATE", client.Leaf.Raw), secret.Text(toPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(client.PrivateKey))))
	expect(t, service{URL: secret.URL(url), TLS: settings}, monitor.Up)
}

func TestStartTLS(t *testing.T) {
	t.Parallel()
	ca := newAuthority()
	// A script alternates what the server says and what it then expects.
	serve := func(script ...string) string {
		return "starttls://" + listen(t, func(conn net.Conn) {
			for i := 0; say(conn, script[i]+"\r\n") && i+1 < len(script); i += 2 {
				command := make([]byte, 100)
				if n, _ := conn.Read(command); string(command[:n]) != script[i+1]+"\r\n" {
					t.Errorf("the server got %q, want %q", command[:n], script[i+1])
				}
			}
			stayOpen(tls.Server(conn, ca.server(threeDays)))
		})
	}
	for _, url := range []string{
		serve("220-mail\r\n220 ready", "EHLO [127.0.0.1]", "250-mail\r\n250-STARTTLS\r\n250 OK", "STARTTLS", "220 go"),
		serve("* OK ready", "a STARTTLS", "* CAPABILITY IMAP4rev1\r\na OK go") + "?protocol=imap",
		serve("+OK ready", "STLS", "+OK go") + "?protocol=pop3",
	} {
		expect(t, service{URL: secret.URL(url), TLS: ca.trust(), Warn: list(fortnight)}, monitor.Degraded, "3d left")
	}
	expect(t, service{URL: secret.URL(serve("554 no service"))}, monitor.Down, "greeted with", "554 no service")
	expect(t, service{URL: secret.URL(serve("220 ready", "EHLO [127.0.0.1]", "250 OK", "STARTTLS", "502 unknown"))}, monitor.Down, "STARTTLS", "502 unknown")
}
