package relay_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/deliver/relay"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// call is a request to a receiver, which answers once the test has replied.
type call struct {
	id, body string
	at       time.Time
	header   http.Header
	reply    chan<- int
}

func (c call) event(t *testing.T) string {
	t.Helper()
	var e struct {
		Type string
		Data struct{ Service string }
	}
	if err := json.Unmarshal([]byte(c.body), &e); err != nil {
		t.Error(err)
	}
	return e.Data.Service + " " + strings.TrimPrefix(e.Type, "service.")
}

type receiver struct {
	url   string
	calls chan call
}

func listen(t *testing.T) receiver {
	calls := make(chan call, 1000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		reply := make(chan int, 1)
		calls <- call{r.Header.Get("Webhook-Id"), string(body), time.Now(), w.Header(), reply}
		select {
		case status := <-reply:
			w.WriteHeader(status)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return receiver{server.URL, calls}
}

func (r receiver) next(t *testing.T) call {
	t.Helper()
	select {
	case c := <-r.calls:
		return c
	case <-time.After(time.Minute):
		t.Fatal("no request came")
		return call{}
	}
}

func (r receiver) expect(t *testing.T, event string, status int) call {
	t.Helper()
	c := r.next(t)
	if c.reply <- status; c.event(t) != event {
		t.Fatalf("got %q, want %q", c.event(t), event)
	}
	return c
}

func addChannel(t *testing.T, s *store.Store, c monitor.Channel) {
	t.Helper()
	c.Meta.Source = monitor.FromAPI
	if err := s.CreateChannel(t.Context(), monitor.Actor{}, &c); err != nil {
		t.Fatal(err)
	}
}

func addWebhook(t *testing.T, s *store.Store, name string) receiver {
	r := listen(t)
	addChannel(t, s, monitor.Channel{Name: name, Webhook: secret.Text(r.url)})
	return r
}

func newRelay(s *store.Store) *relay.Relay {
	return relay.New(relay.Config{
		Store: s, Log: slog.New(slog.DiscardHandler),
		Sender: func() *notify.Sender { return notify.NewSender("") },
	})
}

func start(t *testing.T, r *relay.Relay) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

// await returns the service's first delivery once it is in the state.
func await(t *testing.T, s *store.Store, service string, state monitor.DeliveryState) monitor.Delivery {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		all, err := s.Deliveries(t.Context(), service, 0, 100)
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("waiting for %s: %+v, %v", state, all, err)
		}
		if d := all[len(all)-1]; d.State == state {
			return d
		}
	}
}

func each(t *testing.T, test func(*testing.T, *store.Store)) {
	t.Parallel()
	storetest.Each(t, test)
}
