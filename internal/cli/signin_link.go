package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/store"
)

type signinLinkCommand struct {
	storeFlags
	Subject string `default:"admin" env:"-" help:"The account to sign in to. One that does not exist is made."`
	Admin   bool   `env:"-" help:"Make the account an admin's. The first account, and a new one named admin, are so anyway."`
	Listen  string `help:"The server's --listen, for the link's address if the config has no external-url." placeholder:"HOST:PORT"`
}

func (c *signinLinkCommand) Run(ctx context.Context, term *terminal) error {
	cfg, err := c.loadOrKept(ctx)
	if err != nil {
		return err
	}
	host, port, err := net.SplitHostPort(cmp.Or(c.Listen, cfg.Listen))
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if address, err := netip.ParseAddr(host); host == "" || err == nil && address.IsUnspecified() {
		host = "127.0.0.1"
	}
	if err := auth.CheckSubject(c.Subject); err != nil {
		return fmt.Errorf("--subject: %w", err)
	}
	return c.withExistingStore(ctx, func(s *store.Store) error {
		authority, err := newAuthority(ctx, s, cfg.Auth)
		if err != nil {
			return err
		}
		account, isNew, err := c.account(ctx, s)
		if err != nil {
			return err
		}
		token, err := authority.NewLink(ctx, account.Subject)
		if err != nil {
			return err
		}
		fmt.Fprintln(term.stderr, describeLink(account, isNew))
		_, err = fmt.Fprintln(term.stdout, auth.LinkURL(cmp.Or(cfg.ExternalURL, "http://"+net.JoinHostPort(host, port)), token))
		return err
	})
}

// account returns the one that the link is to open, after adding or promoting it if need be.
func (c *signinLinkCommand) account(ctx context.Context, s *store.Store) (account store.Account, isNew bool, _ error) {
	subject, err := s.Subject(ctx, c.Subject)
	if err != nil {
		return account, false, err
	}
	account, err = s.Account(ctx, subject)
	switch {
	case errors.Is(err, store.ErrNotFound):
		others, err := s.Accounts(ctx)
		if err != nil {
			return account, false, err
		}
		account = store.Account{Subject: subject, Admin: c.Admin || subject == auth.FirstAdmin || len(others) == 0}
		return account, true, s.AddAccount(ctx, subject, account.Admin)
	case err == nil && c.Admin && account.ProviderID == "":
		account.Admin = true
		return account, false, s.SetAdmin(ctx, subject, true)
	default:
		return account, false, err
	}
}

func describeLink(account store.Account, isNew bool) string {
	role := "a member"
	if account.Admin {
		role = "an admin"
	}
	text := fmt.Sprintf("This link signs in as %q, %s, and lets its holder set that account's password.", account.Subject, role)
	if isNew {
		text += " The account is new."
	}
	if account.Admin {
		return text + " For someone else, give their name with --subject."
	}
	return text + " --admin makes it an admin's."
}
