package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// edit is the one transaction through which definitions change, whoever changes
// them. The number of its statements does not grow with the number of changes.
type edit struct {
	conn
	monitor.Changes
	// before is every definition as the edit found it.
	before   *monitor.Catalog
	revision int64
	// at is the database's clock once the edit had its turn.
	at time.Time
	// notices and publish are the catalog's as the edit leaves them.
	notices []string
	publish bool
	renames []rename
}

// edit calls plan to list the changes, and stores them with all that follows from
// them. The counter's row lock makes edits take turns.
func (s *Store) edit(ctx context.Context, by monitor.Actor, plan func(*edit) error) error {
	defer s.signalQueued()
	return s.inTx(ctx, func(tx conn) error {
		revision, err := scalar[int64](tx.row(ctx, `UPDATE counters SET value = value + 1 WHERE name = 'catalog' RETURNING value`))
		if err != nil {
			return err
		}
		at, err := tx.now(ctx)
		if err != nil {
			return err
		}
		before, err := s.catalogAt(ctx, tx, s.catalog.Load(), revision-1)
		if err != nil {
			return err
		}
		e := &edit{conn: tx, Changes: monitor.Changes{By: by}, before: before, revision: revision, at: at, notices: before.Notices, publish: before.Publish}
		if err := plan(e); err != nil {
			return err
		}
		if err := e.withinQuota(ctx, func() error { return e.write(ctx) }); err != nil {
			return err
		}
		if err := s.followChanges(ctx, e); err != nil {
			return err
		}
		return movePasts(ctx, e)
	})
}

func (e *edit) write(ctx context.Context) error {
	for _, step := range editSteps {
		if err := step(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// editSteps run in this order, once an edit's changes are listed.
var editSteps = []func(context.Context, *edit) error{
	dropTakenOver,
	planRenames,
	reuseFormerNames,
	shadowChannels,
	channels.write,
	windows.write,
	dropOverrides,
	routes.write,
	rotations.write,
	overrides.write,
	accessRules.write,
	statusPages.write,
	dropSubscribers,
	services.write,
	addServiceRows,
	carryStates,
	keepPast,
	auditEdit,
}

// after returns every definition as the edit leaves it.
func (e *edit) after() *monitor.Catalog {
	after := &monitor.Catalog{
		Revision: e.revision, Notices: e.notices, Publish: e.publish, LinkKey: e.before.LinkKey,
		Routes: changed(e.before.Routes, e.Routes), Rotations: changed(e.before.Rotations, e.Rotations), Overrides: changed(e.before.Overrides, e.Overrides),
		Access: changed(e.before.Access, e.Access), StatusPages: changed(e.before.StatusPages, e.StatusPages),
		Channels: changed(e.before.Channels, e.Channels),
		Windows: slices.SortedFunc(maps.Values(changed(windowsByName(e.before), e.Windows)), func(a, b *monitor.Window) int {
			return strings.Compare(a.Name, b.Name)
		}),
	}
	edited := make([]*monitor.Service, len(e.Services))
	for i, c := range e.Services {
		edited[i] = c.After
	}
	after.Inherit(e.before, edited)
	return after
}

// changed returns items with the changes applied, and leaves items itself as it is.
func changed[T any](items map[string]*T, changes []monitor.Change[T]) map[string]*T {
	if len(changes) == 0 {
		return items
	}
	items = maps.Clone(items)
	for _, c := range changes {
		items[c.Name] = c.After
		if c.After == nil {
			delete(items, c.Name)
		}
	}
	return items
}
