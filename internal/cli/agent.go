package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/tocsin/tocsin/internal/agent"
)

type agentCommand struct {
	configFlag
	spoolFlag
	Server       string   `help:"The address of the servers' pages, with its path if it has one." placeholder:"URL"`
	Token        string   `help:"From agent-token create. Give it in the variable, which ps does not show."`
	CA           string   `help:"A PEM file of the authorities to trust for the server. Default: the machine's." placeholder:"FILE"`
	AllowHTTP    bool     `help:"Let the server be http://, which sends the token and the services' secrets unencrypted."`
	Broker       string   `help:"The servers' RabbitMQ, in place of --server. Default: the config's broker.url." placeholder:"URL"`
	Location     string   `help:"With a broker, the name under which services list this place in their locations." placeholder:"NAME"`
	Connectivity []string `help:"Targets that fail together only when this machine is offline; its checks are then unknown, not down." placeholder:"URL"`
}

func (c *agentCommand) Run(ctx context.Context, term *terminal) (err error) {
	o := agent.Options{
		Server: c.Server, Token: c.Token, AllowHTTP: c.AllowHTTP, Broker: c.Broker, Location: c.Location,
		Connectivity: c.Connectivity, Spool: c.Spool, Log: term.log,
	}
	if c.Server == "" && c.Broker == "" {
		cfg, err := c.load()
		if err != nil {
			return err
		}
		o.Broker = string(cfg.Broker.URL)
	}
	if c.CA != "" {
		o.CA, err = os.ReadFile(c.CA)
		if err != nil {
			return fmt.Errorf("--ca: %w", err)
		}
	}
	return agent.Run(ctx, o)
}
