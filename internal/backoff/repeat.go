package backoff

import (
	"context"
	"log/slog"
	"time"
)

// Repeat calls step every so often until ctx ends. A step that keeps failing is
// logged once a minute, under what it was trying to do.
func Repeat(ctx context.Context, log *slog.Logger, every time.Duration, what string, step func(context.Context) error) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	var logged time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := step(ctx); err != nil && ctx.Err() == nil && time.Since(logged) > time.Minute {
			logged = time.Now()
			log.Error("cannot "+what, "error", err)
		}
	}
}

// RepeatGently is Repeat for a step whose cost grows with the trouble that there is. It
// gets at most half a minute, and then rests for twenty times as long as it took, up to 5 s.
func RepeatGently(ctx context.Context, log *slog.Logger, every time.Duration, what string, step func(context.Context) error) {
	const limit, longestRest = 30 * time.Second, 5 * time.Second
	Repeat(ctx, log, every, what, func(ctx context.Context) error {
		limited, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		began := time.Now()
		err := step(limited)
		Sleep(ctx, min(20*time.Since(began), longestRest))
		return err
	})
}
