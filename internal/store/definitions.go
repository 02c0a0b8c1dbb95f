package store

import (
	"context"
	"encoding/json"

	"github.com/tocsin/tocsin/internal/monitor"
)

// AnyVersion lets a change pass whatever the stored version is.
const AnyVersion int64 = 0

// definitions is a table of things that people define. All have one shape.
type definitions[T any] struct {
	// kind is what people call one.
	table, kind string
	identity    func(*T) (name string, meta *monitor.Meta)
	stored      func(*monitor.Catalog) map[string]*T
	changes     func(*monitor.Changes) *[]monitor.Change[T]
}

var (
	services = definitions[monitor.Service]{
		table:    "services",
		kind:     "service",
		identity: func(s *monitor.Service) (string, *monitor.Meta) { return s.Name, &s.Meta },
		stored:   func(c *monitor.Catalog) map[string]*monitor.Service { return c.Services },
		changes:  func(c *monitor.Changes) *[]monitor.Change[monitor.Service] { return &c.Services },
	}
	channels = definitions[monitor.Channel]{
		table:    "channels",
		kind:     "channel",
		identity: func(c *monitor.Channel) (string, *monitor.Meta) { return c.Name, &c.Meta },
		stored:   func(c *monitor.Catalog) map[string]*monitor.Channel { return c.Channels },
		changes:  func(c *monitor.Changes) *[]monitor.Change[monitor.Channel] { return &c.Channels },
	}
	windows = definitions[monitor.Window]{
		table:    "maintenance_windows",
		kind:     "window",
		identity: func(w *monitor.Window) (string, *monitor.Meta) { return w.Name, &w.Meta },
		stored:   windowsByName,
		changes:  func(c *monitor.Changes) *[]monitor.Change[monitor.Window] { return &c.Windows },
	}
	routes = definitions[monitor.Route]{
		table:    "routes",
		kind:     "route",
		identity: func(r *monitor.Route) (string, *monitor.Meta) { return r.Name, &r.Meta },
		stored:   func(c *monitor.Catalog) map[string]*monitor.Route { return c.Routes },
		changes:  func(c *monitor.Changes) *[]monitor.Change[monitor.Route] { return &c.Routes },
	}
	rotations = definitions[monitor.Rotation]{
		table:    "rotations",
		kind:     "rotation",
		identity: func(r *monitor.Rotation) (string, *monitor.Meta) { return r.Name, &r.Meta },
		stored:   func(c *monitor.Catalog) map[string]*monitor.Rotation { return c.Rotations },
		changes:  func(c *monitor.Changes) *[]monitor.Change[monitor.Rotation] { return &c.Rotations },
	}
	overrides = definitions[monitor.Override]{
		table:    "overrides",
		kind:     "override",
		identity: func(o *monitor.Override) (string, *monitor.Meta) { return o.Name, &o.Meta },
		stored:   func(c *monitor.Catalog) map[string]*monitor.Override { return c.Overrides },
		changes:  func(c *monitor.Changes) *[]monitor.Change[monitor.Override] { return &c.Overrides },
	}
	accessRules = definitions[monitor.AccessRule]{
		table:    "access_rules",
		kind:     "access rule",
		identity: func(r *monitor.AccessRule) (string, *monitor.Meta) { return r.Name, &r.Meta },
		stored:   func(c *monitor.Catalog) map[string]*monitor.AccessRule { return c.Access },
		changes:  func(c *monitor.Changes) *[]monitor.Change[monitor.AccessRule] { return &c.Access },
	}
	statusPages = definitions[monitor.StatusPage]{
		table:    "status_pages",
		kind:     "status page",
		identity: func(p *monitor.StatusPage) (string, *monitor.Meta) { return p.Name, &p.Meta },
		stored:   func(c *monitor.Catalog) map[string]*monitor.StatusPage { return c.StatusPages },
		changes:  func(c *monitor.Changes) *[]monitor.Change[monitor.StatusPage] { return &c.StatusPages },
	}
)

func windowsByName(c *monitor.Catalog) map[string]*monitor.Window {
	byName := make(map[string]*monitor.Window, len(c.Windows))
	for _, w := range c.Windows {
		byName[w.Name] = w
	}
	return byName
}

