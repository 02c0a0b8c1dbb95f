package cli

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/tocsin/tocsin/internal/program"
	"github.com/tocsin/tocsin/internal/server"
)

type serveCommand struct {
	storeFlags
	spoolFlag
	Listen  string   `help:"The address to serve on. Default: 127.0.0.1:8080." placeholder:"HOST:PORT"`
	Drill   bool     `env:"-" help:"Only show what the database holds, to try a backup: check nothing and send nothing." xor:"backup"`
	Restore bool     `env:"-" help:"The database is a backup that takes its original's place. Give this once." xor:"backup"`
	URLs    []string `arg:"" help:"More targets to watch." name:"url" optional:""`
}

func (c *serveCommand) Run(ctx context.Context, term *terminal) error {
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	defer signal.Stop(reload)

	cfg, err := c.loadOrKept(ctx)
	if err != nil {
		return err
	}
	s, err := server.Start(ctx, server.Options{
		Config: cfg, Listen: cmp.Or(c.Listen, cfg.Listen), Database: c.database(cfg), URLs: c.URLs,
		Drill: c.Drill, Restore: c.Restore,
		Spool: c.Spool, Reload: reload, Version: program.Version(), Log: term.log, Stdout: term.stdout,
	})
	if err != nil {
		return err
	}
	return s.Wait()
}
