package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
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
	// Servers such as IIS ask for a client certificate in a second handshake.
	config.CipherSuites, config.Renegotiation = usualSuites, tls.RenegotiateOnceAsClient
	if p.tls != nil && host == hostOf(p.address) {
		config.ServerName = cmp.Or(p.tls.ServerName, host)
		if own := p.tls.Certificates; own != nil {
			// Go would hold it back from a server that lists other authorities, which curl does not.
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own[0], nil }
		}
	}
	if p.tls != nil && p.tls.InsecureSkipVerify {
		config.MinVersion, config.CipherSuites = tls.VersionTLS10, everySuite
		return config
	}
	name := config.ServerName
	config.VerifyConnection = func(state tls.ConnectionState) error {
		return p.verifier.verify(state.PeerCertificates, name, time.Now())
	}
	return config
}

var (
	// usualSuites adds to Go's the RSA key exchange, which curl and browsers still offer.
	usualSuites = append(idsOf(tls.CipherSuites()), tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA)
	everySuite = idsOf(append(tls.CipherSuites(), tls.InsecureCipherSuites()...))
)

func idsOf(suites []*tls.CipherSuite) (ids []uint16) {
	for _, suite := range suites {
		ids = append(ids, suite.ID)
	}
	return ids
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

// refusalPatience is how long a server that asked for our certificate has to object to it.
const refusalPatience = 2 * time.Second

// handshakeOnly is secure for a check that will read nothing. In TLS 1.3 a client is done
// before the server has looked at its certificate, so a server that asked for one gets a
// goodbye, and answers that with its own or with its refusal.
func (a *attempt) handshakeOnly(ctx context.Context, conn net.Conn, goodbye string) error {
	config := a.tlsFor(hostOf(a.address))
	own, asked := config.GetClientCertificate, false
	config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		asked = true
		if own == nil {
			return new(tls.Certificate), nil
		}
		return own(request)
	}
	secured, err := a.secure(ctx, conn, config)
	if err != nil {
		return err
	}
	a.stopClock()
	part(conn, func() {
		_, _ = io.WriteString(secured, goodbye)
		_ = secured.CloseWrite()
	})
	if !asked || secured.ConnectionState().Version < tls.VersionTLS13 {
		return nil
	}
	_ = secured.SetReadDeadline(time.Now().Add(refusalPatience)) // A closed connection fails the read too.
	_, err = secured.Read(make([]byte, 1))
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return err
	}
	return nil
}
