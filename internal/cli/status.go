package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

type statusCommand struct {
	serverFlags
	zoneFlag
}

type troubles struct {
	Items []struct {
		Service, Reason, Held string
		Status                monitor.Status
		Since, HeldUntil      time.Time
		Acknowledged          bool
	}
	Services int
}

func (c *statusCommand) Run(ctx context.Context, term *terminal) error {
	zone, err := loadZone(c.Timezone)
	if err != nil {
		return err
	}
	found, err := show(ctx, c.serverFlags, term, "GET /monitoring/troubles", nil, func(w io.Writer, found troubles) {
		if len(found.Items) > 0 {
			fmt.Fprintln(w, "SERVICE\tSTATUS\tSINCE\tHELD\tREASON")
		}
		up := found.Services
		for _, t := range found.Items {
			held := t.Held
			if !t.HeldUntil.IsZero() {
				held += " until " + clock(t.HeldUntil, zone)
			}
			if t.Acknowledged {
				held = strings.TrimPrefix(held+", acknowledged", ", ")
			}
			if t.Status != monitor.Up {
				up--
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", t.Service, t.Status, clock(t.Since, zone), cmp.Or(held, "-"), cmp.Or(printable(t.Reason), "-"))
		}
		fmt.Fprintf(w, "%d of %d up\n", up, found.Services)
	})
	for _, t := range found.Items {
		if t.Status == monitor.Down {
			return cmp.Or(err, errNo)
		}
	}
	return err
}

type timelineCommand struct {
	serverFlags
	At     *instant         `env:"-" help:"The time to look around. Default: now." placeholder:"TIME"`
	Around monitor.Duration `env:"-" default:"1h" help:"How far to look, to each side."`
	zoneFlag
}

type happenings struct {
	Items []struct {
		At, Until                  time.Time
		Kind, Service, Summary, By string
	}
	Cut bool
}

func (c *timelineCommand) Run(ctx context.Context, term *terminal) error {
	zone, err := loadZone(c.Timezone)
	if err != nil {
		return err
	}
	query := url.Values{"around": {c.Around.String()}}
	if c.At != nil {
		query.Set("at", monitor.FormatTime(c.At.In(zone)))
	}
	_, err = show(ctx, c.serverFlags, term, "GET /monitoring/timeline?"+query.Encode(), nil, func(w io.Writer, found happenings) {
		if len(found.Items) == 0 {
			fmt.Fprintln(w, "nothing happened in that time")
		}
		for _, h := range found.Items {
			text := printable(h.Summary)
			if !h.Until.IsZero() {
				text += " (for " + lasted(h.At, h.Until).String() + ")"
			}
			if h.By != "" {
				text += ", by " + printable(h.By)
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", clock(h.At, zone), h.Kind, cmp.Or(h.Service, "-"), text)
		}
		if found.Cut {
			fmt.Fprintln(w, "only the latest 1,000 of each kind are listed: choose a shorter --around")
		}
	})
	return err
}
