package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/store"
)

// openStore opens the database, unless it is a backup that nobody has asked to restore.
// A copy stays marked until adopt, so a start that fails before then begins again.
func (s *Server) openStore(ctx context.Context) (restoring bool, _ error) {
	database := s.options.Database
	found, err := store.Inspect(ctx, database)
	if err != nil {
		return false, err
	}
	// Several instances may be started with --restore, and only the first has anything to do.
	restoring = s.options.Restore && !found.Live
	switch {
	case s.options.Restore && found.Live && !store.IsPostgres(database):
		return false, fmt.Errorf("%s is being served, and a restore would discard its waiting alerts: name the backup with --database, "+
			"or, if this is a snapshot that was taken just now, try again in a few seconds", store.Describe(database))
	case restoring && !found.Exists:
		return false, fmt.Errorf("there is nothing to restore at %s: name the backup with --database", store.Describe(database))
	case !restoring && found.Kind == store.FromBackup:
		return false, fmt.Errorf("%s is a backup%s, and would send alerts as if it were the original: try it with --drill, which checks and sends "+
			"nothing, or stop the original and start this once with --restore", store.Describe(database), madeAt(found.TakenAt))
	case s.options.Restore && !restoring:
		s.log.Warn("another instance serves this database, so --restore does nothing")
	}
	s.store, err = store.Open(ctx, database)
	if err != nil {
		return false, err
	}
	if !found.Exists {
		s.log.Info("created a new database", "database", store.Describe(database))
	}
	if restoring || found.Kind == store.FromMove {
		err = s.store.SkipAhead(ctx)
	}
	if err == nil && restoring {
		err = s.store.DropStaleWork(ctx)
	}
	if err != nil {
		return false, errors.Join(err, s.store.Close())
	}
	return restoring, nil
}

func madeAt(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return " from " + t.Format(time.RFC3339)
}

// adopt follows the first sync, since the config may have services that a backup lacks.
func (s *Server) adopt(ctx context.Context, restoring bool) error {
	if restoring {
		if err := s.store.Restate(ctx); err != nil {
			return err
		}
		s.log.Warn("restored: each service will tell its channels how it is; leave --restore out from now on")
	}
	return s.store.Adopt(ctx)
}
