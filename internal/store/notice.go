package store

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Notices returns the problems of tocsin's own that stand now, oldest first.
func (s *Store) Notices(ctx context.Context) ([]*monitor.Notice, error) {
	notices, err := readNotices(ctx, s.read)
	slices.SortStableFunc(notices, func(a, b *monitor.Notice) int { return a.Since.Compare(b.Since) })
	return notices, err
}

// ReviewNotices hands stuck deliveries to other channels, and raises and resolves notices.
func (s *Store) ReviewNotices(ctx context.Context) error {
	if err := s.escalate(ctx); err != nil {
		return err
	}
	in := alerting.Inputs{Troubles: &alerting.Troubles{}}
	effects, err := s.preview(ctx, nil, in)
	if err != nil || effects.Notices == nil {
		return err
	}
	return s.decideAlone(ctx, in)
}

func readNotices(ctx context.Context, c conn) ([]*monitor.Notice, error) {
	return collect(ctx, c, func(scan scanFunc) (*monitor.Notice, error) {
		notice := new(monitor.Notice)
		return notice, scan(jsonText{notice})
	}, `SELECT notice FROM notices ORDER BY subject`)
}

func loadNotices(ctx context.Context, c conn, lock string) (alerting.Notices, error) {
	notices := alerting.Notices{Standing: map[string]*monitor.Notice{}}
	if err := c.row(ctx, `SELECT value FROM counters WHERE name = 'notices' `+lock)(&notices.Sequence); err != nil {
		return notices, err
	}
	standing, err := readNotices(ctx, c)
	for _, notice := range standing {
		notices.Standing[notice.Subject()] = notice
	}
	return notices, err
}

func loadTroubles(ctx context.Context, c conn) (*alerting.Troubles, error) {
	backlogs, err := readBacklogs(ctx, c)
	if err != nil {
		return nil, err
	}
	fault, err := scalar[string](c.row(ctx, `SELECT coalesce(min(config_fault), '') FROM instances`))
	return &alerting.Troubles{Backlogs: backlogs, ConfigFault: fault}, err
}

func saveNotices(ctx context.Context, tx conn, notices *alerting.Notices) error {
	if notices == nil {
		return nil
	}
	rows := [][]any{}
	for subject, notice := range notices.Standing {
		text, err := json.Marshal(notice)
		if err != nil {
			return err
		}
		rows = append(rows, []any{subject, string(text)})
	}
	if err := tx.execOne(ctx, `UPDATE counters SET value = $1 WHERE name = 'notices'`, notices.Sequence); err != nil {
		return err
	}
	if _, err := tx.exec(ctx, `DELETE FROM notices`); err != nil {
		return err
	}
	_, err := tx.exec(ctx, `INSERT INTO notices (subject, notice) SELECT subject, notice FROM `+tx.rowSet("subject text", "notice text")+` standing`, jsonText{rows})
	return err
}
