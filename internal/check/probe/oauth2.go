package probe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/tocsin/tocsin/internal/monitor"
)

// tokenCache holds a service's OAuth2 token from one check to the next.
type tokenCache struct {
	config  clientcredentials.Config
	current atomic.Pointer[oauth2.Token]
}

func compileOAuth2(settings *monitor.OAuth2, problems *Problems) *tokenCache {
	if settings == nil {
		return nil
	}
	if u, err := url.Parse(string(settings.TokenURL)); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		problems.add("oauth2.token-url", errors.New("give the http or https URL that issues tokens"))
	}
	if settings.ClientID == "" {
		problems.add("oauth2.client-id", errors.New("a client id is required"))
	}
	return &tokenCache{config: clientcredentials.Config{
		TokenURL: string(settings.TokenURL), ClientID: settings.ClientID, ClientSecret: string(settings.ClientSecret), Scopes: settings.Scopes,
	}}
}

// forget makes the next check buy a new token, since the target refused this one.
func (c *tokenCache) forget() { c.current.Store(nil) }

// authorize sets the attempt's bearer token, buying one if need be.
func (a *attempt) authorize(ctx context.Context) error {
	token := a.token.current.Load()
	if !token.Valid() {
		var err error
		token, err = a.token.config.Token(context.WithValue(ctx, oauth2.HTTPClient, a.sideClient()))
		if err != nil {
			return &sideError{"OAuth2 token", withoutDetail(err)}
		}
		a.token.current.Store(token)
		a.detour = time.Since(a.began)
	}
	a.bearer = token.AccessToken
	return nil
}

// withoutDetail drops the URL and the response body, either of which may hold a secret.
func withoutDetail(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("the server answered %d %s", refusal.Response.StatusCode, refusal.ErrorCode)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}

// sideClient reaches a party other than the target, under the same policy, proxy,
// resolver and authorities, but with no bearing on the facts of the check.
func (p *Probe) sideClient() *http.Client {
	side := &Probe{service: p.service, target: &url.URL{Scheme: "http"}, address: p.address, dialer: p.dialer, tls: p.tls}
	side.dialer.family = ""
	return &http.Client{Transport: roundTripper((&attempt{Probe: side}).roundTrip)}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
