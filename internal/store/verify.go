package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Contents is what Verify found in a backup.
type Contents struct {
	Survey
	Services, Checks, Incidents int64
	// LastCheck is zero if there is none.
	LastCheck time.Time
}

// Verify reads all of a SQLite file, without changing it, and says why it could not be restored.
func Verify(ctx context.Context, path string) (found Contents, _ error) {
	err := withFile(path, "&mode=ro", func(c conn) (err error) {
		faults, err := collect(ctx, c, scalar[string], `PRAGMA integrity_check(5)`)
		if err != nil {
			return err
		}
		if faults[0] != "ok" {
			return errors.New(strings.Join(faults, "; "))
		}
		found.Survey, err = survey(ctx, c)
		if err != nil {
			return err
		}
		if !found.Exists {
			return errNotOurs
		}
		if err := checkReader(ctx, c); err != nil {
			return err
		}
		return found.count(ctx, c)
	})
	return found, err
}

func (found *Contents) count(ctx context.Context, c conn) error {
	var broken int
	err := c.row(ctx, `
		SELECT (SELECT count(*) FROM services WHERE NOT archived), (SELECT count(*) FROM incidents), count(*), max(checked_at),
		       (SELECT count(*) FROM pragma_foreign_key_check) + (SELECT count(*) FROM (
		           SELECT definition FROM services UNION ALL SELECT definition FROM channels UNION ALL
		           SELECT definition FROM maintenance_windows UNION ALL SELECT state FROM health_status) WHERE NOT json_valid(definition))
		FROM `+historyTable)(&found.Services, &found.Incidents, &found.Checks, &found.LastCheck, &broken)
	if err == nil && broken > 0 {
		return fmt.Errorf("%d rows cannot be read, or refer to one that is missing", broken)
	}
	return err
}
