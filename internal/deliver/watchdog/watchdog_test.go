package watchdog

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheURLIsCalledOnlyWhileAllIsWell(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Hour)
		defer cancel()
		start := time.Now()
		hour := func() int { return int(time.Since(start).Hours()) }
		var calls [4]int
		Watchdog{
			URL: func() string { return "url" },
			Healthy: func(context.Context) error {
				return map[int]error{1: errors.New("stuck")}[hour()]
			},
			Log: slog.New(slog.DiscardHandler),
		}.run(ctx, func(context.Context, string) error {
			calls[hour()]++
			return nil
		})
		if calls[0] != 120 || calls[1] != 0 || calls[2] < 119 {
			t.Errorf("calls in each hour: %v", calls)
		}
	})
}

func TestTheCallIsAPlainGet(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	calls := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		calls <- r.Method + " " + r.RequestURI
		cancel()
	}))
	Watchdog{
		URL:     func() string { return server.URL + "/ping?a=b" },
		Healthy: func(context.Context) error { return nil },
		Log:     slog.New(slog.DiscardHandler),
	}.Run(ctx)
	server.Close()
	close(calls)
	if got := <-calls; got != "GET /ping?a=b" {
		t.Errorf("got %q", got)
	}
}
