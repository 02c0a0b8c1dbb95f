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
	Subject string `default:"admin" help:"The account to sign in to. One that does not exist is made, as an admin's."`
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
	return c.withExistingStore(ctx, func(s *store.Store) error {
		authority, err := newAuthority(ctx, s, cfg.Auth)
		if err != nil {
			return err
		}
		token, err := authority.NewLink(ctx, c.Subject)
		if err != nil {
			return err
		}
		if _, err := s.Account(ctx, c.Subject); errors.Is(err, store.ErrNotFound) {
			fmt.Fprintf(term.stderr, "%q has no account: this link makes one, as an admin's\n", c.Subject)
		} else if err != nil {
			return err
		}
		_, err = fmt.Fprintln(term.stdout, auth.LinkURL(cmp.Or(cfg.ExternalURL, "http://"+net.JoinHostPort(host, port)), token))
		return err
	})
}
