package probe

import (
	"crypto/tls"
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
	first, verified := a.verifier.deciding(state.PeerCertificates)
	expiry := condition.Expiry{Of: host, At: first.until, Left: time.Until(first.until)}
	a.chain = state.PeerCertificates
	keepEarlier(&a.facts.Certificate, expiry)
	// The date of a certificate that is not verified stops nobody. A service with
	// a condition on it has chosen its own notice.
	watched := verified && a.needs&condition.CertificateExpiration == 0
	if watched && expiry.Left < min(first.until.Sub(first.from)/noticeShare, maxNotice) {
		keepEarlier(&a.overdue, expiry)
	}
}

func keepEarlier(seen *condition.Expiry, other condition.Expiry) {
	if other.Of != "" && (seen.Of == "" || other.Left < seen.Left) {
		*seen = other
	}
}
