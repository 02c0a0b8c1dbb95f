package cli

import (
	"context"

	"github.com/tocsin/tocsin/internal/history/report"
	"github.com/tocsin/tocsin/internal/store"
)

type reportCommand struct {
	storeFlags
	From     instant `env:"-" help:"From this time on: a date, or RFC 3339." placeholder:"TIME" required:""`
	To       instant `env:"-" help:"Up to this time, which is left out." placeholder:"TIME" required:""`
	Group    string  `help:"Only the services of this group." placeholder:"NAME"`
	Timezone string  `default:"UTC" help:"The zone of dates, and of times that have no offset." placeholder:"ZONE"`
	Format   string  `env:"-" default:"table" enum:"table,csv,json" help:"table, csv or json."`
}

func (c *reportCommand) Run(ctx context.Context, term *terminal) error {
	zone, err := loadZone(c.Timezone)
	if err != nil {
		return err
	}
	from, to := c.From.In(zone), c.To.In(zone)
	if !from.Before(to) {
		return errBackwards
	}
	return c.withExistingStore(ctx, func(s *store.Store) error {
		r, err := report.Build(ctx, s, from, to, c.Group)
		switch {
		case err != nil:
			return err
		case c.Format == "csv":
			return r.WriteCSV(term.stdout)
		case c.Format == "json":
			return r.WriteJSON(term.stdout)
		default:
			return r.WriteTable(term.stdout)
		}
	})
}
