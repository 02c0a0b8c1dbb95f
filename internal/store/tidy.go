package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// sparePages may stay free in a SQLite file: new checks soon fill them.
	sparePages = 256
	// vacuumPages are given back in one transaction.
	vacuumPages = 512
	// maxLogPages is twice what starts an automatic checkpoint, so a log this long
	// means that those are not getting through.
	maxLogPages = 16_000
)

// Tidy does the upkeep that the database needs, and costs little when it needs
// none. It may take long, and checks are stored meanwhile.
func (s *Store) Tidy(ctx context.Context) error {
	if s.postgres {
		return s.tidyPartitions(ctx)
	}
	shrunk, err := s.vacuum(ctx)
	if err != nil {
		return fmt.Errorf("give back free space: %w", err)
	}
	if err := s.checkpoint(ctx, shrunk); err != nil {
		return fmt.Errorf("empty the write-ahead log: %w", err)
	}
	return nil
}

func (s *Store) vacuum(ctx context.Context) (shrunk bool, _ error) {
	free, err := scalar[int](s.read.row(ctx, `SELECT freelist_count FROM pragma_freelist_count, pragma_auto_vacuum WHERE auto_vacuum = 2`))
	if errors.Is(err, ErrNotFound) || err == nil && free <= sparePages {
		return false, nil
	}
	for ; err == nil && free > 0; free -= vacuumPages {
		start := time.Now()
		// It frees one page for each row that is read from it.
		err = s.write.each(ctx, func(scanFunc) error { return nil }, fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, vacuumPages))
		s.giveWay(ctx, start)
	}
	return true, err
}

// checkpoint moves the log into the file, which is also when that shrinks. An
// automatic checkpoint waits for no reader, so while reads overlap the log never
// starts over. This one waits, but briefly, since it holds up writers meanwhile.
func (s *Store) checkpoint(ctx context.Context, always bool) (err error) {
	one, err := s.writeDB.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, one.Close()) }()
	c := conn{db: one, dialect: s.write.dialect}
	var busy, pages, moved, timeout int
	if err := c.row(ctx, `PRAGMA wal_checkpoint(PASSIVE)`)(&busy, &pages, &moved); err != nil || !always && pages < maxLogPages {
		return err
	}
	if err := c.row(ctx, `PRAGMA busy_timeout`)(&timeout); err != nil {
		return err
	}
	_, err = c.exec(ctx, `PRAGMA busy_timeout = 250; PRAGMA wal_checkpoint(TRUNCATE)`)
	_, restored := c.exec(context.WithoutCancel(ctx), fmt.Sprintf(`PRAGMA busy_timeout = %d`, timeout))
	return errors.Join(err, restored)
}
