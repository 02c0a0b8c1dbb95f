package store

import (
	"cmp"
	"context"
	"errors"
)

// ErrSuperseded is returned by Sync for a config that a newer one has replaced,
// while an instance that has the newer one is alive.
var ErrSuperseded = errors.New("another instance runs a newer config")

// adoptConfig records the config of this hash as the current one, unless it was superseded. A
// rollback therefore takes effect when the last newer instance has gone. One
// whose term is over has not: after a database outage that is every instance.
func adoptConfig(ctx context.Context, tx conn, instance, hash string, revision int64) error {
	newer, err := scalar[int](tx.row(ctx, `
		SELECT count(*) FROM instances
		JOIN configs theirs ON theirs.hash = instances.config
		JOIN configs ours ON ours.hash = $2
		WHERE instances.id <> $1 AND theirs.revision > ours.revision`, instance, hash))
	if err != nil {
		return err
	}
	if newer > 0 {
		return ErrSuperseded
	}
	if _, err := tx.exec(ctx, `UPDATE instances SET config = $2 WHERE id = $1`, instance, hash); err != nil {
		return err
	}
	return tx.execOne(ctx, `
		INSERT INTO configs (hash, revision) VALUES ($1, $2)
		ON CONFLICT (hash) DO UPDATE SET revision = excluded.revision`, hash, revision)
}

// ForgetConfig records that an instance no longer has the config that it last
// synced, so that it does not hold back others that moved on with it.
func (s *Store) ForgetConfig(ctx context.Context, instance string) error {
	_, err := s.write.exec(ctx, `UPDATE instances SET config = NULL WHERE id = $1`, instance)
	return err
}

// ConfigStanding tells an instance that has synced whether to do so again.
type ConfigStanding struct {
	// Known is false once the instance has been evicted, which forgot its config.
	Known bool
	// Abandoned says that no instance runs the config that was synced last.
	Abandoned bool
	// Differs says that another instance runs another config.
	Differs bool
}

// ConfigStanding compares the current config with those of the instances.
func (s *Store) ConfigStanding(ctx context.Context, instance string) (c ConfigStanding, err error) {
	err = s.read.row(ctx, `
		SELECT EXISTS (SELECT 1 FROM instances WHERE id = $1 AND config IS NOT NULL),
		       NOT EXISTS (SELECT 1 FROM instances WHERE config = (SELECT hash FROM configs ORDER BY revision DESC LIMIT 1)),
		       (SELECT count(DISTINCT config) > 1 FROM instances)`,
		instance)(&c.Known, &c.Abandoned, &c.Differs)
	return c, err
}

func keepSettings(ctx context.Context, tx conn, settings []byte) error {
	return tx.execOne(ctx, `INSERT INTO settings (name, value) VALUES ('config', $1) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, string(settings))
}

// KeptSettings returns Declared.Settings of the last Sync, or ErrNotFound. It neither
// creates nor migrates the database.
func KeptSettings(ctx context.Context, database string) ([]byte, error) {
	if found, err := Inspect(ctx, database); err != nil || !found.Exists {
		return nil, cmp.Or(err, ErrNotFound)
	}
	s, err := Connect(database)
	if err != nil {
		return nil, err
	}
	settings, err := scalar[[]byte](s.read.row(ctx, `SELECT value FROM settings WHERE name = 'config'`))
	return settings, errors.Join(err, s.Close())
}
