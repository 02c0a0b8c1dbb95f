package catalogue

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// retryLost tries again when no answer came. It cannot know whether the server did the work.
func retryLost(try func() error) (err error) {
	for range 3 {
		err = try()
		if err == nil || sqlState(err) != "" {
			break
		}
	}
	return err
}

// restockRetryingBlindly is wrong. An error from COMMIT does not mean that nothing was committed.
func restockRetryingBlindly(ctx context.Context, db *pgxpool.Pool) error {
	return retryLost(func() error { return restockAtomically(ctx, db) })
}

// restockRetryingWithKey is right. The key is chosen before the first try, and commits with the work.
func restockRetryingWithKey(ctx context.Context, db *pgxpool.Pool, key string) error {
	return retryLost(func() error {
		return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
			tag, err := tx.Exec(ctx, "INSERT INTO requests VALUES ($1) ON CONFLICT DO NOTHING", key)
			if err != nil || tag.RowsAffected() == 0 {
				return err
			}
			return addOne(ctx, tx)
		})
	})
}
