package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Declared is what a config file and the command line define.
type Declared struct {
	Services    []*monitor.Service
	Channels    []*monitor.Channel
	Windows     []*monitor.Window
	Routes      []*monitor.Route      `json:",omitempty"`
	Rotations   []*monitor.Rotation   `json:",omitempty"`
	Access      []*monitor.AccessRule `json:",omitempty"`
	StatusPages []*monitor.StatusPage `json:",omitempty"`
	// Notices are the channels for tocsin's own problems.
	Notices []string `json:",omitempty"`
	// Publish says whether events also wait in the outbox for the broker.
	Publish bool
	// Partial is set when there is no file, so that nothing is removed.
	Partial bool
	// Variables has a digest of the value of each variable that the definitions use.
	Variables map[string]string `json:"-"`
	// Settings is the rest of the config, kept for an instance that cannot read its own.
	Settings []byte `json:"-"`
}

// Sync makes the database agree with what an instance was started with. A
// declared name takes over one that the API made, and restores an archived one.
func (s *Store) Sync(ctx context.Context, instance string, d Declared) error {
	// Comparing a large config takes a while, so it is done before other edits must wait.
	known, err := s.Catalog(ctx)
	if err != nil {
		return err
	}
	changes, digest, err := d.compare(known)
	if err != nil {
		return err
	}
	return s.edit(ctx, changes.By, func(e *edit) error {
		e.publish = d.Publish || d.Partial && e.publish
		if !d.Partial {
			if err := adoptVariables(ctx, e.conn, instance, d.Variables, e.revision); err != nil {
				return err
			}
			if err := keepSettings(ctx, e.conn, d.Settings); err != nil {
				return err
			}
			if err := adoptConfig(ctx, e.conn, instance, digest, e.revision); err != nil {
				return err
			}
			e.notices = d.Notices
		}
		if err := putSettings(ctx, e); err != nil {
			return err
		}
		if e.before.Revision == known.Revision {
			e.Changes = changes
			return nil
		}
		again, _, err := d.compare(e.before)
		e.Changes = again
		return err
	})
}

// compare lists the changes that make the catalog agree with d, and returns a hash of d.
func (d Declared) compare(catalog *monitor.Catalog) (monitor.Changes, string, error) {
	c := &comparison{Changes: monitor.Changes{By: monitor.Actor{Kind: monitor.ByFile}}, catalog: catalog, partial: d.Partial, digest: sha256.New()}
	for _, stored := range services.compare(c, d.Services) {
		svc := *stored
		svc.Meta.Archived = true
		services.put(&c.Changes, stored, &svc)
	}
	channels.declare(c, d.Channels)
	windows.declare(c, d.Windows)
	routes.declare(c, d.Routes)
	rotations.declare(c, d.Rotations)
	accessRules.declare(c, d.Access)
	statusPages.declare(c, d.StatusPages)
	d.Services, d.Channels, d.Windows, d.Routes, d.Rotations, d.Access, d.StatusPages = nil, nil, nil, nil, nil, nil, nil
	c.encode(&c.want, d)
	c.digest.Write(c.want.Bytes())
	return c.Changes, hex.EncodeToString(c.digest.Sum(nil)), c.err
}

// comparison is the work of Declared.compare so far.
type comparison struct {
	monitor.Changes
	catalog *monitor.Catalog
	partial bool
	digest  hash.Hash
	// want and have hold the JSON of the two definitions being compared.
	want, have bytes.Buffer
	err        error
}

// declare is compare for definitions that are deleted once they are no longer declared.
func (d definitions[T]) declare(c *comparison, declared []*T) {
	for _, stored := range d.compare(c, declared) {
		d.drop(&c.Changes, stored)
	}
}

// compare lists a copy of each declared item that is new or different, and returns
// the stored ones that were declared before and are no longer, by name.
func (d definitions[T]) compare(c *comparison, declared []*T) (gone []*T) {
	stored, named := d.stored(c.catalog), make(map[string]bool, len(declared))
	c.digest.Write([]byte(d.table))
	for _, item := range declared {
		name, meta := d.identity(item)
		named[name] = true
		c.encode(&c.want, item)
		c.digest.Write(c.want.Bytes())
		if old := stored[name]; old != nil {
			c.encode(&c.have, old)
			if _, was := d.identity(old); was.Source == meta.Source && !was.Archived && bytes.Equal(c.want.Bytes(), c.have.Bytes()) {
				continue
			}
		}
		d.put(&c.Changes, stored[name], new(*item))
	}
	if c.partial {
		return nil
	}
	var names []string
	for name, item := range stored {
		if _, meta := d.identity(item); !named[name] && !meta.Archived && (meta.Source == monitor.FromFile || meta.Source == monitor.FromCommand) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		gone = append(gone, stored[name])
	}
	return gone
}

func (c *comparison) encode(to *bytes.Buffer, item any) {
	to.Reset()
	c.err = cmp.Or(c.err, json.NewEncoder(to).Encode(item))
}

// putSettings stores those of the catalog. Each value is JSON.
func putSettings(ctx context.Context, e *edit) error {
	_, err := e.exec(ctx, `
		INSERT INTO settings (name, value) VALUES ('publish', $1), ('notices', $2)
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`, jsonText{e.publish}, jsonText{e.notices})
	return err
}
