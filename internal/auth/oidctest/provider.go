// Package oidctest runs an OpenID Connect provider on loopback, for tests. It is as
// strict as a real one about the client, the redirect URL, PKCE and used codes.
package oidctest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
)

// The one client that the provider knows, and the audience of its API tokens.
const (
	ClientID     = "tocsin"
	ClientSecret = "client-secret-for-tests"
	Audience     = "tocsin-api"
)

// Claims are what a token says. A nil value takes a default claim out.
type Claims = map[string]any

// Provider signs in whoever SignInAs last named, with no page in between.
type Provider struct {
	// URL is the issuer.
	URL string
	// Handler answers as the server does, for a test that has no network.
	Handler http.Handler
	// UserInfo, unless nil, answers at the UserInfo endpoint in place of a bare sub.
	UserInfo http.HandlerFunc
	// AccessClaims, unless nil, make a sign-in's access token a JWT that has them.
	AccessClaims Claims

	t     testing.TB
	mu    sync.Mutex
	key   *ecdsa.PrivateKey
	keyID string
	user  Claims
	codes map[string]grant
	// holders has the sub of each access token.
	holders map[string]any
}

type grant struct {
	request url.Values
	user    Claims
}

// Start runs a provider until the test ends.
func Start(t testing.TB) *Provider {
	t.Helper()
	p := New(t, "")
	server := httptest.NewServer(p.Handler)
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// New returns a provider that does not listen.
func New(t testing.TB, issuer string) *Provider {
	t.Helper()
	mux := http.NewServeMux()
	p := &Provider{URL: issuer, Handler: mux, t: t, codes: map[string]grant{}, holders: map[string]any{}}
	p.Rotate()
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		p.reply(w, http.StatusOK, Claims{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize",
			"token_endpoint": p.URL + "/token", "jwks_uri": p.URL + "/keys", "userinfo_endpoint": p.URL + "/userinfo",
		})
	})
	mux.HandleFunc("GET /keys", p.keys)
	mux.HandleFunc("GET /authorize", p.authorize)
	mux.HandleFunc("POST /token", p.token)
	mux.HandleFunc("GET /userinfo", p.userInfo)
	return p
}

// SignInAs sets the claims of the next ID tokens. With nil, the user declines.
func (p *Provider) SignInAs(user Claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.user = user
}

// Rotate signs with a new key from now on, and withdraws the old one.
func (p *Provider) Rotate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		p.t.Fatal(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.key, p.keyID = key, rand.Text()
}

// Token signs an API token that lasts an hour, unless claims say otherwise.
func (p *Provider) Token(claims Claims) string {
	all := jwt.MapClaims{"iss": p.URL, "aud": Audience, "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	p.mu.Lock()
	defer p.mu.Unlock()
	token := jwt.NewWithClaims(jwt.SigningMethodES256, all)
	token.Header["kid"] = p.keyID
	text, err := token.SignedString(p.key)
	if err != nil {
		p.t.Error(err)
	}
	return text
}

func (p *Provider) keys(w http.ResponseWriter, _ *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reply(w, http.StatusOK, Claims{"keys": []any{
		Claims{"kty": "of-the-future", "kid": "unreadable"},
		jose.JSONWebKey{Key: p.key.Public(), KeyID: p.keyID, Use: "sig", Algorithm: "ES256"},
	}})
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	if q.Get("client_id") != ClientID || q.Get("response_type") != "code" || q.Get("code_challenge_method") != "S256" {
		http.Error(w, "want our client, the code flow and PKCE", http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	answer := url.Values{"state": {q.Get("state")}}
	if p.user == nil {
		answer.Set("error", "access_denied")
		answer.Set("error_description", "The user is not assigned to this application")
	} else {
		answer.Set("code", rand.Text())
		p.codes[answer.Get("code")] = grant{q, p.user}
	}
	http.Redirect(w, r, q.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound) //nolint:gosec // Each test has its own redirect URL.
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret {
		p.reply(w, http.StatusUnauthorized, Claims{"error": "invalid_client"})
		return
	}
	p.mu.Lock()
	g, ok := p.codes[r.PostFormValue("code")]
	delete(p.codes, r.PostFormValue("code"))
	p.mu.Unlock()
	if !ok || g.request.Get("redirect_uri") != r.PostFormValue("redirect_uri") ||
		g.request.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) {
		p.reply(w, http.StatusBadRequest, Claims{"error": "invalid_grant"})
		return
	}
	claims := Claims{"aud": ClientID, "nonce": g.request.Get("nonce")}
	maps.Copy(claims, g.user)
	access := rand.Text()
	if p.AccessClaims != nil {
		access = p.Token(p.AccessClaims)
	}
	p.mu.Lock()
	p.holders[access] = g.user["sub"]
	p.mu.Unlock()
	p.reply(w, http.StatusOK, Claims{"access_token": access, "token_type": "Bearer", "id_token": p.Token(claims)})
}

func (p *Provider) userInfo(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	sub, known := p.holders[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	p.mu.Unlock()
	switch {
	case !known:
		p.reply(w, http.StatusUnauthorized, Claims{"error": "invalid_token"})
	case p.UserInfo != nil:
		p.UserInfo(w, r)
	default:
		p.reply(w, http.StatusOK, Claims{"sub": sub})
	}
}

func (p *Provider) reply(w http.ResponseWriter, status int, body Claims) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		p.t.Log(err)
	}
}
