package server

import (
	"context"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// What serve prints often ends up in a log. So its token is short-lived, and a server
// that is run from its config alone, where nobody ever signs in, stops printing any.
const (
	greetingTokenTTL = time.Hour
	greetingPeriod   = monitor.Day
)

// printWaysIn prints credentials only until someone has signed in, and only on a database's first day.
func (s *Server) printWaysIn(ctx context.Context, authority *auth.Authority) error {
	claimed, err := s.store.AnyoneSignedIn(ctx)
	if err != nil || claimed {
		return err
	}
	first, err := s.store.FirstGreeting(ctx, time.Now())
	if err != nil {
		return err
	}
	if time.Since(first) > greetingPeriod {
		_, err := fmt.Fprint(s.options.Stdout, "\nNobody has signed in yet. `tocsin signin-link` prints a link, and `tocsin token create` a token.\n\n")
		return err
	}
	token, _, err := authority.Issue(ctx, auth.Grant{Subject: auth.FirstAdmin, Scope: auth.ScopeAdmin, TTL: greetingTokenTTL, Label: "printed by serve"})
	if err != nil {
		return err
	}
	link, err := authority.NewLink(ctx, auth.FirstAdmin)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(s.options.Stdout, "\nSign in (the link works once, within an hour; `tocsin signin-link` makes another):\n\n%s\n\n"+
		"Ask the API (the token lasts an hour; `tocsin token create` makes others):\n\ncurl -H 'Authorization: Bearer %s' '%s/api/v1/health/status'\n\n",
		auth.LinkURL(s.externalURL(), link), token, s.URL())
	return err
}

// warnOfTwins names the accounts from before a subject's case stopped counting that are probably one person.
func (s *Server) warnOfTwins(ctx context.Context) error {
	accounts, err := s.store.Accounts(ctx)
	for _, twins := range store.Twins(accounts) {
		s.log.Warn("these accounts differ only in case: if they are one person, remove all but one under People", "accounts", twins)
	}
	return err
}
