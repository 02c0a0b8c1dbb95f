package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/tocsin/tocsin/internal/history/report"
	"github.com/tocsin/tocsin/internal/store"
)

type reportCommand struct {
	storeFlags
	Month   string   `env:"-" help:"A month, such as 2027-03, in place of --from and --to." placeholder:"MONTH"`
	From    *instant `env:"-" help:"From this time on: a date, or RFC 3339." placeholder:"TIME"`
	To      *instant `env:"-" help:"Up to this time, which is left out." placeholder:"TIME"`
	Group   string   `help:"Only the services of this group." placeholder:"NAME"`
	Service string   `env:"-" help:"Only this service." placeholder:"NAME"`
	zoneFlag
	Format string `env:"-" default:"table" enum:"table,csv,json,html" help:"table, csv, json or html."`
}

func (c *reportCommand) Run(ctx context.Context, term *terminal) error {
	zone, err := loadZone(c.Timezone)
	if err != nil {
		return err
	}
	q := report.Query{Group: c.Group, Service: c.Service}
	switch {
	case c.Month != "" && c.From == nil && c.To == nil:
		q.From, q.To, err = report.ParseMonth(c.Month, zone)
		if err != nil {
			return fmt.Errorf("--month: %w", err)
		}
	case c.Month == "" && c.From != nil && c.To != nil:
		q.From, q.To = c.From.In(zone), c.To.In(zone)
	case c.Month == "" && c.From != nil:
		return errors.New("missing flags: --to")
	default:
		return errors.New("give either --month, or --from and --to")
	}
	if !q.From.Before(q.To) {
		return errBackwards
	}
	return c.withExistingStore(ctx, func(s *store.Store) error {
		r, err := report.Build(ctx, s, q)
		if err != nil {
			return err
		}
		return r.Write(term.stdout, c.Format)
	})
}
