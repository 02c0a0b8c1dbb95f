package auth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tocsin/tocsin/internal/store"
)

// maxToken leaves room for a provider that lists hundreds of groups.
const maxToken = 32 << 10

const (
	errNoToken   = Refusal("send the header Authorization: Bearer <token>; `tocsin token create` makes a token")
	errMalformed = Refusal("the token is not a JWT with the claims sub and exp")
	errTooLong   = Refusal("the token is longer than 32 KiB")
	errSignature = Refusal("the token is not signed with a key that this server trusts")
	errExpired   = Refusal("the token has expired")
	errEarly     = Refusal("the token is not valid yet")
	errAudience  = Refusal("the token is from another issuer, or for another audience")
	errRevoked   = Refusal("the token was revoked")
	errUnknown   = Refusal("this server's database has no record of the token")
)

// Authenticate returns who sent the request's bearer token. A token that is
// missing or not accepted gives a Refusal, and one that is only for /metrics ErrScope.
func (a *Authority) Authenticate(r *http.Request) (Principal, error) {
	return a.admit(r, func(may rights) bool { return may.read })
}

// admit returns ErrScope for a good token whose rights are not enough.
func (a *Authority) admit(r *http.Request, enough func(rights) bool) (Principal, error) {
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return Principal{}, errNoToken
	}
	p, may, err := a.authenticate(r.Context(), strings.TrimSpace(text))
	if err == nil && !enough(may) {
		p, err = Principal{}, ErrScope
	}
	a.logRefusedToken(r, err)
	return p, err
}

func (a *Authority) authenticate(ctx context.Context, text string) (Principal, rights, error) {
	token, algorithm, err := readToken(text)
	if err != nil {
		return Principal{}, rights{}, err
	}
	// The algorithm chooses between our key and the issuer's. Each side takes its own
	// algorithms only, so a public key is never used as a shared secret.
	verified, needsRecord := vouching{scope: token.Scope, mayAdminister: true}, false
	if algorithm == jwt.SigningMethodHS256.Alg() {
		key := a.key()
		_, err = jwt.Parse(text, func(*jwt.Token) (any, error) { return key, nil }, jwt.WithValidMethods([]string{algorithm}), jwt.WithStrictDecoding())
		// The database's key is in every backup, so its signature alone proves nothing.
		err, needsRecord = refusalOf(err), bytes.Equal(key, a.ownKey)
	} else {
		verified, err = a.verifyWithIssuer(ctx, text, token.Scope)
		token.Subject = verified.subject
	}
	if err != nil {
		return Principal{}, rights{}, err
	}
	p, err := a.holder(ctx, token, digest(text), needsRecord)
	if err != nil {
		return Principal{}, rights{}, err
	}
	if verified.claims != nil {
		p.claims = verified.claims
	}
	may := rightsOf(verified.scope, verified.mayAdminister)
	p.Admin, p.ReadOnly, p.TokenExpires = may.admin, !may.write, token.ExpiresAt
	p.credential = store.Issuer{Token: token.ID, TokenIssuedAt: token.IssuedAt}
	return p, may, nil
}

// holder returns the subject of a genuine token and their account's claims, unless the token has ended.
//
// A token with a record is judged by that. Its iat has only whole seconds, so it
// cannot tell a token made just after its subject was revoked from one just before.
func (a *Authority) holder(ctx context.Context, token store.Token, textDigest string, needsRecord bool) (Principal, error) {
	record, local, err := a.store.Token(ctx, token.ID)
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return Principal{}, fmt.Errorf("reading the token's record: %w", err)
	case !record.RevokedAt.IsZero():
		return Principal{}, errRevoked
	case err == nil && describes(record, token, textDigest):
		if local {
			return Principal{Subject: record.Subject}, nil
		}
		claims, err := a.checkBehind(ctx, record.Subject, token.ID)
		return Principal{Subject: record.Subject, claims: claims}, err
	case needsRecord:
		return Principal{}, errUnknown
	}
	revoked, err := a.store.SubjectRevokedSince(ctx, token.Subject, token.IssuedAt)
	if err != nil {
		return Principal{}, fmt.Errorf("looking for a revocation: %w", err)
	}
	if revoked {
		return Principal{}, errRevoked
	}
	account, err := a.accountNamed(ctx, token.Subject)
	if err != nil {
		return Principal{}, err
	}
	return Principal{Subject: cmp.Or(account.Subject, store.FoldSubject(token.Subject)), claims: a.claimsOf(account)}, nil
}

// describes reports whether a record is this token's. An old record has no digest.
func describes(record, token store.Token, textDigest string) bool {
	if record.Digest != "" {
		return record.Digest == textDigest
	}
	return store.FoldSubject(record.Subject) == store.FoldSubject(token.Subject) && record.Scope == token.Scope && record.ExpiresAt.Equal(token.ExpiresAt)
}

func refusalOf(err error) error {
	switch {
	case err == nil || errors.Is(err, ErrIssuerAway):
		return err
	case errors.Is(err, jwt.ErrTokenExpired):
		return errExpired
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return errEarly
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		return errAudience
	default:
		return errSignature
	}
}

// tokenClaims takes the scope as the standard has it, and as scp and as a list,
// which is how Okta and Entra write it.
type tokenClaims struct {
	jwt.RegisteredClaims
	Scope jwt.ClaimStrings `json:"scope"`
	Scp   jwt.ClaimStrings `json:"scp"`
}

// readToken returns what a token says of itself, none of which is verified.
func readToken(text string) (token store.Token, algorithm string, err error) {
	if len(text) > maxToken {
		return token, "", errTooLong
	}
	var claims tokenClaims
	parsed, parts, err := jwt.NewParser().ParseUnverified(text, &claims)
	if err != nil || claims.ExpiresAt == nil || CheckSubject(claims.Subject) != nil {
		return token, "", errMalformed
	}
	token = store.Token{
		ID:        claims.ID,
		Subject:   claims.Subject,
		Scope:     strings.Join(append(claims.Scope, claims.Scp...), " "),
		ExpiresAt: storable(claims.ExpiresAt),
		IssuedAt:  storable(claims.IssuedAt),
	}
	if CheckSubject(token.ID) != nil {
		// The signature is left out, since a holder can respell it without the key.
		token.ID = digest(parts[0] + "." + parts[1])
	}
	return token, parsed.Method.Alg(), nil
}

// storable moves a claim's time into the years 1970 to 9999. It is zero if there is none.
func storable(claim *jwt.NumericDate) time.Time {
	const lastSecond = 253402300799
	if claim == nil {
		return time.Time{}
	}
	return time.Unix(min(max(claim.Unix(), 1), lastSecond), 0)
}
