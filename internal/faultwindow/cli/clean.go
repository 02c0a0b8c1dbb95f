package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

type cleanCommand struct {
	DryRun        bool `help:"Only list."`
	OtherMachines bool `help:"Also remove what runs on other machines or in other containers made, which may still be going."`
}

func (cl *cleanCommand) Run(ctx context.Context, c *console) error {
	postgres, broker := os.Getenv(servers.PostgresVariable) != "", os.Getenv(servers.AMQPVariable) != ""
	if !postgres && !broker {
		_, err := fmt.Fprintf(c.out, "Nothing to clean: neither %s nor %s is set, and private servers remove themselves.\n", servers.PostgresVariable, servers.AMQPVariable)
		return err
	}
	var postgresErr, brokerErr error
	if postgres {
		var server *servers.Postgres
		server, postgresErr = servers.SharedPostgres(ctx)
		if postgresErr == nil {
			postgresErr = cl.sweep(ctx, c, "database", server.Databases, server.DropDatabase)
		}
	}
	if broker {
		var server *servers.RabbitMQ
		server, brokerErr = servers.SharedRabbitMQ(ctx)
		if brokerErr == nil {
			brokerErr = cl.sweep(ctx, c, "virtual host", server.VirtualHosts, server.DropVirtualHost)
		}
	}
	return errors.Join(postgresErr, brokerErr)
}

func (cl *cleanCommand) sweep(ctx context.Context, c *console, kind string,
	list func(context.Context) ([]string, error), drop func(context.Context, string) error,
) error {
	names, err := list(ctx)
	if err == nil && len(names) == 0 {
		fmt.Fprintf(c.out, "no %s is left behind\n", kind)
	}
	for _, name := range names {
		switch owner, _ := servers.OwnerOf(name); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case owner == servers.Running:
			fmt.Fprintf(c.out, "kept %s %s: its run is still going\n", kind, name)
		case owner == servers.Elsewhere && !cl.OtherMachines:
			fmt.Fprintf(c.out, "kept %s %s: another machine made it (see --other-machines)\n", kind, name)
		case cl.DryRun:
			fmt.Fprintf(c.out, "would remove %s %s\n", kind, name)
		default:
			if failure := drop(ctx, name); failure != nil {
				err = errors.Join(err, failure)
				continue
			}
			fmt.Fprintf(c.out, "removed %s %s\n", kind, name)
		}
	}
	return err
}
