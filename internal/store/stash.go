package store

import (
	"context"
	"time"
)

// ReserveStash adds an empty entry, and reports false if the digest has an entry
// already. It also drops the entries that have expired.
func (s *Store) ReserveStash(ctx context.Context, digest string, ttl time.Duration) (bool, error) {
	if _, err := s.write.exec(ctx, `DELETE FROM stash WHERE expires_at <= {now}`); err != nil {
		return false, err
	}
	added, err := s.write.exec(ctx, `INSERT INTO stash (digest, expires_at) VALUES ($1, {now + $2}) ON CONFLICT (digest) DO NOTHING`, digest, ttl)
	return added == 1, err
}

// PutStash sets an entry's content.
func (s *Store) PutStash(ctx context.Context, digest string, sealed []byte, ttl time.Duration) error {
	return s.write.execOne(ctx, `
		INSERT INTO stash (digest, sealed, expires_at) VALUES ($1, $2, {now + $3})
		ON CONFLICT (digest) DO UPDATE SET sealed = excluded.sealed, expires_at = excluded.expires_at`, digest, sealed, ttl)
}

// Stash returns an entry's content, which is empty while it is only reserved, or ErrNotFound.
func (s *Store) Stash(ctx context.Context, digest string) ([]byte, error) {
	return scalar[[]byte](s.read.row(ctx, `SELECT sealed FROM stash WHERE digest = $1 AND expires_at > {now}`, digest))
}

// DeleteStash removes an entry, if it is there.
func (s *Store) DeleteStash(ctx context.Context, digest string) error {
	_, err := s.write.exec(ctx, `DELETE FROM stash WHERE digest = $1`, digest)
	return err
}
