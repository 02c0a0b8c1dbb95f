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
