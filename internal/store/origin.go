package store

import (
	"context"
	"errors"
	"os"
	"time"
)

// Origin says whether a database is the one that has been served, or a copy of that.
type Origin struct {
	Kind OriginKind `json:"kind"`
	// TakenAt is when a copy was made. It is zero for one that tocsin did not make.
	TakenAt time.Time `json:"takenAt"`
}

// OriginKind is empty for a database that is no copy.
type OriginKind string

const (
	// FromBackup is a copy whose original has gone on, or may have.
	FromBackup OriginKind = "backup"
	// FromMove is a copy that was made while no instance ran.
	FromMove OriginKind = "move"
)

// home tells a PostgreSQL database from one that its dump was loaded into, whose objects
// get new ids. A replica and pg_upgrade keep them.
const home = `concat_ws('/', 'settings'::regclass::oid, (SELECT oid FROM pg_database WHERE datname = current_database()))`

// Survey is what can be told of a database without changing it.
type Survey struct {
	Origin
	// Exists is false if tocsin has no tables there.
	Exists bool
	// Served is set once an instance has run on it, and Live while one does.
	Served, Live bool
	// Version is that of its schema.
	Version int64
}

// Inspect looks at a database, which it neither creates nor migrates.
func Inspect(ctx context.Context, database string) (Survey, error) {
	if _, err := os.Stat(database); err != nil && !IsPostgres(database) {
		return Survey{}, checkPath(database)
	}
	s, err := Connect(database)
	if err != nil {
		return Survey{}, err
	}
	found, err := survey(ctx, s.read)
	return found, errors.Join(explainOpen(database, err), s.Close())
}

func survey(ctx context.Context, c conn) (found Survey, _ error) {
	exists, moved := `SELECT count(*) = 2 FROM sqlite_schema WHERE name IN ('leases', 'schema_migrations')`, `false`
	if c.postgres {
		exists = `SELECT to_regclass('leases') IS NOT NULL AND to_regclass('schema_migrations') IS NOT NULL`
		moved = `EXISTS (SELECT 1 FROM settings WHERE name = 'home' AND value <> ` + home + `)`
	}
	if err := c.row(ctx, exists)(&found.Exists); err != nil || !found.Exists {
		return found, err
	}
	var dumped bool
	err := c.row(ctx, `
		SELECT (SELECT value FROM settings WHERE name = 'origin'), `+moved+`, (`+schemaVersion+`),
		       EXISTS (SELECT 1 FROM leases WHERE epoch > 0), EXISTS (SELECT 1 FROM instances WHERE expires_at > {now})`)(
		jsonText{&found.Origin}, &dumped, &found.Version, &found.Served, &found.Live)
	if dumped {
		found.Origin = Origin{Kind: FromBackup}
	}
	// The instances in a copy are those of its original.
	found.Live = found.Live && found.Kind == ""
	return found, err
}

// markCopy records in a copy what it is. A copy of a backup is that same backup.
func markCopy(ctx context.Context, c conn, source Survey, kind OriginKind) error {
	origin := Origin{Kind: kind, TakenAt: time.Now().UTC()}
	if source.Kind == FromBackup {
		origin = source.Origin
	}
	if _, err := c.exec(ctx, `DELETE FROM settings WHERE name IN ('origin', 'home')`); err != nil {
		return err
	}
	return c.execOne(ctx, `INSERT INTO settings (name, value) VALUES ('origin', $1)`, jsonText{origin})
}

// Adopt records that this is the database which is served, and no longer a copy.
func (s *Store) Adopt(ctx context.Context) error {
	return s.inTx(ctx, func(tx conn) error {
		_, err := tx.exec(ctx, `DELETE FROM settings WHERE name = 'origin'`)
		if err != nil || !s.postgres {
			return err
		}
		return tx.execOne(ctx, `INSERT INTO settings (name, value) VALUES ('home', `+home+`) ON CONFLICT (name) DO UPDATE SET value = excluded.value`)
	})
}
