package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/store"
)

type dbCommand struct {
	Backup dbBackupCommand `cmd:"" help:"Write a consistent copy of the database to a SQLite file, also while serve runs."`
	Verify dbVerifyCommand `cmd:"" help:"Check that a backup is whole, and say what it holds."`
	Copy   dbCopyCommand   `cmd:"" help:"Move all data between SQLite and PostgreSQL, keeping ids."`
}

type dbBackupCommand struct {
	storeFlags
	File string `arg:"" help:"The file to create."`
}

func (c *dbBackupCommand) Run(ctx context.Context, term *terminal) error {
	database, err := c.existingDatabase()
	if err != nil {
		return err
	}
	found, err := store.Inspect(ctx, database)
	if err != nil {
		return err
	}
	c.warnIfNeverServed(found, database)
	if err := store.Backup(ctx, database, c.File); err != nil {
		return err
	}
	fmt.Fprintf(term.stdout, "backed up %s to %s\n", store.Describe(database), c.File)
	return nil
}

type dbVerifyCommand struct {
	File string `arg:"" help:"The backup, which is not changed." type:"existingfile"`
}

func (c *dbVerifyCommand) Run(ctx context.Context, term *terminal) error {
	found, err := store.Verify(ctx, c.File)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		fmt.Fprintf(term.stdout, "%s cannot be restored: %v\n", c.File, err)
		return errNo
	}
	fmt.Fprintf(term.stdout, "%s is whole. Services: %d. Checks: %d. Incidents: %d.\n", c.File, found.Services, found.Checks, found.Incidents)
	if !found.TakenAt.IsZero() {
		fmt.Fprintf(term.stdout, "It was made at %s.\n", found.TakenAt.Format(time.RFC3339))
	}
	if !found.LastCheck.IsZero() {
		fmt.Fprintf(term.stdout, "Its last check is from %s.\n", found.LastCheck.Format(time.RFC3339))
	}
	if !found.Served {
		fmt.Fprintln(term.stdout, "It is of a database on which serve has never run.")
	}
	return nil
}

type dbCopyCommand struct {
	storeFlags
	To string `help:"The target, which must have no data: a SQLite path or a postgres:// URL." placeholder:"PATH|URL" required:""`
}

func (c *dbCopyCommand) Run(ctx context.Context, term *terminal) error {
	return c.withExistingStore(ctx, func(source *store.Store) error {
		target, err := store.Open(ctx, c.To)
		if err != nil {
			return err
		}
		progress := newMeter(term.stderr)
		rows, err := source.CopyTo(ctx, target, func(done, total int64) { progress.show("copying", done, total) })
		progress.clear()
		if err := errors.Join(err, target.Close()); err != nil {
			return err
		}
		fmt.Fprintf(term.stdout, "copied %d rows to %s\n", rows, store.Describe(c.To))
		found, err := store.Inspect(ctx, c.To)
		if found.Kind == store.FromBackup {
			fmt.Fprintln(term.stderr, "the source is being served, or is a backup, so the copy is a backup: serve starts on it with --drill or --restore")
		}
		return err
	})
}
