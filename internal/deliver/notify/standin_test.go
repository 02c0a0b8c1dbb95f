package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

const (
	site   = "https://tocsin.test/sub"
	hidden = "Zq9hiddenKey42"
)

func sender() *Sender { return NewSender(site + "/") }

func down(service string) monitor.Event {
	since := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	return monitor.Event{
		ID: "evt_" + service, Type: monitor.ServiceDown, At: since.Add(time.Minute), Since: since,
		Service: service, Sequence: 7, Incident: 3, Reason: "status 503 is not 200",
	}
}

func up(service string) monitor.Event {
	e := down(service)
	e.ID, e.Type, e.Sequence, e.Reason = e.ID+"_up", monitor.ServiceUp, e.Sequence+1, ""
	return e
}

func burst(n int) []monitor.Event {
	events := make([]monitor.Event, n)
	for i := range events {
		events[i] = down(fmt.Sprint("service", i))
	}
	return events
}

// httpChannels has a channel of every kind but mail, with hidden in each secret.
func httpChannels(base string) map[string]*monitor.Channel {
	hook := base + "/hooks/" + hidden
	return map[string]*monitor.Channel{
		"webhook":      {Webhook: secret.Text(hook + "?key=" + hidden), Secret: hidden, Headers: map[string]string{"X-Key": hidden}},
		"slack":        {Slack: secret.Text(hook)},
		"discord":      {Discord: secret.Text(hook)},
		"teams":        {Teams: secret.Text(base + "/invoke?sig=" + hidden)},
		"mattermost":   {Mattermost: secret.Text(hook), To: "ops"},
		"telegram":     {Telegram: "12:" + hidden, To: "-100", Thread: 9, APIURL: secret.URL(base)},
		"matrix":       {Matrix: secret.Text(base + "/"), Token: hidden, To: "!room:example.org"},
		"ntfy":         {Ntfy: secret.Text(base + "/" + hidden), Token: "tk_" + hidden},
		"gotify":       {Gotify: secret.Text(base), Token: hidden},
		"pushover":     {Pushover: hidden, To: "u" + hidden, APIURL: secret.URL(base)},
		"alertmanager": {Alertmanager: secret.Text(base), Headers: map[string]string{"Authorization": "Bearer " + hidden}},
		"pagerduty":    {PagerDuty: hidden, APIURL: secret.URL(base)},
		"apprise":      {Apprise: secret.Text(base + "/notify/" + hidden), To: "oncall"},
		"http":         {HTTP: secret.Text(base + "/{{.Service}}?key=" + hidden), Body: `{"key":"` + hidden + `","text":"{{.Message}}"}`},
	}
}

type received struct {
	*http.Request
	body string
}

// field follows keys and indexes into the JSON body.
func (r received) field(t *testing.T, path ...any) any {
	t.Helper()
	var value any
	if err := json.Unmarshal([]byte(r.body), &value); err != nil {
		t.Fatalf("%v in %s", err, r.body)
	}
	for _, step := range path {
		switch node := value.(type) {
		case map[string]any:
			value = node[step.(string)]
		case []any:
			value = node[step.(int)]
		default:
			t.Fatalf("no %v in %s", path, r.body)
		}
	}
	return value
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// capture sends the events to a stand-in, and returns the one request that it got.
func capture(t *testing.T, channel func(base string) *monitor.Channel, events ...monitor.Event) received {
	t.Helper()
	requests := make(chan received, 2)
	base := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			t.Error(err)
		}
		requests <- received{r, string(body)}
	})
	if err := sender().Send(t.Context(), channel(base), events...); err != nil {
		t.Fatal(err)
	}
	if len(requests) != 1 {
		t.Fatalf("got %d requests, want 1", len(requests))
	}
	return <-requests
}

func ofKind(kind string, edits ...func(*monitor.Channel)) func(string) *monitor.Channel {
	return func(base string) *monitor.Channel {
		c := httpChannels(base)[kind]
		for _, edit := range edits {
			edit(c)
		}
		return c
	}
}

func failure(t *testing.T, err error) *SendError {
	t.Helper()
	f, ok := errors.AsType[*SendError](err)
	if !ok {
		t.Fatalf("got %v, want a *SendError", err)
	}
	return f
}

func fateOf(f *SendError) string {
	switch {
	case f.Permanent:
		return "park"
	case f.Refused:
		return "refused"
	default:
		return "retry"
	}
}
