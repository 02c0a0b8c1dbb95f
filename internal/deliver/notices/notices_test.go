package notices_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/deliver/notices"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

func TestThatResultsCannotBeStoredIsSentFromMemoryAndSoIsItsEnd(t *testing.T) {
	heard := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct {
			Type string
			Data struct{ Problem string }
		}
		if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
			t.Error(err)
		}
		heard <- event.Type + " " + event.Data.Problem
	}))
	defer receiver.Close()
	s := storetest.Open(t, filepath.Join(t.TempDir(), "tocsin.db"))
	gone := &monitor.Service{Name: "api", Alert: monitor.Alert{Channels: []string{"gone"}}}
	declared := store.Declared{Channels: []*monitor.Channel{{Name: "ops", Webhook: secret.Text(receiver.URL)}}, Services: []*monitor.Service{gone}}
	if err := s.Sync(t.Context(), "me", declared); err != nil {
		t.Fatal(err)
	}
	var stalled atomic.Pointer[time.Time]
	stalled.Store(new(time.Time))
	w := notices.New(notices.Config{
		Store: s, Stalled: func() time.Time { return *stalled.Load() }, Log: slog.New(slog.DiscardHandler),
		Sender: func() *notify.Sender { return notify.NewSender("") },
	})
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { w.Run(ctx) })

	testkit.Eventually(t, "a problem that nobody hears of stops the watchdog", func() bool { return w.Unheard() != nil })
	declared.Notices = []string{"ops"}
	if err := s.Sync(t.Context(), "me", declared); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "one that somebody hears of does not", func() bool { return w.Unheard() == nil })

	for _, step := range []struct {
		stalled time.Time
		want    string
	}{{time.Now().Add(-time.Minute), "tocsin.problem database"}, {time.Time{}, "tocsin.resolved database"}} {
		stalled.Store(&step.stalled)
		if got := <-heard; got != step.want {
			t.Fatalf("ops hears %q, want %q", got, step.want)
		}
	}
}
