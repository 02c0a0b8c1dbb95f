package probe

import (
	"compress/gzip"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

func TestAFailedCheckKeepsWhatItSawAndAGoodOneNothing(t *testing.T) {
	eachPath(t, func(t *testing.T, s service) {
		const key = "key-5f1e9c0a7b3d"
		ca := newAuthority()
		url := serveHTTPS(t, ca.server(long), func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/good" {
				return
			}
			for name, value := range map[string]string{
				"Retry-After": "30", "Set-Cookie": "id=SECRET-cookie-1", "X-Auth-Token": "SECRET", "Link": "/in?access_token=SECRET9x8y7z", "Content-Encoding": "gzip",
			} {
				w.Header().Set(name, value)
			}
			w.WriteHeader(http.StatusServiceUnavailable)
			packer := gzip.NewWriter(w)
			defer packer.Close()
			say(packer, "no upstream\nfor SECRET-cookie-1\x00"+strings.Repeat(r.Header.Get("X-Key")+" ", 2000))
		})
		s.URL, s.TLS, s.Headers = secret.URL("https://www.example.test."+portOf(url)), ca.trust(), secret.Headers{"X-Key": key}
		s.Resolver = secret.URL(serveDNS(t, "www.example.test. A 127.0.0.1"))
		result := expect(t, s, monitor.Down, "HTTP 503")
		trace, response := result.Detail.Trace, result.Response
		if p := trace.Phases; trace.Address != "127.0.0.1"+portOf(url) || p.DNS <= 0 || p.Connect <= 0 || p.TLS <= 0 || p.FirstByte <= 0 {
			t.Errorf("the trace is %+v", trace)
		}
		if kept := string(must(json.Marshal(result))); strings.Contains(kept, "SECRET") || strings.Contains(kept, key[:6]) {
			t.Errorf("a secret is in %s", kept)
		}
		if response.Status != 503 || !slices.Contains(response.Headers, monitor.Header{Name: "Retry-After", Value: "30"}) ||
			!strings.HasPrefix(response.Body, "no upstream\nfor [hidden] [hidden]") || len(response.Body) > monitor.MaxKeptBody || !response.BodyCut {
			t.Errorf("the response is %.600v", response)
		}
		if chain := response.Certificates; len(chain) != 2 || chain[0].Names != "*.example.test, 127.0.0.1" || chain[0].Issuer != chain[1].Subject {
			t.Errorf("the chain is %+v", chain)
		}

		s.URL += "/good"
		if good := expect(t, s, monitor.Up); !good.Detail.IsZero() || good.Response != nil || good.Readings.Phases.TLS <= 0 || good.Readings.CertificateExpires == 0 {
			t.Errorf("a good check has %+v", good)
		}
	})
}

func TestACheckThatGotNoResponseKeepsHowFarItGot(t *testing.T) {
	t.Parallel()
	closed := closedPort(t)
	if result := expect(t, service{URL: secret.URL("http://" + closed)}, monitor.Down); result.Detail.Trace.Address != closed || result.Response != nil {
		t.Errorf("%+v, %+v", result.Detail.Trace, result.Response)
	}
	result := expect(t, service{URL: secret.URL(serveHTTPS(t, newAuthority().server(long), answerOK))}, monitor.Down, "unknown authority")
	if result.Response == nil || len(result.Response.Certificates) != 2 || result.Detail.Trace.Phases.TLS <= 0 {
		t.Errorf("%+v", result.Response)
	}
	inside := service{URL: secret.URL("http://" + closed), Meta: monitor.Meta{Restricted: true}}
	if result := expect(t, inside, monitor.Down, "network policy"); result.Detail.Trace.Address != "" {
		t.Errorf("it tells of %s", result.Detail.Trace.Address)
	}
}

func TestABodyThatStallsDoesNotHoldUpTheEvidence(t *testing.T) {
	eachPath(t, func(t *testing.T, s service) {
		s.URL = secret.URL(serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusBadGateway)
			say(w, "the start")
			w.(http.Flusher).Flush()
			<-t.Context().Done()
		}))
		s.Timeout = 600 * short
		if result := expect(t, s, monitor.Down, "HTTP 502"); !result.Response.BodyCut {
			t.Errorf("%+v", result.Response)
		}
	})
}
