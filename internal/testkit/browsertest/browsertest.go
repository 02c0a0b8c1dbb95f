// Package browsertest starts Chromium for the tests of pages.
package browsertest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// Options are those of a headless Chromium that can reach loopback alone.
func Options() []chromedp.ExecAllocatorOption {
	// chromedp adds --no-sandbox for root alone.
	return slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.WindowSize(1200, 900),
		chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	})
}

// Start starts such a Chromium, and returns the context of its first tab. The
// browser ends with the test.
func Start(tb testing.TB) context.Context {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), 10*time.Minute)
	tb.Cleanup(cancel)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, Options()...)
	tb.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	tb.Cleanup(closeTab)
	if err := chromedp.Do(ctx, chromedp.Navigate("about:blank")); err != nil {
		tb.Fatalf("starting Chromium: %v", err)
	}
	return ctx
}
