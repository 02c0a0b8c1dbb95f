package probe

import (
	"crypto/tls"
	"crypto/x509"
	"time"

	"github.com/tocsin/tocsin/internal/check/condition"
	"github.com/tocsin/tocsin/internal/monitor"
)

// A certificate is overdue in the last sixth of its life, and for a fortnight at
// most. ACME clients renew with a third or more to go, so one that lives for days
// or hours is not flagged while its renewal works.
const (
	noticeShare = 6
	maxNotice   = 14 * monitor.Day
)

// noteCertificate keeps the earliest expiry of all the handshakes of a check.
func (a *attempt) noteCertificate(host string, state *tls.ConnectionState) {
	if state == nil || len(state.PeerCertificates) == 0 {
		return
	}
	first := firstToExpire(state)
	expiry := condition.Expiry{Of: host, Left: time.Until(first.NotAfter)}
	keepEarlier := func(seen *condition.Expiry) {
		if seen.Of == "" || expiry.Left < seen.Left {
			*seen = expiry
		}
	}
	keepEarlier(&a.facts.Certificate)
	// The date of a certificate that is not verified stops nobody. A service with
	// a condition on it has chosen its own notice.
	watched := len(state.VerifiedChains) > 0 && a.needs&condition.CertificateExpiration == 0
	if watched && expiry.Left < min(first.NotAfter.Sub(first.NotBefore)/noticeShare, maxNotice) {
		keepEarlier(&a.overdue)
	}
}

// firstToExpire is the certificate for which clients will start to refuse the
// server: the leaf or an intermediate of the chain that lasts longest. Roots are
// the clients' to renew.
func firstToExpire(state *tls.ConnectionState) *x509.Certificate {
	leaf := state.PeerCertificates[0]
	deciding := leaf
	for i, chain := range state.VerifiedChains {
		first := leaf
		for _, certificate := range chain[:len(chain)-1] {
			if certificate.NotAfter.Before(first.NotAfter) {
				first = certificate
			}
		}
		if i == 0 || first.NotAfter.After(deciding.NotAfter) {
			deciding = first
		}
	}
	return deciding
}
