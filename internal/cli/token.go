package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

type tokenCommand struct {
	Create tokenCreateCommand `cmd:"" help:"Print a new API token."`
	List   tokenListCommand   `cmd:"" help:"List the tokens that have not expired."`
	Revoke tokenRevokeCommand `cmd:"" help:"End one token, or all of a subject's, on every instance."`
}

func newAuthority(ctx context.Context, s *store.Store, settings config.Auth) (*auth.Authority, error) {
	return auth.New(ctx, s, func() config.Auth { return settings })
}

type tokenCreateCommand struct {
	storeFlags
	Subject string           `help:"Whose token it is."                                                     required:""`
	Scope   string           `help:"monitor has the subject's roles; monitor.read only reads with them; monitor.admin may do everything; metrics opens /metrics alone." default:"monitor" enum:"monitor.read,monitor,monitor.admin,metrics"`
	TTL     monitor.Duration `help:"How long it lasts."                                                     default:"720h"`
	Label   string           `help:"What it is for, shown by token list."`
}

func (c *tokenCreateCommand) Run(ctx context.Context, term *terminal) error {
	grant := auth.Grant{Subject: c.Subject, Scope: c.Scope, TTL: c.TTL.Std(), Label: c.Label}
	if key, err := grant.Check(); err != nil {
		return fmt.Errorf("--%s: %w", key, err)
	}
	return c.withStore(ctx, func(cfg *config.Config, s *store.Store) error {
		authority, err := newAuthority(ctx, s, cfg.Auth)
		if err != nil {
			return err
		}
		token, _, err := authority.Issue(ctx, grant)
		if err == nil {
			_, err = fmt.Fprintln(term.stdout, token)
		}
		return err
	})
}

type tokenListCommand struct {
	storeFlags
	Subject string `env:"-" help:"Only this subject's."`
}

func (c *tokenListCommand) Run(ctx context.Context, term *terminal) error {
	return c.withExistingStore(ctx, func(s *store.Store) error {
		suspended, err := c.suspended(ctx, s)
		if err != nil {
			return err
		}
		subject, err := s.Subject(ctx, c.Subject)
		if err != nil {
			return err
		}
		tokens, err := s.Tokens(ctx, subject)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(term.stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tSUBJECT\tSCOPE\tEXPIRES\tSTATE\tLABEL")
		for _, t := range tokens {
			state := "active"
			if !t.RevokedAt.IsZero() {
				state = "revoked"
			} else if suspended[t.ID] {
				state = "suspended"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", t.ID, t.Subject, cmp.Or(t.Scope, "-"), t.ExpiresAt.Format(time.RFC3339), state, t.Label)
		}
		return table.Flush()
	})
}

// suspended is empty without the server's config, which alone could tell.
func (c *tokenListCommand) suspended(ctx context.Context, s *store.Store) (map[string]bool, error) {
	cfg, err := config.LoadOrSalvage(c.path())
	if err != nil || cfg.Fault() != nil || cfg.Blank() {
		return nil, err
	}
	authority, err := newAuthority(ctx, s, cfg.Auth)
	if err != nil {
		return nil, err
	}
	return authority.Suspended(ctx)
}

type tokenRevokeCommand struct {
	storeFlags
	Token   string `arg:"" help:"An id from token list, or a whole token." optional:""`
	Subject string `env:"-" help:"End every token, session and link that this subject was issued so far, and what it issued."`
}

func (c *tokenRevokeCommand) Run(ctx context.Context, term *terminal) error {
	if (c.Token == "") == (c.Subject == "") {
		return errors.New("give either a token or --subject")
	}
	return c.withExistingStore(ctx, func(s *store.Store) error {
		authority, err := newAuthority(ctx, s, config.Auth{})
		if err != nil {
			return err
		}
		if c.Subject != "" {
			return c.revokeSubject(ctx, s, term)
		}
		err = authority.Revoke(ctx, c.Token)
		if errors.Is(err, store.ErrNotFound) {
			return errors.New("no token has this id: `tocsin token list` shows the ids; for a token that was signed elsewhere, give its whole text")
		} else if err == nil {
			fmt.Fprintln(term.stderr, "revoked")
		}
		return err
	})
}

// revokeSubject also ends the tokens of one that was never seen, which may have been signed elsewhere.
func (c *tokenRevokeCommand) revokeSubject(ctx context.Context, s *store.Store, term *terminal) error {
	if err := auth.CheckSubject(c.Subject); err != nil {
		return err
	}
	subject, err := s.Subject(ctx, c.Subject)
	if err != nil {
		return err
	}
	known, err := s.KnowsSubject(ctx, subject)
	if err != nil {
		return err
	}
	if err := s.RevokeSubject(ctx, subject); err != nil {
		return err
	}
	if known {
		fmt.Fprintln(term.stderr, "revoked")
	} else {
		fmt.Fprintf(term.stderr, "this database has never seen the subject %q: check its spelling, and --database. Only tokens that were signed elsewhere have ended.\n", c.Subject)
	}
	return nil
}
