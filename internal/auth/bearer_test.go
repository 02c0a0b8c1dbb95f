package auth

import (
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

const signingSecret = "0123456789abcdef0123456789abcdef"

// must returns the value of a call that the test does not expect to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sqlite(t *testing.T) *store.Store {
	t.Helper()
	return storetest.Open(t, filepath.Join(t.TempDir(), "tocsin.db"))
}

func authority(t *testing.T, st *store.Store, settings config.Auth) *Authority {
	t.Helper()
	return must(New(t.Context(), st, func() config.Auth { return settings }))
}

func bearing(token string) *http.Request {
	return &http.Request{Header: http.Header{"Authorization": {"Bearer " + token}}}
}

func (a *Authority) bearer(token string) (Principal, error) { return a.Authenticate(bearing(token)) }

func issue(t *testing.T, a *Authority, subject, scope string) (text, id string) {
	t.Helper()
	text, record, err := a.Issue(t.Context(), Grant{Subject: subject, Scope: scope, TTL: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	return text, record.ID
}

// signed makes a token as another program would. A nil value takes a claim out.
func signed(method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"sub": "ann", "scope": "monitor", "exp": time.Now().Add(time.Hour).Unix()}
	for name, value := range changes {
		claims[name] = value
		if value == nil {
			delete(claims, name)
		}
	}
	return must(jwt.NewWithClaims(method, claims).SignedString(key))
}

func hs256(changes jwt.MapClaims) string {
	return signed(jwt.SigningMethodHS256, []byte(signingSecret), changes)
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (a *Authority) wantBearer(t *testing.T, what, token string, want error) {
	t.Helper()
	_, err := a.bearer(token)
	wantError(t, what, err, want)
}

func TestATokenNeedsOurSignatureItsClaimsAndAScope(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		a := authority(t, st, config.Auth{JWTSecret: signingSecret})
		for name, c := range map[string]struct {
			token string
			admin bool
			err   error
		}{
			"member":              {token: hs256(nil)},
			"admin among others":  {token: hs256(jwt.MapClaims{"scope": "openid monitor.admin"}), admin: true},
			"scp as a list":       {token: hs256(jwt.MapClaims{"scope": nil, "scp": []string{"monitor.admin"}}), admin: true},
			"odd jti":             {token: hs256(jwt.MapClaims{"jti": "a\x00b"})},
			"similar scope":       {token: hs256(jwt.MapClaims{"scope": "monitor.administrator monitoring"}), err: ErrScope},
			"no scope":            {token: hs256(jwt.MapClaims{"scope": nil}), err: ErrScope},
			"no subject":          {token: hs256(jwt.MapClaims{"sub": nil}), err: errMalformed},
			"subject with a NUL":  {token: hs256(jwt.MapClaims{"sub": "a\x00"}), err: errMalformed},
			"no expiry":           {token: hs256(jwt.MapClaims{"exp": nil}), err: errMalformed},
			"expired":             {token: hs256(jwt.MapClaims{"exp": time.Now().Unix() - 1}), err: errExpired},
			"not yet valid":       {token: hs256(jwt.MapClaims{"nbf": time.Now().Unix() + 600}), err: errEarly},
			"unsigned":            {token: signed(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil), err: errSignature},
			"another key":         {token: signed(jwt.SigningMethodHS256, []byte("x"+signingSecret), nil), err: errSignature},
			"the database's key":  {token: signed(jwt.SigningMethodHS256, a.ownKey, nil), err: errSignature},
			"another algorithm":   {token: signed(jwt.SigningMethodHS512, []byte(signingSecret), nil), err: errSignature},
			"not a token":         {token: "a.b.c", err: errMalformed},
			"nothing":             {token: "", err: errMalformed},
			"longer than allowed": {token: hs256(jwt.MapClaims{"pad": strings.Repeat("x", maxToken)}), err: errTooLong},
		} {
			p, err := a.bearer(c.token)
			wantError(t, name, err, c.err)
			if p.Admin != c.admin || (p.Subject == "ann") != (c.err == nil) {
				t.Errorf("%s: got %+v", name, p)
			}
		}
	})
}

func TestInstancesShareTheKeyAndEveryRevocation(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		one, two := authority(t, st, config.Auth{}), authority(t, st, config.Auth{})
		byID, id := issue(t, one, "ann", ScopeMember)
		byText, _ := issue(t, one, "ann", ScopeMember)
		spared, _ := issue(t, one, "ann", ScopeMember)
		two.wantBearer(t, "before", byID, nil)

		wantError(t, "revoking", errors.Join(one.Revoke(t.Context(), id), one.Revoke(t.Context(), byText)), nil)
		wantError(t, "a mistyped id", one.Revoke(t.Context(), id+"x"), store.ErrNotFound)
		two.wantBearer(t, "revoked by id", byID, errRevoked)
		two.wantBearer(t, "revoked by text", byText, errRevoked)
		two.wantBearer(t, "the other", spared, nil)
	})
}

func TestATokenSignedElsewhereIsRevokedByItsText(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		a := authority(t, st, config.Auth{JWTSecret: signingSecret})
		for name, claims := range map[string]jwt.MapClaims{"no jti": nil, "jti": {"jti": "7"}, "far expiry": {"exp": 1e15, "iat": -1e15}} {
			token := hs256(claims)
			a.wantBearer(t, name+", before", token, nil)
			wantError(t, name, a.Revoke(t.Context(), token), nil)
			a.wantBearer(t, name, token, errRevoked)
		}
		a.wantBearer(t, "another of the subject", hs256(jwt.MapClaims{"jti": "8"}), nil)
	})
}

