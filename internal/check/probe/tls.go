package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

func compileTLS(settings *monitor.TLS, problems *Problems) *tls.Config {
	if settings == nil {
		return nil
	}
	config := &tls.Config{InsecureSkipVerify: settings.Insecure, ServerName: settings.ServerName} //nolint:gosec // The service asks for it.
	if settings.CA != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(settings.CA)) {
			problems.add("tls.ca", errors.New("it holds no certificate in PEM form (-----BEGIN CERTIFICATE-----)"))
		}
	}
	switch {
	case settings.Cert == "" && settings.Key == "":
	case settings.Key == "":
		problems.add("tls.cert", errors.New("a client certificate needs its tls.key too"))
	case settings.Cert == "":
		problems.add("tls.key", errors.New("a key needs its tls.cert too"))
	default:
		pair, err := tls.X509KeyPair([]byte(settings.Cert), []byte(settings.Key))
		problems.add("tls.cert", err)
		config.Certificates = []tls.Certificate{pair}
	}
	return config
}

// tlsFor returns the settings for a handshake with host. The server name and the
// client certificate are meant for the service's own host, not for one that it
// redirects to.
func (p *Probe) tlsFor(host string) *tls.Config {
	config := &tls.Config{ServerName: host, InsecureSkipVerify: true} //nolint:gosec // VerifyConnection takes over.
	if p.tls != nil && host == hostOf(p.address) {
		config.ServerName, config.Certificates = cmp.Or(p.tls.ServerName, host), p.tls.Certificates
	}
	if name := config.ServerName; p.tls == nil || !p.tls.InsecureSkipVerify {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			return p.verifier.verify(state.PeerCertificates, name, time.Now())
		}
	}
	return config
}

// secure runs a TLS handshake on conn, which stays the caller's to close.
func (a *attempt) secure(ctx context.Context, conn net.Conn, config *tls.Config) (*tls.Conn, error) {
	a.enter(handshaking)
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	state := secured.ConnectionState()
	a.noteCertificate(config.ServerName, &state)
	a.enter(waiting)
	return secured, nil
}
