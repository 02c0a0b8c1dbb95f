package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/alecthomas/kong"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
)

// storeFlags is embedded by the commands that touch stored data.
type storeFlags struct {
	configFlag
	Database string `help:"A SQLite path or a postgres:// URL. Default: tocsin.db." placeholder:"PATH|URL"`

	stderr io.Writer
}

// AfterApply is called by kong, once the flags are read.
func (f *storeFlags) AfterApply(k *kong.Context) error { //nolint:unparam // Kong asks for this form.
	f.stderr = k.Stderr
	return nil
}

func (f *storeFlags) database(cfg *config.Config) string {
	return cmp.Or(f.Database, string(cfg.Database))
}

// loadOrKept returns the config, or if that has mistakes, the last that the database
// was served with. A typo must not keep the monitor down, nor an admin out.
func (f *storeFlags) loadOrKept(ctx context.Context) (*config.Config, error) {
	cfg, err := config.LoadOrSalvage(f.path())
	if err != nil || cfg.Fault() == nil {
		return cfg, err
	}
	if f.database(cfg) == "" {
		return nil, cfg.Fault()
	}
	settings, err := store.KeptSettings(ctx, f.database(cfg))
	if errors.Is(err, store.ErrNotFound) {
		return nil, cfg.Fault()
	} else if err != nil {
		return nil, fmt.Errorf("the config has mistakes, which `tocsin validate` lists, and the stored one cannot be read: %w", err)
	}
	return cfg.FallBack(settings)
}

// existingDatabase is for a command that needs nothing else of the config, and only reads.
// A mistyped path would otherwise become a new database, and its emptiness the answer.
func (f *storeFlags) existingDatabase() (string, error) {
	cfg, err := config.LoadOrSalvage(f.path())
	if err != nil {
		return "", err
	}
	database := f.database(cfg)
	if cfg.Fault() != nil && (database == "" || store.CheckExists(database) != nil) {
		return "", cfg.Fault()
	}
	f.warnOfFault(cfg)
	return database, store.CheckExists(database)
}

func (f *storeFlags) warnOfFault(cfg *config.Config) {
	if cfg.Fault() != nil {
		fmt.Fprintf(f.stderr, "the config has mistakes, which `tocsin validate` lists; going on with %s\n", store.Describe(f.database(cfg)))
	}
}

// withStore runs work on the database that the flags and the config name.
func (f *storeFlags) withStore(ctx context.Context, work func(*config.Config, *store.Store) error) error {
	cfg, err := f.loadOrKept(ctx)
	if err != nil {
		return err
	}
	f.warnOfFault(cfg)
	return f.open(ctx, f.database(cfg), func(s *store.Store) error { return work(cfg, s) })
}

// withExistingStore runs work on the existingDatabase.
func (f *storeFlags) withExistingStore(ctx context.Context, work func(*store.Store) error) error {
	database, err := f.existingDatabase()
	if err != nil {
		return err
	}
	return f.open(ctx, database, work)
}

// open says so if the database is new, or has never been served, since it may be the wrong one.
func (f *storeFlags) open(ctx context.Context, database string, work func(*store.Store) error) error {
	found, err := store.Inspect(ctx, database)
	if err != nil {
		return err
	}
	if found.Live && found.Version < store.SchemaVersion() {
		return fmt.Errorf("an older tocsin serves %s, and this one would migrate it meanwhile: use that binary, or upgrade serve first", store.Describe(database))
	}
	s, err := store.Open(ctx, database)
	if err != nil {
		return err
	}
	if !found.Exists {
		fmt.Fprintf(f.stderr, "created a new database at %s\n", store.Describe(database))
	} else {
		f.warnIfNeverServed(found, database)
	}
	return errors.Join(work(s), s.Close())
}

func (f *storeFlags) warnIfNeverServed(found store.Survey, database string) {
	if !found.Served {
		fmt.Fprintf(f.stderr, "serve has never run on %s: if you meant another database, name it with --database\n", store.Describe(database))
	}
}

// readOnly runs work on a database as it is, for a command that promises to change nothing.
func readOnly(ctx context.Context, database string, work func(*store.Store) error) error {
	if err := store.CheckExists(database); err != nil {
		return err
	}
	found, err := store.Inspect(ctx, database)
	if err != nil {
		return err
	}
	if found.Version != store.SchemaVersion() {
		return fmt.Errorf("%s is not of this version of tocsin, and this command migrates nothing: use the binary that serves it", store.Describe(database))
	}
	s, err := store.Connect(database)
	if err != nil {
		return err
	}
	return errors.Join(work(s), s.Close())
}
