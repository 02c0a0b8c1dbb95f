package probe

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"math/big"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// deviceCertificate signs itself with an RSA key, and has the serial number 0x7f7f.
var deviceCertificate = sync.OnceValue(func() tls.Certificate {
	key := must(rsa.GenerateKey(rand.Reader, 1024))
	template := &x509.Certificate{SerialNumber: big.NewInt(0x7f7f), NotAfter: time.Now().Add(long), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	return tls.Certificate{Certificate: [][]byte{must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}, PrivateKey: key}
})

func listenTLS(t *testing.T, config *tls.Config) string {
	return listen(t, func(conn net.Conn) {
		secured := tls.Server(conn, config)
		if _, err := http.ReadRequest(bufio.NewReader(secured)); err == nil {
			say(secured, "HTTP/1.1 200 OK\r\nOdd(name): 1\r\nContent-Length: 0\r\n\r\n")
		}
	})
}

func TestOldTLSNeedsInsecureUnlessBrowsersStillSpeakIt(t *testing.T) {
	eachPath(t, func(t *testing.T, s service) {
		device := deviceCertificate()
		trusted := &monitor.TLS{CA: toPEM("CERTIFICATE", device.Certificate[0])}
		negative := tls.Certificate{PrivateKey: device.PrivateKey, Certificate: [][]byte{bytes.Replace(device.Certificate[0], []byte{2, 2, 0x7f, 0x7f}, []byte{2, 2, 0x8f, 0x7f}, 1)}}
		for _, c := range []struct {
			server    *tls.Config
			byDefault monitor.Status
		}{
			{&tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256}}, monitor.Up},
			{&tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_3DES_EDE_CBC_SHA}}, monitor.Down},
			{&tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS10}, monitor.Down},
			{&tls.Config{Certificates: []tls.Certificate{negative}}, monitor.Down},
		} {
			c.server.Certificates = append(c.server.Certificates, device)[:1]
			s.URL, s.TLS = secret.URL("https://"+listenTLS(t, c.server)), trusted
			expect(t, s, c.byDefault)
			s.TLS = &monitor.TLS{Insecure: true}
			expect(t, s, monitor.Up)
		}
	})
}

func TestAServerThatRefusesOurCertificateAfterTheHandshakeIsDown(t *testing.T) {
	t.Parallel()
	ca := newAuthority()
	config := ca.server(long)
	config.MinVersion, config.ClientAuth, config.ClientCAs = tls.VersionTLS13, tls.RequireAndVerifyClientCert, x509.NewCertPool()
	config.ClientCAs.AddCert(ca.Leaf)
	with := func(issuer authority) *monitor.TLS {
		own, settings := issuer.sign(long, false), ca.trust()
		settings.Cert, settings.Key = toPEM("CERTIFICATE", own.Leaf.Raw), secret.Text(toPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(own.PrivateKey))))
		return settings
	}
	mail := listen(t, func(conn net.Conn) {
		say(conn, "+OK\r\n")
		_, _ = bufio.NewReader(conn).ReadString('\n')
		say(conn, "+OK\r\n")
		stayOpen(tls.Server(conn, config))
	})
	for _, url := range []secret.URL{secret.URL("tls://" + listenTLS(t, config)), secret.URL("starttls://" + mail + "?protocol=pop3")} {
		expect(t, service{URL: url, TLS: with(ca)}, monitor.Up)
		expect(t, service{URL: url, TLS: ca.trust()}, monitor.Down, "refused the TLS handshake", "certificate required")
		expect(t, service{URL: url, TLS: with(newAuthority())}, monitor.Down, "refused the TLS handshake", "unknown certificate authority")
	}
}
