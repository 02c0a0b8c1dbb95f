package server

import (
	"context"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
)

// greetingTokenTTL is short, since what serve prints often ends up in a log.
const greetingTokenTTL = time.Hour

// printWaysIn prints credentials only while nobody has signed in, and a token also
// for a try-out with no config.
func (s *Server) printWaysIn(ctx context.Context, authority *auth.Authority) error {
	claimed, err := s.store.AnyoneSignedIn(ctx)
	if err != nil || claimed && s.config.Current().Path() != "" {
		return err
	}
	token, _, err := authority.Issue(ctx, auth.Grant{Subject: auth.FirstAdmin, Scope: auth.ScopeAdmin, TTL: greetingTokenTTL, Label: "printed by serve"})
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Ask the API (the token lasts an hour; `tocsin token create` makes others):\n\ncurl -H 'Authorization: Bearer %s' '%s/api/v1/health/status'\n\n", token, s.URL())
	if !claimed {
		link, err := authority.NewLink(ctx, auth.FirstAdmin)
		if err != nil {
			return err
		}
		text = fmt.Sprintf("Sign in (the link works once, within an hour; `tocsin signin-link` makes another):\n\n%s\n\n", auth.LinkURL(s.externalURL(), link)) + text
	}
	_, err = fmt.Fprint(s.options.Stdout, "\n"+text)
	return err
}
