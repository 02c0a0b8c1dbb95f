package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

type notifyCommand struct {
	Test notifyTestCommand `cmd:"" help:"Send a test message to a channel."`
}

type notifyTestCommand struct {
	storeFlags
	Channel string `arg:"" help:"A channel of the config, or one that was made in the API or the forms."`
}

func (c *notifyTestCommand) Run(ctx context.Context, term *terminal) error {
	cfg, err := c.load()
	if err != nil {
		return err
	}
	channel, err := c.find(ctx, cfg)
	if err != nil {
		return err
	}
	if err := notify.NewSender(cfg.ExternalURL).Test(ctx, channel); err != nil {
		fmt.Fprintf(term.stderr, "%s did not take the test message: %v\n", c.Channel, err)
		return errNo
	}
	fmt.Fprintf(term.stdout, "Sent a test message to %s.\n", c.Channel)
	return nil
}

// find opens a database only if the file lacks the channel, and never creates one.
func (c *notifyTestCommand) find(ctx context.Context, cfg *config.Config) (*monitor.Channel, error) {
	known := map[string]*monitor.Channel{}
	for _, channel := range cfg.Channels {
		known[channel.Name] = channel
	}
	if known[c.Channel] == nil && store.CheckExists(c.database(cfg)) == nil {
		err := c.withStore(ctx, func(_ *config.Config, s *store.Store) error {
			catalog, err := s.Catalog(ctx)
			if err == nil {
				maps.Copy(known, catalog.Channels)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	switch {
	case known[c.Channel] != nil:
		return known[c.Channel], nil
	case len(known) == 0:
		return nil, fmt.Errorf("there is no channel %q, and no other: add it under channels in the config", c.Channel)
	default:
		return nil, fmt.Errorf("there is no channel %q; there are %s", c.Channel, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
}
