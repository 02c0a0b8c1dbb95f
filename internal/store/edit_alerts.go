package store

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// followChanges hands an edit to alerting, and brings the outbox in line with its channels.
func (s *Store) followChanges(ctx context.Context, e *edit) error {
	e.Notices = !slices.Equal(e.notices, e.before.Notices)
	after := sync.OnceValue(e.after)
	in := alerting.Inputs{Changes: e.Changes}
	if len(e.Routes)+len(e.before.RoutesAsking(monitor.OnMaintenance)) > 0 {
		in.Replanned = alerting.Replanned(after(), e.Changes)
	}
	var mended []string
	for _, c := range e.Channels {
		if c.After != nil && (c.Before == nil || !c.After.SendsLike(c.Before)) {
			mended = append(mended, c.Name)
		}
	}
	if len(mended) > 0 {
		parked, err := parkedFor(ctx, e.conn, mended)
		if err != nil {
			return err
		}
		in.Resend = parked
	}
	concerned := len(in.Services()) > 0 || in.NeedNotices()
	if concerned {
		if _, err := s.decide(ctx, e.conn, after(), in); err != nil {
			return err
		}
	}
	if err := cmp.Or(moveSharedAlerts(ctx, e), renameDeliveries(ctx, e)); err != nil {
		return err
	}
	if len(mended) > 0 {
		if err := endWaits(ctx, e.conn, mended, ""); err != nil {
			return err
		}
	}
	if !concerned && len(e.Channels) == 0 {
		return nil
	}
	// What nobody could take over before may have somebody now.
	_, err := e.exec(ctx, lockDeliveries(`id IN (
		SELECT id FROM outbox WHERE state = 'parked' AND escalated UNION ALL SELECT id FROM outbox WHERE state = 'pending' AND escalated)`)+`
		UPDATE outbox SET escalated = false`+whereChosen)
	return err
}

// renameDeliveries moves what a renamed channel is owed to its new name.
func renameDeliveries(ctx context.Context, e *edit) error {
	renames := e.Renames()
	for _, old := range sortedKeys(renames) {
		_, err := e.exec(ctx, lockDeliveries(`id IN (
			SELECT id FROM outbox WHERE state = 'parked' AND channel = $1 UNION ALL SELECT id FROM outbox WHERE state = 'pending' AND channel = $1)`)+`
			UPDATE outbox SET channel = $2`+whereChosen, old, renames[old])
		if err != nil {
			return err
		}
	}
	return nil
}
