package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

type incidentsCommand struct {
	serverFlags
	Service string `arg:"" optional:"" help:"Only this service's."`
	Open    bool   `env:"-" help:"Only those that have not ended."`
	Limit   int    `env:"-" default:"20" help:"How many to list, up to 100."`
	zoneFlag
}

type incidentList struct {
	Items []struct {
		ID, Service, Reason, AcknowledgedBy string
		StartedAt, EndedAt                  time.Time
	}
}

func incidentsOf(service string) string {
	return "/monitoring/services/" + url.PathEscape(service) + "/incidents"
}

func (c *incidentsCommand) Run(ctx context.Context, term *terminal) error {
	zone, err := loadZone(c.Timezone)
	if err != nil {
		return err
	}
	if c.Limit < 1 || c.Limit > 100 {
		return errors.New("--limit is from 1 to 100")
	}
	path := "/monitoring/incidents"
	if c.Service != "" {
		path = incidentsOf(c.Service)
	}
	_, err = show(ctx, c.serverFlags, term, fmt.Sprintf("GET %s?size=%d&open=%t", path, c.Limit, c.Open), nil, func(w io.Writer, found incidentList) {
		fmt.Fprintln(w, "ID\tSERVICE\tBEGAN\tLASTED\tACKNOWLEDGED BY\tREASON")
		for _, i := range found.Items {
			length := lasted(i.StartedAt, i.EndedAt).String()
			if i.EndedAt.IsZero() {
				length += ", open"
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", i.ID, i.Service, clock(i.StartedAt, zone), length, cmp.Or(printable(i.AcknowledgedBy), "-"), printable(i.Reason))
		}
	})
	return err
}

type ackCommand struct {
	serverFlags
	Service  string `arg:"" help:"The service's name."`
	Incident string `arg:"" optional:"" help:"An id from incidents. Default: the one that is open."`
}

func (c *ackCommand) Run(ctx context.Context, term *terminal) error {
	server, err := c.connect(c.Server)
	if err != nil {
		return err
	}
	if c.Incident == "" {
		var open incidentList
		if err := server.call(ctx, "GET "+incidentsOf(c.Service)+"?open=true", nil, &open); err != nil {
			return err
		}
		if len(open.Items) == 0 {
			fmt.Fprintln(term.stderr, c.Service, "has no open incident")
			return errNo
		}
		c.Incident = open.Items[0].ID
	}
	if err := server.call(ctx, "POST "+incidentsOf(c.Service)+"/"+url.PathEscape(c.Incident)+"/acknowledge", nil, nil); err != nil {
		return err
	}
	if c.JSON {
		return printJSON(term.stdout, map[string]string{"service": c.Service, "incident": c.Incident})
	}
	_, err = fmt.Fprintf(term.stdout, "incident %s of %s is acknowledged\n", c.Incident, c.Service)
	return err
}

type silenceCommand struct {
	serverFlags
	Service string           `arg:"" optional:"" help:"The service to silence. With none, and no flag, the silences are listed."`
	Group   string           `env:"-" help:"Silence this group." placeholder:"NAME"`
	For     monitor.Duration `env:"-" default:"1h" help:"How long."`
	Comment string           `env:"-" help:"Why."`
	End     string           `env:"-" help:"End the silence with this id." placeholder:"ID"`
	zoneFlag
}

type silenced struct {
	ID, Service, Group, Comment, CreatedBy string
	Until                                  time.Time
}

func (c *silenceCommand) Run(ctx context.Context, term *terminal) error {
	zone, err := loadZone(c.Timezone)
	if err != nil {
		return err
	}
	write := func(w io.Writer, silences ...silenced) {
		fmt.Fprintln(w, "ID\tOF\tUNTIL\tBY\tCOMMENT")
		for _, s := range silences {
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", s.ID, cmp.Or(s.Service, "group "+printable(s.Group)), clock(s.Until, zone), printable(s.CreatedBy), cmp.Or(printable(s.Comment), "-"))
		}
	}
	switch named := c.Service+c.Group != ""; {
	case c.End != "" && named:
		return errors.New("give either --end, or what to silence")
	case c.End != "":
		_, err = show(ctx, c.serverFlags, term, "DELETE /monitoring/silences/"+url.PathEscape(c.End), nil, func(w io.Writer, _ any) { fmt.Fprintln(w, "the silence has ended") })
	case named:
		body := map[string]any{"service": c.Service, "group": c.Group, "duration": c.For, "comment": c.Comment}
		_, err = show(ctx, c.serverFlags, term, "POST /monitoring/silences", body, func(w io.Writer, s silenced) { write(w, s) })
	default:
		_, err = show(ctx, c.serverFlags, term, "GET /monitoring/silences", nil, func(w io.Writer, all struct{ Items []silenced }) { write(w, all.Items...) })
	}
	return err
}
