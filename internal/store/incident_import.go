package store

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// ReplayIncidents finds the incidents in a span of imported checks, and tells nobody of
// them. They replace those that an earlier replay found there.
func (s *Store) ReplayIncidents(ctx context.Context, service string, imported monitor.Span) error {
	const pageRows = 1000
	past, err := s.Past(ctx, []string{service}, imported.From)
	if err != nil {
		return err
	}
	life := past.Life(service)
	// An outage may have begun in checks that were imported before these.
	from := imported.From.Add(-alerting.TimeToOpen(life.At(imported.From).Service))
	before, err := collect(ctx, s.read, scanIncident, selectIncidents+`
		WHERE service = $1 AND replayed AND unwatched AND started_at < $2 AND ended_at >= $2`, service, from)
	if err != nil {
		return err
	}
	if len(before) > 0 {
		from = before[0].StartedAt
	}
	replay := alerting.NewReplay(life)
	walked := monitor.Span{From: imported.From, To: imported.From}
	for after := (monitor.Cursor{Service: service, CheckedAt: from}); !after.CheckedAt.After(imported.To) || replay.InOutage(); {
		rows, err := s.HistoryAfter(ctx, after, pageRows)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			break
		}
		replay.Add(rows)
		after.CheckedAt, after.ID = rows[len(rows)-1].CheckedAt, rows[len(rows)-1].ID
		walked.To = after.CheckedAt.Add(time.Microsecond)
	}
	walked = walked.Within(time.Time{}, imported.To.Add(time.Microsecond))
	found := slices.DeleteFunc(replay.Incidents(), func(i monitor.Incident) bool { return !i.Overlaps(walked) })
	return s.inTx(ctx, func(tx conn) error {
		if _, err := lockStates(ctx, tx, alerting.Inputs{Review: []string{service}}); err != nil {
			return err
		}
		if err := dropReplayed(ctx, tx, service, walked, found); err != nil {
			return err
		}
		return addIncidents(ctx, tx, service, found, true)
	})
}

// ResumeReplay looks again at the last incident before a time, if a replay ended that for
// want of checks.
func (s *Store) ResumeReplay(ctx context.Context, service string, before time.Time) error {
	last, err := collect(ctx, s.read, scanIncident, selectIncidents+`
		WHERE replayed AND unwatched AND id = (SELECT id FROM incidents WHERE service = $1 AND started_at < $2 ORDER BY started_at DESC LIMIT 1)`, service, before)
	if err != nil || len(last) == 0 {
		return err
	}
	return s.ReplayIncidents(ctx, service, last[0].Span())
}

// dropReplayed deletes what an earlier replay found and this one has not, unless it has a note.
func dropReplayed(ctx context.Context, tx conn, service string, walked monitor.Span, found []monitor.Incident) error {
	byStart := map[int64]monitor.Incident{}
	for _, i := range found {
		byStart[i.StartedAt.UnixMicro()] = i
	}
	if len(found) > 0 {
		walked = monitor.Merge([]monitor.Span{walked, found[0].Span(), found[len(found)-1].Span()})[0]
	}
	old, err := collect(ctx, tx, scanIncident, selectIncidents+`
		WHERE service = $1 AND replayed AND started_at >= $2 AND started_at < $3 AND id NOT IN (SELECT incident FROM notes)`, service, walked.From, walked.To)
	var outdated []int64
	for _, i := range old {
		if again := byStart[i.StartedAt.UnixMicro()]; !again.EndedAt.Equal(i.EndedAt) || again.Unwatched != i.Unwatched {
			outdated = append(outdated, i.ID)
		}
	}
	if err == nil && len(outdated) > 0 {
		_, err = tx.exec(ctx, `DELETE FROM incidents WHERE id {in $1}`, outdated)
	}
	return err
}

// ImportIncidents stores another monitor's incidents, whose checks are gone. They have
// ended, and are oldest first.
func (s *Store) ImportIncidents(ctx context.Context, service string, incidents []monitor.Incident) error {
	return s.inTx(ctx, func(tx conn) error {
		if _, err := lockStates(ctx, tx, alerting.Inputs{Review: []string{service}}); err != nil {
			return err
		}
		return addIncidents(ctx, tx, service, incidents, false)
	})
}

// addIncidents leaves out one that begins inside a stored incident, and cuts short one
// that runs into it.
func addIncidents(ctx context.Context, tx conn, service string, incidents []monitor.Incident, replayed bool) error {
	if len(incidents) == 0 {
		return nil
	}
	stored, err := collect(ctx, tx, scanIncident, selectIncidents+`
		WHERE service = $1 AND started_at <= $3 AND (ended_at IS NULL OR ended_at >= $2) ORDER BY started_at`,
		service, incidents[0].StartedAt, incidents[len(incidents)-1].EndedAt)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, i := range incidents {
		next := sort.Search(len(stored), func(n int) bool { return stored[n].StartedAt.After(i.StartedAt) })
		if next > 0 && (stored[next-1].Span().To.After(i.StartedAt) || stored[next-1].StartedAt.Equal(i.StartedAt)) {
			continue
		}
		if next < len(stored) && stored[next].StartedAt.Before(i.EndedAt) {
			i.EndedAt, i.Unwatched = stored[next].StartedAt, true
		}
		var down any
		if !replayed {
			down = i.EndedAt.Sub(i.StartedAt).Microseconds()
		}
		rows = append(rows, []any{i.StartedAt.UnixMicro(), i.EndedAt.UnixMicro(), i.Unwatched, i.Reason, down})
	}
	if len(rows) == 0 {
		return nil
	}
	_, err = tx.exec(ctx, `
		INSERT INTO incidents (service, started_at, ended_at, unwatched, reason, down, replayed)
		SELECT $2, started_at, ended_at, unwatched, reason, down, $3
		FROM `+tx.rowSet("started_at timestamptz", "ended_at timestamptz", "unwatched boolean", "reason text", "down bigint")+` found ORDER BY n`,
		jsonText{rows}, service, replayed)
	return err
}
