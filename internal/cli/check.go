package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// checksAtOnce stays within the usual limit of 1,024 open files.
const checksAtOnce = 250

type checkCommand struct {
	configFlag
	JSON     bool     `help:"Print the results as JSON."`
	Verbose  bool     `help:"Also print the phases, the address, the certificates and the response." short:"v"`
	Services []string `arg:"" help:"Names from the config, or URLs. Default: every service that is not paused." name:"service" optional:""`
}

// checked is one service in the output of --json.
type checked struct {
	Service    string                `json:"service"`
	Status     monitor.Status        `json:"status"`
	CheckedAt  string                `json:"checkedAt"`
	DurationMs int64                 `json:"durationMs"`
	Reason     string                `json:"reason,omitempty"`
	Conditions []monitor.Observation `json:"conditions"`
	// Trace is there for a flow, and with Response under --verbose.
	Trace    *monitor.Trace    `json:"trace,omitempty"`
	Response *monitor.Response `json:"response,omitempty"`
}

func (c *checkCommand) Run(ctx context.Context, term *terminal) error {
	cfg, err := config.LoadWithoutSecrets(c.path())
	if err != nil {
		return err
	}
	services, err := chooseServices(cfg, c.Services)
	if err != nil {
		return err
	}
	var unset config.Faults
	for _, svc := range services {
		unset = append(unset, cfg.UnsetIn(svc)...)
	}
	if len(unset) > 0 {
		return slices.Compact(unset)
	}
	results, err := checkAll(ctx, services, c.Verbose)
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(term.stdout, results)
	} else {
		err = printChecked(term.stdout, results, c.Verbose)
	}
	switch {
	case err != nil:
		return err
	case countStatus(results, monitor.Down) > 0:
		return errNo
	case countStatus(results, monitor.Unknown) > 0:
		return errors.New("some services could not be checked")
	default:
		return nil
	}
}

func chooseServices(cfg *config.Config, names []string) ([]*monitor.Service, error) {
	if len(names) == 0 {
		services := slices.DeleteFunc(slices.Clone(cfg.Services), func(svc *monitor.Service) bool { return svc.Paused || svc.Heartbeat != nil })
		if len(services) == 0 {
			return nil, errors.New("there is nothing to check: give a URL, or a --config with a service that has one and is not paused")
		}
		return services, nil
	}
	services := make([]*monitor.Service, len(names))
	for n, name := range names {
		i := slices.IndexFunc(cfg.Services, func(svc *monitor.Service) bool { return svc.Name == name })
		switch {
		case strings.Contains(name, ":"):
			label := fmt.Sprint("argument ", n+1)
			if target, err := url.Parse(name); err == nil && target.Host != "" {
				label = target.Host + strings.TrimSuffix(target.Path, "/") // The rest may hold a secret.
			}
			services[n] = &monitor.Service{Name: label, URL: secret.URL(name), Timeout: cfg.Defaults.Timeout}
		case i < 0:
			return nil, fmt.Errorf("the config has no service %q; to check an address, write it as a URL, such as https://example.org", name)
		case cfg.Services[i].Heartbeat != nil:
			return nil, fmt.Errorf("%s is a heartbeat: its job calls tocsin, so there is nothing to check from here", name)
		default:
			services[n] = cfg.Services[i]
		}
	}
	return services, nil
}

func checkAll(ctx context.Context, services []*monitor.Service, verbose bool) ([]checked, error) {
	results := make([]checked, len(services))
	var checks errgroup.Group
	checks.SetLimit(checksAtOnce)
	for i, svc := range services {
		checks.Go(func() error {
			p, err := probe.New(svc, probe.Policy{})
			if err != nil {
				return fmt.Errorf("%s: %w", svc.Name, err)
			}
			defer p.Close()
			results[i] = checkOnce(ctx, p, verbose || len(svc.Steps) > 0)
			if !verbose {
				results[i].Response = nil
			}
			return nil
		})
	}
	return results, errors.Join(checks.Wait(), ctx.Err())
}

func checkOnce(ctx context.Context, p *probe.Probe, inspect bool) checked {
	shown := func(r monitor.Result, seen []monitor.Observation) checked {
		return checked{
			Service: r.Service, Status: r.Status, CheckedAt: monitor.FormatTime(r.CheckedAt), DurationMs: r.Duration.Milliseconds(),
			Reason: r.Reason, Conditions: append([]monitor.Observation{}, seen...),
		}
	}
	if !inspect {
		return shown(p.Check(ctx))
	}
	r, evidence := p.Inspect(ctx)
	c := shown(r, evidence.Conditions)
	c.Trace, c.Response = &evidence.Trace, evidence.Response
	return c
}

func countStatus(results []checked, status monitor.Status) (n int) {
	for _, r := range results {
		if r.Status == status {
			n++
		}
	}
	return n
}
