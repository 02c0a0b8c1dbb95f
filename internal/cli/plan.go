package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/plan"
	"github.com/tocsin/tocsin/internal/store"
)

type planCommand struct {
	storeFlags
	Against string `env:"-" help:"Compare with this config, and not with what runs." placeholder:"PATH"`
	Server  string `help:"Ask this running tocsin, with an admin's TOCSIN_TOKEN, in place of reading the database." placeholder:"URL"`
	credentials
	Replay      monitor.Duration `env:"-" help:"Run so much of the history through both configs, such as 90d."`
	AllowUnset  bool             `help:"Accept variables and secrets' files that are not at hand, and compare all that does not depend on them."`
	Format      string           `env:"-" default:"text" enum:"text,markdown,json" help:"text, markdown or json."`
	JSON        bool             `help:"The same as --format json."`
	MaxRemovals *int             `help:"Exit with status 1 if more than so many services would be removed." placeholder:"N"`
	Strict      bool             `help:"Exit with status 1 on a warning of validate."`
}

func (c *planCommand) Run(ctx context.Context, term *terminal) error {
	if c.Replay.Std() > plan.MaxReplay {
		return fmt.Errorf("--replay: use at most %s", monitor.Duration(plan.MaxReplay))
	}
	if c.MaxRemovals != nil && *c.MaxRemovals < 0 {
		return errors.New("--max-removals: use 0 or more")
	}
	request := plan.Request{Replay: c.Replay}
	cfg, err := c.propose(c.path(), &request.Config, &request.Unset)
	if err != nil {
		return err
	}
	reveals := cfg.Reveals
	if c.Against != "" {
		request.Against = new(plan.Proposal)
		other, err := c.propose(c.Against, request.Against, &request.Unset)
		if err != nil {
			return err
		}
		reveals = func(text string) bool { return cfg.Reveals(text) || other.Reveals(text) }
	}
	p, err := c.ask(ctx, cfg, request)
	if err != nil {
		return err
	}
	p.Conceal(reveals)
	for _, warning := range cfg.Warnings {
		p.Warnings = append(p.Warnings, warning.String())
	}
	switch {
	case c.JSON || c.Format == "json":
		err = printJSON(term.stdout, p)
	case c.Format == "markdown":
		err = p.WriteMarkdown(term.stdout)
	default:
		err = p.WriteText(term.stdout)
	}
	switch {
	case err != nil:
		return err
	case c.MaxRemovals != nil && len(p.Removed) > *c.MaxRemovals:
		fmt.Fprintf(term.stderr, "services that would be removed: %d, which is more than --max-removals allows\n", len(p.Removed))
		return errNo
	case c.Strict && len(p.Warnings) > 0:
		fmt.Fprintf(term.stderr, "warnings: %d, and --strict allows none\n", len(p.Warnings))
		return errNo
	default:
		return nil
	}
}

// propose loads a config into a proposal, and adds the references that it could not resolve.
func (c *planCommand) propose(path string, into *plan.Proposal, unset *[]string) (*config.Config, error) {
	load := config.Load
	if c.AllowUnset {
		load = config.LoadWithoutSecrets
	}
	cfg, err := load(path)
	if err != nil {
		return nil, err
	}
	if cfg.Blank() {
		return nil, errors.New(`there is no config to plan, or it is empty: name one with --config, and write "services: []" to remove every service`)
	}
	for _, fault := range cfg.Unset() {
		if !slices.Contains(*unset, fault.Reference()) {
			*unset = append(*unset, fault.Reference())
		}
	}
	*into, err = plan.ProposalOf(cfg)
	return cfg, err
}

func (c *planCommand) ask(ctx context.Context, cfg *config.Config, request plan.Request) (p *plan.Plan, err error) {
	switch {
	case c.Against != "" && c.Replay == 0:
		return plan.Make(ctx, nil, request, 1)
	case c.Server != "" && c.Database == "":
		server, err := c.connect(c.Server)
		if err != nil {
			return nil, err
		}
		server.http.Timeout = 10 * time.Minute
		p = new(plan.Plan)
		return p, server.call(ctx, "POST /monitoring/plan", request, p)
	}
	err = readOnly(ctx, c.database(cfg), func(s *store.Store) error {
		p, err = plan.Make(ctx, s, request, min(runtime.GOMAXPROCS(0), 6))
		return err
	})
	return p, err
}
