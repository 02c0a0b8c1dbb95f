package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

const (
	issuerTimeout = 10 * time.Second
	// keysMaxAge bounds how long a key that the issuer withdrew is still trusted.
	keysMaxAge = 5 * time.Minute
	maxKeySet  = 1 << 20
)

// ErrIssuerAway is the failure to get the identity provider's settings or keys.
var ErrIssuerAway = errors.New("the identity provider cannot be reached")

// ShownCause words an ErrIssuerAway for anyone to read. The error's own text is for
// the log, since it may quote the provider's answer or name an inner address.
func ShownCause(err error) error {
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return fmt.Errorf("auth.issuer is %.200q, but the identity provider calls itself %.200q: the two must be equal, to the last slash", mismatch.Provided, mismatch.Discovered)
	}
	if errors.Is(err, errUserInfo) {
		return errors.New("the identity provider's UserInfo, which may have claims that decide your rights, has failed: try again, and see the log")
	}
	if errors.As(err, new(*url.Error)) {
		return errors.New("the identity provider does not answer")
	}
	return errors.New("the identity provider answers, but not with its settings and keys: check auth.issuer, and see the log")
}

// issuer is an OpenID Connect provider. It is first asked when it is needed, so
// that its outage cannot keep the monitor from starting.
//
// It keeps the keys itself because oidc.RemoteKeySet trusts a withdrawn key until
// it meets an unknown one, and asks the provider again for every forged token.
type issuer struct {
	url    string
	client *http.Client
	asks   *rate.Limiter
	asking singleflight.Group
	latest atomic.Pointer[published]
}

// published is what the provider said when it was last asked. If that failed, the
// endpoints and the keys are those from before.
type published struct {
	endpoint oauth2.Endpoint
	userInfo string
	keys     []jose.JSONWebKey
	askedAt  time.Time
	err      error
}

func newIssuer(url string, transport http.RoundTripper) *issuer {
	i := &issuer{
		url:    url,
		client: &http.Client{Timeout: issuerTimeout, Transport: transport},
		asks:   rate.NewLimiter(rate.Every(5*time.Second), 5),
	}
	i.latest.Store(&published{})
	return i
}

func (a *Authority) issuerAt(url string) *issuer {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.issuers[url] == nil {
		maps.DeleteFunc(a.issuers, func(known string, _ *issuer) bool { return !slices.Contains(issuerNames(url), known) })
		a.issuers[url] = newIssuer(url, a.transport)
	}
	return a.issuers[url]
}

// verify checks a token's signature, issuer, audience and times.
func (i *issuer) verify(ctx context.Context, text, audience string) (jwt.MapClaims, error) {
	return i.parse(ctx, text, jwt.WithAudience(audience), jwt.WithExpirationRequired())
}

// parse checks the signature and the issuer, the times that are there, and what more is asked.
func (i *issuer) parse(ctx context.Context, text string, more ...jwt.ParserOption) (jwt.MapClaims, error) {
	claims := jwt.MapClaims{}
	_, err := jwt.ParseWithClaims(text, claims, func(token *jwt.Token) (any, error) {
		id, _ := token.Header["kid"].(string)
		known := i.ask(ctx, func(p *published) bool { return len(p.keysFor(id).Keys) > 0 })
		if keys := known.keysFor(id); len(keys.Keys) > 0 || known.err == nil {
			return keys, nil
		}
		return nil, known.err
	}, append(more,
		jwt.WithValidMethods([]string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}),
		jwt.WithIssuer(i.url), jwt.WithStrictDecoding(),
		// The provider's clock is not ours, and its tokens are used the moment they are made.
		jwt.WithLeeway(5*time.Second))...)
	return claims, refusalOf(err)
}

// ask returns what the provider publishes, asking again if what we have is old or not enough.
func (i *issuer) ask(ctx context.Context, enough func(*published) bool) *published {
	if p := i.latest.Load(); enough(p) && time.Since(p.askedAt) < keysMaxAge {
		return p
	}
	<-i.asking.DoChan("", func() (any, error) {
		if i.asks.Allow() {
			next := *i.latest.Load()
			next.askedAt, next.err = time.Now(), nil
			// Others wait for this answer too, so one caller's leaving must not end it.
			if err := i.fetch(context.WithoutCancel(ctx), &next); err != nil {
				next.err = fmt.Errorf("%w: %w", ErrIssuerAway, err)
			}
			i.latest.Store(&next)
		}
		return struct{}{}, nil
	})
	return i.latest.Load()
}

func (i *issuer) fetch(ctx context.Context, into *published) error {
	base := discoveryBase(i.url)
	if base != i.url {
		// parse still holds each token to the issuer's name.
		ctx = oidc.InsecureIssuerURLContext(ctx, i.url)
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, i.client), base)
	if err != nil {
		return err
	}
	var settings oidc.ProviderConfig
	if err := provider.Claims(&settings); err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, settings.JWKSURL, nil)
	if err != nil {
		return err
	}
	resp, err := i.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxKeySet)).Decode(&set); err != nil || resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s with no key set", settings.JWKSURL, resp.Status)
	}
	into.endpoint, into.userInfo, into.keys = provider.Endpoint(), settings.UserInfoURL, nil
	for _, raw := range set.Keys {
		// RFC 7517 asks that keys of an unknown type be passed over.
		var key jose.JSONWebKey
		if json.Unmarshal(raw, &key) == nil && key.IsPublic() && key.Use != "enc" {
			into.keys = append(into.keys, key)
		}
	}
	return nil
}

func (p *published) keysFor(id string) (set jwt.VerificationKeySet) {
	for _, key := range p.keys {
		if id == "" || key.KeyID == id {
			set.Keys = append(set.Keys, key.Key)
		}
	}
	return set
}
