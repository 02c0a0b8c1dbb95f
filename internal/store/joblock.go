package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
)

// Job is work that one process does at a time, across all that share a database.
type Job string

// The jobs.
const (
	Importing  Job = "import"
	Archiving  Job = "archive"
	reindexing Job = "reindex"
)

const (
	// lockTerm is how long a killed process keeps others from its job.
	lockTerm  = 10 * time.Second
	lockRenew = lockTerm / 5
	lockPoll  = 200 * time.Millisecond
)

// JobLock is the right to do a job. It is a row with an expiry, since a lock that
// belongs to a session does not survive PgBouncer.
type JobLock struct {
	job    Job
	holder string
}

// WithJobLock waits until nobody else does job, and runs work. It calls waiting,
// unless nil, each time that it finds the job taken. If this process stalls for
// so long that another takes the job, work's context ends.
func (s *Store) WithJobLock(ctx context.Context, job Job, waiting func(), work func(context.Context, JobLock) error) error {
	lock := JobLock{job, rand.Text()}
	if err := s.acquire(ctx, lock, waiting); err != nil {
		return err
	}
	held, stop := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for backoff.Sleep(held, lockRenew) {
			// Any other error may pass before the term is over.
			if err := lock.renew(held, s.write); errors.Is(err, errLockLost) {
				stop(err)
			}
		}
	})
	err := work(held, lock)
	if errors.Is(err, context.Canceled) && held.Err() != nil {
		err = context.Cause(held)
	}
	stop(nil)
	renewing.Wait()

	last, cancel := backoff.WithGrace(ctx, lockRenew)
	defer cancel()
	_, released := s.write.exec(last, `DELETE FROM turns WHERE job = $1 AND holder = $2`, string(job), lock.holder)
	if err != nil {
		return err // The release most likely failed for the same cause, and the lock expires.
	}
	return released
}

func (s *Store) acquire(ctx context.Context, lock JobLock, waiting func()) error {
	for {
		n, err := s.write.exec(ctx, `
			INSERT INTO turns (job, holder, expires_at) VALUES ($1, $2, {now + $3})
			ON CONFLICT (job) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
			WHERE turns.expires_at < {now}`, string(lock.job), lock.holder, lockTerm)
		if err != nil || n == 1 {
			return err
		}
		if waiting != nil {
			waiting()
		}
		if !backoff.Sleep(ctx, lockPoll) {
			return ctx.Err()
		}
	}
}

var errLockLost = errors.New("this process stalled, and another took over")

// renew extends the lock. In a transaction it also keeps others from taking the
// lock before the commit.
func (l JobLock) renew(ctx context.Context, c conn) error {
	err := c.execOne(ctx, `UPDATE turns SET expires_at = {now + $3} WHERE job = $1 AND holder = $2`, string(l.job), l.holder, lockTerm)
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%s: %w", l.job, errLockLost)
	}
	return err
}

// noImport is a condition that holds unless an import is under way.
const noImport = `NOT EXISTS (SELECT 1 FROM turns WHERE job = '` + string(Importing) + `' AND expires_at > {now})`

// archiveWanted is a turn that nobody waits for. It only says that some instance archives.
const archiveWanted Job = "archive wanted"

// WantArchive keeps the instances that have no archive from deleting history, for so long.
func (s *Store) WantArchive(ctx context.Context, term time.Duration) error {
	return s.write.execOne(ctx, `
		INSERT INTO turns (job, holder, expires_at) VALUES ($1, '', {now + $2})
		ON CONFLICT (job) DO UPDATE SET expires_at = excluded.expires_at`, string(archiveWanted), term)
}

// ArchiveIsWanted reports whether some instance is archiving, or means to.
func (s *Store) ArchiveIsWanted(ctx context.Context) (bool, error) {
	return scalar[bool](s.read.row(ctx, `SELECT EXISTS (SELECT 1 FROM turns WHERE job {in $1} AND expires_at > {now})`,
		[]string{string(archiveWanted), string(Archiving)}))
}
