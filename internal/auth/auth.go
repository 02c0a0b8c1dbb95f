// Package auth finds out who is asking: from a bearer token, or from a session
// that a link, a password or an OpenID Connect provider opened. What they may then
// do is for package manage to say.
package auth

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/store"
)

// Refusal says why credentials were not accepted, in words fit to show to whoever
// presented them. Any other error of this package, but for a *limit.Error, is a
// failure of the database or the identity provider.
type Refusal string //nolint:errname // It is an answer to the caller, not a failure.

func (r Refusal) Error() string { return string(r) }

// ErrScope refuses a token that is genuine, but not meant for what it asks.
const ErrScope = Refusal("the token has none of the scopes " + ScopeRead + ", " + ScopeMember + " and " + ScopeAdmin)

// Authority issues and checks credentials. All that it must remember is in the
// database, so every instance gives the same answer; only the limits on attempts
// are counted by each instance alone.
type Authority struct {
	// Log gets each sign-in and each refusal. New sets it to discard them.
	Log *slog.Logger

	store    *store.Store
	settings func() config.Auth
	ownKey   []byte

	// One client that keeps guessing runs out long before the account is locked for all.
	byPair, byClient, byAccount *limit.Limiter
	// logged bounds the lines about attempts that cost their sender nothing.
	logged *limit.Limiter
	// hashing bounds the memory that passwords take while they are checked.
	hashing chan struct{}

	// transport reaches the identity provider.
	transport http.RoundTripper

	mu sync.Mutex
	// issuers has the identity provider under each of its names.
	issuers map[string]*issuer
	// scrapers has the expiry of each token that AdmitScraper last admitted.
	scrapers map[string]time.Time
}

// New returns an Authority, and makes the database's signing key if there is none
// yet. It calls settings on each use, so that a reload takes effect at once.
func New(ctx context.Context, st *store.Store, settings func() config.Auth) (*Authority, error) {
	key, err := st.SigningKey(ctx, rand.Text()+rand.Text())
	if err != nil {
		return nil, fmt.Errorf("reading the signing key: %w", err)
	}
	if s := settings(); s.Issuer != "" {
		assumed, _ := json.Marshal(map[string]string{s.AdminClaim: s.AdminValue}) // Text always encodes.
		if err := st.AssumeClaims(ctx, string(assumed)); err != nil {
			return nil, fmt.Errorf("recording the admin claim: %w", err)
		}
	}
	return &Authority{
		Log:       slog.New(slog.DiscardHandler),
		logged:    limit.New(1, time.Minute),
		store:     st,
		settings:  settings,
		ownKey:    []byte(key),
		byPair:    limit.New(5, time.Minute),
		byClient:  limit.New(60, 2*time.Second),
		byAccount: limit.New(30, 30*time.Second),
		hashing:   make(chan struct{}, 2),
		transport: http.DefaultTransport,
		issuers:   map[string]*issuer{},
		scrapers:  map[string]time.Time{},
	}, nil
}

func (a *Authority) key() []byte {
	if key := a.settings().JWTSecret; key != "" {
		return []byte(key)
	}
	return a.ownKey
}
