package auth

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// stashTTL is longer than a request may run, so a reservation outlasts its holder.
	stashTTL  = time.Minute
	stashPoll = 50 * time.Millisecond
)

// Stash keeps one value for a minute, for whichever instance gets a browser's next
// request. The value may hold secrets, so it is sealed with a key that the database
// never sees.
type Stash struct {
	store  *store.Store
	digest string
	key    [sha256.Size]byte
}

// Stash returns the one that secret opens.
func (a *Authority) Stash(secret string) Stash {
	return Stash{a.store, digest("name\n" + secret), sha256.Sum256([]byte("key\n" + secret))}
}

// Reserve reports whether the caller is the first to do so. It must then Put or Release.
func (s Stash) Reserve(ctx context.Context) (bool, error) {
	return s.store.ReserveStash(ctx, s.digest, stashTTL)
}

// Release lets another caller reserve the stash.
func (s Stash) Release(ctx context.Context) error { return s.store.DeleteStash(ctx, s.digest) }

// Put stores a value as JSON.
func (s Stash) Put(ctx context.Context, value any) error {
	plain, err := json.Marshal(value)
	if err != nil {
		return err
	}
	box, err := s.box()
	if err != nil {
		return err
	}
	return s.store.PutStash(ctx, s.digest, box.Seal(nil, nil, plain, nil), stashTTL)
}

// Get reads the value, and waits for it while the stash is reserved.
func (s Stash) Get(ctx context.Context, into any) (found bool, _ error) {
	for {
		sealed, err := s.store.Stash(ctx, s.digest)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return false, nil
		case err != nil:
			return false, err
		case len(sealed) > 0:
			return true, s.open(sealed, into)
		case !backoff.Sleep(ctx, stashPoll):
			return false, ctx.Err()
		}
	}
}

func (s Stash) open(sealed []byte, into any) error {
	box, err := s.box()
	if err != nil {
		return err
	}
	plain, err := box.Open(nil, nil, sealed, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, into)
}

func (s Stash) box() (cipher.AEAD, error) {
	block, err := aes.NewCipher(s.key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
