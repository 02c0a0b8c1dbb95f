package store

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// lastBulletin is the id of that of the page $1, or 0.
const lastBulletin = `(SELECT coalesce(max(id), 0) FROM bulletins WHERE page = $1)`

func scanBulletin(scan scanFunc) (b monitor.Bulletin, err error) {
	err = scan(&b.ID, &b.Key, &b.Subject, &b.Text, &b.Automatic, &b.At, &b.PostedAt)
	return b, err
}

// PostedBulletins returns all that a page has, without their texts.
func (s *Store) PostedBulletins(ctx context.Context, page string) ([]monitor.Bulletin, error) {
	return collect(ctx, s.read, scanBulletin, `SELECT id, news, subject, '', automatic, happened_at, posted_at FROM bulletins WHERE page = $1`, page)
}

// BulletinsAfter returns those of a page with a higher id, oldest first. One that was posted
// longer ago than maxAge has no text.
func (s *Store) BulletinsAfter(ctx context.Context, page string, id int64, maxAge time.Duration) ([]monitor.Bulletin, error) {
	return collect(ctx, s.read, scanBulletin, `
		SELECT id, news, subject, CASE WHEN posted_at > {now - $3} THEN body ELSE '' END, automatic, happened_at, posted_at
		FROM bulletins WHERE page = $1 AND id > $2 ORDER BY id`, page, id, maxAge)
}

// BulletinChanges are for the bulletins of one page.
type BulletinChanges struct {
	// Add may have keys that are there already, which are passed over.
	Add []monitor.Bulletin
	// Withdraw has the ids of those that keep their key and lose their words, and Drop of those to delete.
	Withdraw, Drop []int64
}

// PostBulletins touches no subscriber. Posts take turns, so that no bulletin can appear below one
// that was already sent.
func (s *Store) PostBulletins(ctx context.Context, page string, changes BulletinChanges) error {
	rows := [][]any{}
	for _, b := range changes.Add {
		rows = append(rows, []any{b.Key, storable(b.Subject), storable(b.Text), b.Automatic, b.At.UnixMicro()})
	}
	return s.inTx(ctx, func(tx conn) error {
		if err := tx.execOne(ctx, `UPDATE counters SET value = value + 1 WHERE name = 'bulletins'`); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, `DELETE FROM bulletins WHERE id {in $1}`, append([]int64{}, changes.Drop...)); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, `UPDATE bulletins SET subject = '', body = '' WHERE id {in $1}`, append([]int64{}, changes.Withdraw...)); err != nil {
			return err
		}
		_, err := tx.exec(ctx, `
			INSERT INTO bulletins (page, news, subject, body, automatic, happened_at, posted_at)
			SELECT $2, news, subject, body, automatic, happened_at, {now}
			FROM `+tx.rowSet("news text", "subject text", "body text", "automatic boolean", "happened_at timestamptz")+` posted
			WHERE true ORDER BY n ON CONFLICT (page, news) DO NOTHING`, jsonText{rows}, page)
		return err
	})
}
