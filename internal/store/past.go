package store

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
)

// keepPast stores what the edit's services and windows have been until now.
func keepPast(ctx context.Context, e *edit) error {
	var pastServices, pastWindows, recounts [][]any
	for _, c := range e.Services {
		if c.Before == nil {
			continue
		}
		before, after := uptime.Outline(c.Before), uptime.Outline(c.After)
		switch {
		case c.Before.IsPlaceholder():
			// Its checks were imported ahead of this, its first real definition.
			recounts = append(recounts, []any{c.Name, 0, true})
			continue
		case reflect.DeepEqual(before, after):
			continue
		case !slices.Equal(before.Locations, after.Locations):
			recounts = append(recounts, []any{c.Name, uptime.Daily.Floor(e.at).UnixMicro(), false})
		}
		text, err := json.Marshal(before) //nolint:gosec // An outline has no secret.
		if err != nil {
			return err
		}
		pastServices = append(pastServices, []any{c.Name, string(text)})
	}
	for _, c := range e.Windows {
		text, err := json.Marshal(c.Before)
		if err != nil {
			return err
		}
		pastWindows = append(pastWindows, []any{c.Name, string(text)})
	}
	for table, rows := range map[string][][]any{"past_services": pastServices, "past_windows": pastWindows} {
		if len(rows) == 0 {
			continue
		}
		_, err := e.exec(ctx, `INSERT INTO `+table+` (name, revision, ended_at, definition)
			SELECT name, $2, $3, nullif(definition, 'null') FROM `+e.rowSet("name text", "definition text")+` past`, jsonText{rows}, e.revision, e.at)
		if err != nil {
			return err
		}
	}
	if len(recounts) == 0 {
		return nil
	}
	_, err := e.exec(ctx, `INSERT INTO recounts (service, revision, since, replay)
		SELECT service, $2, since, replay FROM `+e.rowSet("service text", "since timestamptz", "replay boolean")+` wanted`, jsonText{recounts}, e.revision)
	return err
}

// Past is a catalog with what some of its services, and all windows, have been.
type Past struct {
	*monitor.Catalog
	eras       map[string][]uptime.Era
	WindowEras []uptime.WindowEra
}

// Life is that of a service whose past was asked for.
func (p *Past) Life(name string) uptime.Life {
	present := p.Services[name]
	if present == nil {
		present = monitor.Placeholder(name)
	}
	return uptime.Life{Eras: append(slices.Clip(p.eras[name]), uptime.Era{Service: present}), Windows: p.WindowEras}
}

// Past returns enough of the named services' past for the figures from a time on.
func (s *Store) Past(ctx context.Context, names []string, from time.Time) (*Past, error) {
	// A check from before that time can reach into it: a yearly job's by a year.
	const serviceLead, windowLead = 400 * monitor.Day, monitor.Day
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	p := &Past{Catalog: catalog, eras: map[string][]uptime.Era{}}
	err = s.read.each(ctx, func(scan scanFunc) error {
		era := uptime.Era{Service: new(monitor.Service)}
		err := scan(&era.Until, jsonText{era.Service}, &era.Name) // It may have been renamed since.
		if eras := p.eras[era.Name]; len(eras) > 0 && eras[len(eras)-1].Until.After(era.Until) {
			era.Until = eras[len(eras)-1].Until // The clock has stepped back.
		}
		p.eras[era.Name] = append(p.eras[era.Name], era)
		return err
	}, `SELECT ended_at, definition, name FROM past_services WHERE name {in $1} AND ended_at > $2 AND revision <= $3 ORDER BY name, revision`,
		names, from.Add(-serviceLead), catalog.Revision)
	if err != nil {
		return nil, err
	}

	since := map[string]time.Time{}
	err = s.read.each(ctx, func(scan scanFunc) error {
		var name string
		var era uptime.WindowEra
		err := scan(&name, &era.Until, jsonText{&era.Window})
		era.Since, since[name] = since[name], era.Until
		if era.Window != nil {
			p.WindowEras = append(p.WindowEras, era)
		}
		return err
	}, `SELECT name, ended_at, definition FROM past_windows WHERE ended_at > $1 AND revision <= $2 ORDER BY revision`, from.Add(-windowLead), catalog.Revision)
	for _, w := range catalog.Windows {
		p.WindowEras = append(p.WindowEras, uptime.WindowEra{Window: w, Since: since[w.Name]})
	}
	return p, err
}