func TestRevokingASubjectEndsWhatItHadAndNotWhatItGetsNext(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		a := authority(t, st, config.Auth{JWTSecret: signingSecret})
		ours, _ := issue(t, a, "ann", ScopeAdmin)
		bobs, _ := issue(t, a, "bob", ScopeMember)
		foreign := hs256(jwt.MapClaims{"iat": time.Now().Unix()})
		session := must(a.RedeemLink(t.Context(), "", must(a.NewLink(t.Context(), "ann"))))

		wantError(t, "revoking", st.RevokeSubject(t.Context(), "ann"), nil)
		next, _ := issue(t, a, "ann", ScopeMember)

		a.wantBearer(t, "ours", ours, errRevoked)
		a.wantBearer(t, "signed elsewhere", foreign, errRevoked)
		a.wantBearer(t, "of unknown age", hs256(nil), errRevoked)
		a.wantBearer(t, "made in the same second", next, nil)
		a.wantBearer(t, "signed elsewhere, later", hs256(jwt.MapClaims{"iat": time.Now().Unix() + 2}), nil)
		a.wantBearer(t, "someone else's", bobs, nil)
		a.wantSession(t, "the session", session, ErrSignedOut)
	})
}

func TestAKnownScraperOutlastsTheDatabaseAndNobodyElseDoes(t *testing.T) {
	st := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "tocsin.db")))
	a := authority(t, st, config.Auth{})
	known, _ := issue(t, a, "prometheus", ScopeAdmin)
	unseen, _ := issue(t, a, "prometheus", ScopeAdmin)
	revoked, id := issue(t, a, "prometheus", ScopeAdmin)
	member, _ := issue(t, a, "ann", ScopeMember)
	admits := func(token string) bool { return a.AdmitScraper(bearing(token)) == nil }
	if !admits(known) || !admits(revoked) || a.Revoke(t.Context(), id) != nil || admits(revoked) || admits(member) {
		t.Fatal("with the database there, not exactly the admins' live tokens were admitted")
	}
	wantError(t, "closing", st.Close(), nil)
	if !admits(known) || admits(unseen) || admits(revoked) || admits(member) {
		t.Error("with the database away, not exactly the known token was admitted")
	}
	if _, err := a.bearer(known); err == nil {
		t.Error("the API took a token without looking for its revocation")
	}
}

func FuzzReadToken(f *testing.F) {
	for _, seed := range []string{hs256(nil), hs256(jwt.MapClaims{"scope": []any{1}, "exp": 1e300}), "e30.e30.", "..", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		token, _, err := readToken(text)
		if err == nil && (CheckSubject(token.Subject) != nil || CheckSubject(token.ID) != nil || monitor.CheckTime(token.ExpiresAt) != nil) {
			t.Fatalf("read %+v, which the database cannot hold", token)
		}
	})
}

func TestTheKeyInABackupSignsNoToken(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		a := authority(t, st, config.Auth{})
		issue(t, a, "ann", ScopeAdmin)
		record := must(st.Tokens(t.Context(), "ann"))[0]
		claims := jwt.MapClaims{"jti": record.ID, "scope": record.Scope, "iat": record.IssuedAt.Unix(), "exp": record.ExpiresAt.Unix()}
		a.wantBearer(t, "a new one", signed(jwt.SigningMethodHS256, a.ownKey, nil), errUnknown)
		a.wantBearer(t, "one rebuilt from its record", signed(jwt.SigningMethodHS256, a.ownKey, claims), errUnknown)

		record.ID, record.Scope, record.Digest = "old", ScopeMember, ""
		wantError(t, "recording", st.AddToken(t.Context(), store.Issuer{}, record), nil)
		claims["jti"] = "old"
		a.wantBearer(t, "more scope than a record with no digest", signed(jwt.SigningMethodHS256, a.ownKey, claims), errUnknown)
		claims["scope"] = ScopeMember
		a.wantBearer(t, "one whose record has no digest", signed(jwt.SigningMethodHS256, a.ownKey, claims), nil)
	})
}

func TestARequestThatIsUnderWayIssuesNothingOnceItsCredentialHasEnded(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		a, ctx := authority(t, st, config.Auth{JWTSecret: signingSecret}), t.Context()
		ours, _ := issue(t, a, "ann", ScopeAdmin)
		session := must(a.RedeemLink(ctx, "", must(a.NewLink(ctx, "ann"))))
		underWay := []Principal{must(a.bearer(ours)), must(a.bearer(hs256(nil))), must(a.Session(ctx, session.Token))}

		// Whichever way each of these races with the removal, nothing of it may be left.
		var requests sync.WaitGroup
		for _, p := range underWay {
			requests.Go(func() {
				if _, _, err := a.Issue(ctx, Grant{Subject: "ci", Scope: ScopeAdmin, TTL: time.Hour, By: p}); err != nil {
					wantError(t, "during the removal", err, store.ErrIssuerRevoked)
				}
			})
		}
		wantError(t, "removing", st.DeleteAccount(ctx, "ann"), nil)
		requests.Wait()
		for _, token := range must(st.Tokens(ctx, "ci")) {
			if token.RevokedAt.IsZero() {
				t.Errorf("%+v outlived its issuer", token)
			}
		}
		for _, p := range underWay {
			_, _, err := a.Issue(ctx, Grant{Subject: "ci", Scope: ScopeAdmin, TTL: time.Hour, By: p})
			wantError(t, "a token", err, store.ErrIssuerRevoked)
			wantError(t, "an invitation", errorOf(a.NewInvitation(ctx, p, "admin")), store.ErrIssuerRevoked)
		}
	})
}
