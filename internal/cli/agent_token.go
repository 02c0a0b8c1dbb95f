package cli

import (
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/tocsin/tocsin/internal/agent/hub"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

type agentTokenCommand struct {
	Create agentTokenCreateCommand `cmd:"" help:"Print a new token for the agents of one location."`
	List   agentTokenListCommand   `cmd:"" help:"List the agents' tokens."`
	Revoke agentTokenRevokeCommand `cmd:"" help:"End an agent's token, on every instance."`
}

type agentTokenCreateCommand struct {
	storeFlags
	Location string `help:"The name under which services list the place in their locations." placeholder:"NAME" required:""`
	Label    string `help:"Where it is used, shown by agent-token list."`
}

func (c *agentTokenCreateCommand) Run(ctx context.Context, term *terminal) error {
	grant := hub.Grant{Location: c.Location, Label: c.Label}
	if key, err := grant.Check(); err != nil {
		return fmt.Errorf("--%s: %w", key, err)
	}
	return c.withStore(ctx, func(_ *config.Config, s *store.Store) error {
		token, _, err := hub.IssueToken(ctx, s, grant)
		if err == nil {
			_, err = fmt.Fprintln(term.stdout, token)
		}
		return err
	})
}

type agentTokenListCommand struct{ storeFlags }

func (c *agentTokenListCommand) Run(ctx context.Context, term *terminal) error {
	return c.withExistingStore(ctx, func(s *store.Store) error {
		tokens, err := s.AgentTokens(ctx)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(term.stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tLOCATION\tISSUED\tLABEL")
		for _, t := range tokens {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", t.ID, t.Location, t.IssuedAt.Format(time.RFC3339), t.Label)
		}
		return table.Flush()
	})
}

type agentTokenRevokeCommand struct {
	storeFlags
	ID string `arg:"" help:"An id from agent-token list."`
}

func (c *agentTokenRevokeCommand) Run(ctx context.Context, term *terminal) error {
	unknown := errors.New("no agent's token has this id: `tocsin agent-token list` shows the ids")
	if monitor.CheckName(c.ID) != nil {
		return unknown
	}
	return c.withExistingStore(ctx, func(s *store.Store) error {
		err := s.RevokeAgentToken(ctx, c.ID)
		if errors.Is(err, store.ErrNotFound) {
			return unknown
		}
		if err == nil {
			fmt.Fprintln(term.stderr, "revoked")
		}
		return err
	})
}
