// Package watchdog tells something outside that tocsin is doing its job, so that
// the silence is noticed when it is not.
package watchdog

import (
	"context"
	"log/slog"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

const (
	callEvery    = 30 * time.Second
	checkTimeout = 10 * time.Second
)

// Watchdog calls a URL while all is well.
type Watchdog struct {
	// URL is asked each time, and is empty while there is no watchdog.
	URL func() string
	// Healthy says why the URL must not be called now.
	Healthy func(context.Context) error
	Log     *slog.Logger
}

// Run calls the URL until ctx ends.
func (w Watchdog) Run(ctx context.Context) {
	w.run(ctx, func(ctx context.Context, url string) error {
		// The sender keeps the URL, which is a secret, out of errors.
		return notify.NewSender("").Test(ctx, &monitor.Channel{HTTP: secret.Text(url)})
	})
}

func (w Watchdog) run(ctx context.Context, call func(context.Context, string) error) {
	for failures, wait := 0, time.Second; backoff.Sleep(ctx, wait); {
		url := w.URL()
		wait = time.Second
		if url == "" {
			continue
		}
		checking, cancel := context.WithTimeout(ctx, checkTimeout)
		err := w.Healthy(checking)
		cancel()
		if err == nil {
			err = call(ctx, url)
		}
		if err == nil {
			failures, wait = 0, callEvery
			continue
		}
		// The first few are usual just after a start.
		if failures++; failures%10 == 3 && ctx.Err() == nil {
			w.Log.Warn("the watchdog is not being told that all is well", "error", err)
		}
		wait = backoff.Delay(failures, callEvery)
	}
}