func (d definitions[T]) load(ctx context.Context, c conn, clause string, args ...any) ([]*T, error) {
	return collect(ctx, c, func(scan scanFunc) (*T, error) {
		item := new(T)
		_, meta := d.identity(item)
		return item, scan(jsonText{item}, &meta.Source, &meta.Restricted, &meta.Archived, &meta.Version, &meta.Creator)
	}, `SELECT definition, source, restricted, archived, version, creator FROM `+d.table+` `+clause, args...)
}

// loadAll reads the whole table into a map by name.
func (d definitions[T]) loadAll(ctx context.Context, c conn, into *map[string]*T) error {
	all, err := d.load(ctx, c, ``)
	*into = make(map[string]*T, len(all))
	for _, item := range all {
		name, _ := d.identity(item)
		(*into)[name] = item
	}
	return err
}

// current returns the stored definition, unless it is no longer at version.
func (d definitions[T]) current(e *edit, name string, version int64) (*T, error) {
	found := d.stored(e.before)[name]
	if found == nil {
		return nil, ErrNotFound
	}
	if _, meta := d.identity(found); version != AnyVersion && version != meta.Version {
		return nil, ErrStale
	}
	return found, nil
}

// put lists item as the successor of before, which may be nil, and sets its version and its creator.
func (d definitions[T]) put(c *monitor.Changes, before, item *T) {
	name, meta := d.identity(item)
	meta.Version, meta.Creator = 1, ""
	if before != nil {
		_, old := d.identity(before)
		meta.Version = old.Version + 1
		if meta.Source == monitor.FromAPI {
			meta.Creator = old.Creator
		}
	} else if c.By.Quota != (monitor.Quota{}) {
		meta.Creator = c.By.Subject
	}
	list := d.changes(c)
	*list = append(*list, monitor.Change[T]{Name: name, Before: before, After: item})
}

// drop lists the deletion of a definition.
func (d definitions[T]) drop(c *monitor.Changes, before *T) {
	name, _ := d.identity(before)
	list := d.changes(c)
	*list = append(*list, monitor.Change[T]{Name: name, Before: before})
}

// write stores the edit's changes of this table.
func (d definitions[T]) write(ctx context.Context, e *edit) error {
	var deleted, names, texts, sources, creators []string
	var restricted, archived []bool
	var versions []int64
	for _, c := range *d.changes(&e.Changes) {
		if c.After == nil {
			deleted = append(deleted, c.Name)
			continue
		}
		text, err := json.Marshal(c.After)
		if err != nil {
			return err
		}
		_, meta := d.identity(c.After)
		names, texts, sources = append(names, c.Name), append(texts, string(text)), append(sources, string(meta.Source))
		restricted, archived, versions = append(restricted, meta.Restricted), append(archived, meta.Archived), append(versions, meta.Version)
		creators = append(creators, meta.Creator)
	}
	if len(deleted) > 0 {
		if _, err := e.exec(ctx, `DELETE FROM `+d.table+` WHERE name {in $1}`, deleted); err != nil {
			return err
		}
	}
	if len(names) == 0 {
		return nil
	}
	upsert := func(rows string) string {
		return `INSERT INTO ` + d.table + ` (name, definition, source, restricted, archived, version, creator, revision) ` + rows + `
			ON CONFLICT (name) DO UPDATE SET definition = excluded.definition, source = excluded.source, creator = excluded.creator,
				restricted = excluded.restricted, archived = excluded.archived, version = excluded.version, revision = excluded.revision`
	}
	if !e.postgres {
		return e.execEach(ctx, upsert(`VALUES (?, ?, ?, ?, ?, ?, ?, ?)`), len(names), func(i int) []any {
			return []any{names[i], texts[i], sources[i], restricted[i], archived[i], versions[i], creators[i], e.revision}
		})
	}
	_, err := e.exec(ctx, upsert(`SELECT *, $8::bigint FROM unnest($1::text[], $2::text[], $3::text[], $4::boolean[], $5::boolean[], $6::bigint[], $7::text[])`),
		names, texts, sources, restricted, archived, versions, creators, e.revision)
	return err
}
