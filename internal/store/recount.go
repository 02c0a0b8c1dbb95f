package store

import (
	"context"
	"errors"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
)

// recount is the work that an edit leaves for later, since it grows with the history.
type recount struct {
	service  string
	revision int64
	since    time.Time
	replay   bool
}

// catchUp does the recounts that a condition selects. It marks their hours for a rollup.
func (s *Store) catchUp(ctx context.Context, where string, args ...any) error {
	all, err := collect(ctx, s.read, func(scan scanFunc) (r recount, err error) {
		err = scan(&r.service, &r.revision, &r.since, &r.replay)
		return r, err
	}, `SELECT service, revision, since, replay FROM recounts WHERE `+where, args...)
	for _, r := range all {
		if err := s.recount(ctx, r); err != nil {
			return err
		}
	}
	return err
}

func (s *Store) recount(ctx context.Context, r recount) error {
	first, err := s.HistoryAfter(ctx, monitor.Cursor{Service: r.service, CheckedAt: r.since}, 1)
	if err != nil {
		return err
	}
	if len(first) > 0 && r.replay {
		if err := s.ReplayIncidents(ctx, r.service, monitor.Span{From: first[0].CheckedAt, To: afterHistory}); err != nil {
			return err
		}
	}
	return s.inTx(ctx, func(tx conn) error {
		err := tx.execOne(ctx, `DELETE FROM recounts WHERE service = $1 AND revision = $2`, r.service, r.revision)
		if errors.Is(err, ErrNotFound) || err == nil && len(first) == 0 {
			return nil
		} else if err != nil {
			return err
		}
		if r.replay { // What is older than its checks came as summaries, and stays.
			r.since = uptime.Hourly.Floor(first[0].CheckedAt)
		}
		marks, err := collect(ctx, tx, func(scan scanFunc) (mark, error) {
			m := mark{service: r.service}
			err := scan(&m.hour)
			return m, err
		}, `SELECT starts_at FROM rollups WHERE service = $1 AND grain = 1 AND location = '' AND starts_at >= $2`, r.service, r.since)
		if err != nil {
			return err
		}
		return putMarks(ctx, tx, marks)
	})
}
