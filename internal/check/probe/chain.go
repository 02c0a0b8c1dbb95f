package probe

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"sync"
	"time"
)

// Verifying a chain's signatures is two thirds of an HTTPS check, and gives the same
// answer each time. A probe therefore remembers the exact chains that it has verified
// against its roots. Every check still makes a full handshake, in which the server
// proves that it has the leaf's key, and checks the name and the dates.
const (
	// keptChains allows for a target with several servers, and for its redirects.
	keptChains = 8
	// reverifyAfter lets a system whose verifier looks at revocations have its say.
	reverifyAfter = 6 * time.Hour
)

// verifier checks the chains that servers present. It is safe for concurrent use.
type verifier struct {
	// roots is nil for the system's.
	roots *x509.CertPool
	mu    sync.Mutex
	known []verifiedChain
}

type verifiedChain struct {
	digest [sha256.Size]byte
	host   string
	// Between from and until, every certificate up to the root is valid.
	from, until time.Time
	// deciding is the life of the certificate for which clients will first refuse it.
	deciding lifetime
}

type lifetime struct{ from, until time.Time }

func lifetimeOf(c *x509.Certificate) lifetime { return lifetime{c.NotBefore, c.NotAfter} }

func digestOf(presented []*x509.Certificate) (digest [sha256.Size]byte) {
	sum := sha256.New()
	for _, c := range presented {
		sum.Write(c.Raw) // DER gives its own length, so two lists cannot run together.
	}
	sum.Sum(digest[:0])
	return digest
}

// verify does what crypto/tls does for a client.
func (v *verifier) verify(presented []*x509.Certificate, host string, now time.Time) error {
	if len(presented) == 0 || host == "" {
		return errors.New("there is no certificate, or no name to check it for")
	}
	digest := digestOf(presented)
	if v.remembers(digest, host, now) && presented[0].VerifyHostname(host) == nil {
		return nil
	}
	options := x509.VerifyOptions{Roots: v.roots, Intermediates: x509.NewCertPool(), DNSName: host, CurrentTime: now}
	for _, c := range presented[1:] {
		options.Intermediates.AddCert(c)
	}
	chains, err := presented[0].Verify(options)
	if err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: presented, Err: err}
	}
	// Clients go on for as long as any chain is valid. Roots are theirs to renew.
	deciding := func(chain []*x509.Certificate) *x509.Certificate { return firstToExpire(chain[:max(len(chain)-1, 1)]) }
	best := slices.MaxFunc(chains, func(a, b []*x509.Certificate) int { return deciding(a).NotAfter.Compare(deciding(b).NotAfter) })
	entry := verifiedChain{digest: digest, host: host, until: now.Add(reverifyAfter), deciding: lifetimeOf(deciding(best))}
	for _, c := range best {
		if c.NotBefore.After(entry.from) {
			entry.from = c.NotBefore
		}
		if c.NotAfter.Before(entry.until) {
			entry.until = c.NotAfter
		}
	}
	v.remember(entry)
	return nil
}

func (v *verifier) remembers(digest [sha256.Size]byte, host string, now time.Time) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.ContainsFunc(v.known, func(c verifiedChain) bool {
		return c.digest == digest && c.host == host && !now.Before(c.from) && !now.After(c.until)
	})
}

func (v *verifier) remember(entry verifiedChain) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.known = slices.DeleteFunc(v.known, func(c verifiedChain) bool { return c.digest == entry.digest && c.host == entry.host })
	v.known = append(v.known[max(len(v.known)-keptChains+1, 0):], entry)
}

// deciding is the life of the certificate for which clients will start to refuse the
// server. For a chain that was not verified it goes by the names of the issuers.
func (v *verifier) deciding(presented []*x509.Certificate) (_ lifetime, verified bool) {
	digest := digestOf(presented)
	v.mu.Lock()
	defer v.mu.Unlock()
	if i := slices.IndexFunc(v.known, func(c verifiedChain) bool { return c.digest == digest }); i >= 0 {
		return v.known[i].deciding, true
	}
	chain := presented[:1:1]
	for range presented[1:] {
		issuers := slices.DeleteFunc(slices.Clone(presented), func(c *x509.Certificate) bool {
			return !bytes.Equal(c.RawSubject, chain[len(chain)-1].RawIssuer) || bytes.Equal(c.RawSubject, c.RawIssuer)
		})
		if len(issuers) == 0 {
			break
		}
		chain = append(chain, slices.MaxFunc(issuers, byExpiry))
	}
	return lifetimeOf(firstToExpire(chain)), false
}

func byExpiry(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }

func firstToExpire(chain []*x509.Certificate) *x509.Certificate {
	return slices.MinFunc(chain, byExpiry)
}
