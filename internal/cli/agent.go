package cli

import (
	"context"
	"errors"

	"github.com/tocsin/tocsin/internal/agent"
)

type agentCommand struct {
	configFlag
	spoolFlag
	Location     string   `help:"The name under which services list this place in their locations." placeholder:"NAME" required:""`
	Broker       string   `help:"The servers' RabbitMQ. Default: the config's broker.url." placeholder:"URL"`
	Connectivity []string `help:"Targets that fail together only when this machine is offline; its checks are then unknown, not down." placeholder:"URL"`
}

func (c *agentCommand) Run(ctx context.Context, term *terminal) error {
	if c.Broker == "" {
		cfg, err := c.load()
		if err != nil {
			return err
		}
		c.Broker = string(cfg.Broker.URL)
		if c.Broker == "" {
			return errors.New("an agent needs the broker: give --broker or TOCSIN_BROKER")
		}
	}
	return agent.Run(ctx, agent.Options{Broker: c.Broker, Location: c.Location, Connectivity: c.Connectivity, Spool: c.Spool, Log: term.log})
}
