package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/yamltree"
)

type explainCommand struct {
	storeFlags
	Service string   `arg:"" help:"The service's name."`
	At      *instant `env:"-" help:"When the outage would be announced. Default: now." placeholder:"TIME"`
	zoneFlag
	jsonFlag
}

// told is one line in the output of --json.
type told struct {
	Event       monitor.RouteEvent `json:"event"`
	At          string             `json:"at"`
	Channel     string             `json:"channel"`
	Rotation    string             `json:"rotation,omitempty"`
	Route       string             `json:"route,omitempty"`
	Step        int                `json:"step,omitempty"`
	Waits       bool               `json:"waits,omitempty"`
	RepeatEvery monitor.Duration   `json:"repeatEvery,omitempty"`
	Gone        bool               `json:"gone,omitempty"`
}

func (c *explainCommand) Run(ctx context.Context, term *terminal) error {
	zone, err := loadZone(c.Timezone)
	if err != nil {
		return err
	}
	at := time.Now().In(zone).Truncate(time.Second)
	if c.At != nil {
		at = c.At.In(zone)
	}
	if at.Year() < 1970 || at.Year() > 2200 {
		return errors.New("--at: use a year from 1970 to 2200")
	}
	catalog, err := c.catalog(ctx)
	if err != nil {
		return err
	}
	svc := catalog.Services[c.Service]
	if svc == nil || svc.Meta.Archived {
		return fmt.Errorf("there is no service %.60q%s", c.Service, yamltree.DidYouMean(c.Service, slices.Collect(maps.Keys(catalog.Services))))
	}
	tellings := alerting.Explain(catalog, svc, at)
	if !c.JSON {
		return printTellings(term.stdout, catalog, svc, at, tellings)
	}
	lines := []told{}
	for _, t := range tellings {
		lines = append(lines, told{t.Event, monitor.FormatTime(t.At), t.Channel, t.Rotation, t.Route, t.Step, t.Waits, t.RepeatEvery, t.Gone})
	}
	return printJSON(term.stdout, lines)
}

// catalog has the config's definitions and, if there is a database, those that were made in the pages.
func (c *explainCommand) catalog(ctx context.Context) (catalog *monitor.Catalog, _ error) {
	cfg, err := config.LoadWithoutSecrets(c.path())
	if err != nil {
		return nil, err
	}
	database := c.database(cfg)
	if err := store.CheckExists(database); err != nil {
		if c.Database != "" || cfg.Blank() {
			return nil, err
		}
		return cfg.Catalog(), nil
	}
	err = readOnly(ctx, database, func(s *store.Store) error {
		catalog, err = s.Catalog(ctx)
		return err
	})
	if err != nil || cfg.Blank() {
		return catalog, err
	}
	return catalog.Declaring(cfg.Catalog()), nil
}

func printTellings(w io.Writer, catalog *monitor.Catalog, svc *monitor.Service, at time.Time, tellings []alerting.Telling) error {
	const layout = "Mon 2006-01-02 15:04:05 MST"
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "If news of %s came on %s, and nobody acknowledged it:\n", svc.Name, at.Format(layout))
	if len(tellings) > 0 {
		fmt.Fprintln(table, "\nEVENT\tWHEN\tWHO\tBY")
	}
	for _, t := range tellings {
		when, who, by := "at once", t.Channel, "its own channels"
		if t.Waits {
			when = t.At.In(at.Location()).Format(layout)
		} else if t.At.After(at) {
			when = "after " + monitor.Duration(t.At.Sub(at)).String()
		}
		if t.Rotation != "" {
			who += " (on call in " + t.Rotation + ")"
		}
		if t.Gone {
			who += ", which no longer exists"
		}
		if t.Route != "" {
			by = fmt.Sprintf("route %s, step %d", t.Route, t.Step)
		}
		if t.Waits {
			by += ", once its hours begin"
		}
		if t.RepeatEvery != 0 {
			by += ", again every " + t.RepeatEvery.String()
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", t.Event, when, who, by)
	}
	switch until, inside := catalog.Calendar().Until(svc, at); {
	case !slices.ContainsFunc(tellings, func(t alerting.Telling) bool { return t.Event == monitor.OnDown }):
		fmt.Fprintln(table, "\nNobody would be told of an outage: it has no channel, and no route for that matches it.")
	case svc.Paused:
		fmt.Fprintln(table, "\nBut it is paused.")
	case inside:
		fmt.Fprintf(table, "\nBut it is in maintenance then, so no outage is announced before %s.\n", until.In(at.Location()).Format(layout))
	}
	return table.Flush()
}
