package auth

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// vouchedFor is how long a single sign-on shows that the provider still knows a person.
// Nothing tells us when it drops them.
const vouchedFor = 30 * monitor.Day

const (
	errAbsent      = Refusal("the token is suspended: its holder or issuer has not used single sign-on for 30 days, and must sign in again")
	errOtherIssuer = Refusal("the token is suspended: its holder or issuer came from an identity provider that is no longer in the config")
	errDemoted     = Refusal("the token is suspended: its holder or issuer is no longer an admin by the config's admin claim")
)

// lapse says why the sessions and tokens of a provider's account, and all that it
// issued, do not count now. It goes by the present config and stores nothing, so
// that a reload takes effect at once, and mending a typo undoes its harm.
func (a *Authority) lapse(account store.Account) error {
	if account.ProviderID == "" {
		return nil
	}
	switch issuer, _, _ := strings.Cut(account.ProviderID, " "); {
	case !slices.Contains(issuerNames(a.settings().Issuer), issuer):
		return errOtherIssuer
	case account.Admin && !a.IsAdmin(account):
		return errDemoted
	case time.Since(account.SignedInAt) > vouchedFor:
		return errAbsent
	default:
		return nil
	}
}

// IsAdmin reports whether an account is an admin's by the present config.
func (a *Authority) IsAdmin(account store.Account) bool {
	if !account.Admin || account.ProviderID == "" {
		return account.Admin
	}
	return makesAdmin(storedClaims(account), a.settings())
}

// checkBehind returns the lapse of a subject, or of anyone on whom a token depends.
// If there is none, it returns the subject's claims.
func (a *Authority) checkBehind(ctx context.Context, subject, token string) (claims map[string]any, _ error) {
	accounts, err := a.store.ProviderAccountsBehind(ctx, subject, token)
	if err != nil {
		return nil, fmt.Errorf("reading who issued the token: %w", err)
	}
	for _, account := range accounts {
		if err := a.lapse(account); err != nil {
			return nil, err
		}
		if account.Subject == subject {
			claims = vouched(storedClaims(account), a.settings())
		}
	}
	return claims, nil
}

// Suspended has the ids of the tokens that are refused for a lapse.
func (a *Authority) Suspended(ctx context.Context) (map[string]bool, error) {
	accounts, err := a.store.Accounts(ctx)
	if err != nil {
		return nil, err
	}
	var lapsed []string
	for _, account := range accounts {
		if a.lapse(account) != nil {
			lapsed = append(lapsed, account.Subject)
		}
	}
	issued, err := a.store.Issued(ctx, lapsed...)
	suspended := map[string]bool{}
	for _, token := range issued.Tokens {
		suspended[token.ID] = true
	}
	return suspended, err
}
