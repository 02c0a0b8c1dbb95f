package probe

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

func TestARememberedChainIsRefusedOnceItIsSwappedOrShownForAnotherName(t *testing.T) {
	t.Parallel()
	ca := newAuthority()
	good := ca.server(long)
	stolen := &tls.Config{Certificates: []tls.Certificate{{Certificate: good.Certificates[0].Certificate, PrivateKey: ca.PrivateKey}}}
	var current atomic.Pointer[tls.Config]
	var elsewhere atomic.Bool
	url := serveHTTPS(t, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Load(), nil }},
		func(w http.ResponseWriter, r *http.Request) {
			if elsewhere.Load() {
				http.Redirect(w, r, "https://localhost"+portOf(r.Host), http.StatusFound)
			}
		})
	p := compile(t, service{URL: secret.URL(url), TLS: ca.trust()}, Policy{})
	for reason, shown := range map[string]*tls.Config{"unknown authority": newAuthority().server(long), "expired": ca.server(-time.Hour), "invalid signature": stolen} {
		current.Store(good)
		expectOf(t, p, monitor.Up)
		current.Store(shown)
		expectOf(t, p, monitor.Down, reason)
	}
	current.Store(good)
	elsewhere.Store(true)
	expectOf(t, p, monitor.Down, "not localhost")
}

func TestARememberedChainIsRefusedOutsideTheLifeOfAnyOfItsCertificates(t *testing.T) {
	t.Parallel()
	for short, name := range []string{"root", "intermediate", "leaf"} {
		left := []time.Duration{long, long, long}
		left[short] = time.Hour
		root := authority{authority{}.sign(left[0], true)}
		intermediate := authority{root.sign(left[1], true)}
		presented := []*x509.Certificate{intermediate.sign(left[2], false).Leaf, intermediate.Leaf}
		v := verifier{roots: x509.NewCertPool()}
		v.roots.AddCert(root.Leaf)
		for _, c := range []struct {
			after time.Duration
			valid bool
		}{{0, true}, {59 * time.Minute, true}, {61 * time.Minute, false}, {-31 * monitor.Day, false}} {
			if err := v.verify(presented, "127.0.0.1", time.Now().Add(c.after)); (err == nil) != c.valid {
				t.Errorf("with a %s that lasts an hour, after %s: %v", name, c.after, err)
			}
		}
		v.roots = x509.NewCertPool() // Only the memory can vouch for it now.
		if err := v.verify(presented, "127.0.0.1", time.Now()); err != nil {
			t.Errorf("the chain was not remembered: %v", err)
		}
	}
}

func TestAnIntermediateCountsForACertificateThatIsNotVerified(t *testing.T) {
	t.Parallel()
	url := serveHTTPS(t, authority{newAuthority().sign(threeDays, true)}.server(long), answerOK)
	r := expect(t, service{URL: secret.URL(url), TLS: &monitor.TLS{Insecure: true}, Warn: list(fortnight)}, monitor.Degraded, "3d left")
	if left := time.Until(r.CertificateEnds); (left - threeDays).Abs() > time.Minute {
		t.Errorf("the result says that %s are left", left)
	}
}
