package notify

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

func TestEveryKindHasAProviderAndAStandIn(t *testing.T) {
	channels := httpChannels("http://127.0.0.1")
	channels["smtp"] = &monitor.Channel{SMTP: "smtp://127.0.0.1", From: "a@example.org", To: "b@example.org"}
	for _, kind := range monitor.ChannelKinds() {
		if c := channels[kind.Key]; c == nil || Check(c) != nil {
			t.Errorf("no valid channel of the kind %s", kind.Key)
		}
	}
}

func TestStatusDecidesBetweenRetryingAndParking(t *testing.T) {
	for status, want := range map[int]string{
		200: "sent", 202: "sent", 408: "retry", 429: "retry", 500: "retry", 502: "retry", 503: "retry",
		301: "refused", 307: "refused", 401: "refused", 403: "refused", 404: "refused", 405: "refused",
		400: "park", 410: "park", 413: "park", 422: "park", 424: "park",
	} {
		base := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/moved" {
				t.Error("a redirect was followed")
			}
			w.Header().Set("Location", "/moved")
			w.WriteHeader(status)
		})
		for kind, c := range httpChannels(base) {
			got := "sent"
			if err := sender().Send(t.Context(), c, down("api")); err != nil {
				got = fateOf(failure(t, err))
			}
			want := want
			if kind == "pushover" && status == http.StatusTooManyRequests {
				want = "park" // The month's quota is spent.
			}
			if got != want {
				t.Errorf("%s answered %d: %s, want %s", kind, status, got, want)
			}
		}
	}
}

func TestAppriseWithNoConfigurationIsNotADelivery(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	if !failure(t, sender().Test(t.Context(), httpChannels(base)["apprise"])).Refused {
		t.Error("want it refused")
	}
}

func TestAFailureThatTeamsReportsUnder200IsNotADelivery(t *testing.T) {
	answering := func(body string) error {
		base := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		return sender().Test(t.Context(), httpChannels(base)["teams"])
	}
	const prefix = "Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error "
	if f := failure(t, answering(prefix+"429 with ContextId 0")); f.Permanent || !f.Throttled {
		t.Errorf("got %+v, want it throttled", f)
	}
	if f := failure(t, answering(prefix+"413")); !f.Permanent {
		t.Errorf("got %+v, want it parked", f)
	}
	if err := answering("1"); err != nil {
		t.Error(err)
	}
}

func TestSecretsStayOutOfErrors(t *testing.T) {
	echo := func(part func(*http.Request) string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { http.Error(w, part(r), http.StatusBadRequest) }
	}
	for name, handler := range map[string]http.HandlerFunc{
		"echoes the URL":     echo(func(r *http.Request) string { return r.RequestURI }),
		"echoes the headers": echo(func(r *http.Request) string { return fmt.Sprint(r.Header) }),
		"echoes the keys": echo(func(r *http.Request) string {
			dump, _ := httputil.DumpRequest(r, true)
			at := max(strings.LastIndex(string(dump), hidden), 10)
			return string(dump[at-10:])
		}),
		"hangs up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"is not HTTP": func(w http.ResponseWriter, r *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, r.RequestURI+"\r\n")
			_ = conn.Close()
		},
	} {
		for kind, c := range httpChannels(serve(t, handler)) {
			if cause := failure(t, sender().Send(t.Context(), c, down("api"))).Cause; strings.Contains(cause, hidden[:6]) {
				t.Errorf("%s %s: %s", kind, name, cause)
			}
		}
	}
}

func TestAnErrorKeepsWhatTheProviderSaid(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "channel_is_archived", http.StatusGone) })
	if got := sender().Test(t.Context(), httpChannels(base)["slack"]).Error(); got != "HTTP 410 Gone: channel_is_archived" {
		t.Error(got)
	}
}

func TestRetryAfterIsReadInEveryProvidersForm(t *testing.T) {
	for _, c := range []struct {
		header, body string
		want         time.Duration
	}{
		{"7", "", 7 * time.Second},
		{"", `{"retry_after":1.5}`, 1500 * time.Millisecond},
		{"", `{"parameters":{"retry_after":9}}`, 9 * time.Second},
		{"", `{"retry_after_ms":2000}`, 2 * time.Second},
		{"99999999999999999999", "", maxRetryAfter},
		{"Fri, 31 Dec 9999 23:59:59 GMT", "", maxRetryAfter},
		{"Sat, 01 Jan 2000 00:00:00 GMT", "", 0},
		{"-3", "", 0},
		{"NaN", "soon", 0},
	} {
		base := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.header)
			http.Error(w, c.body, http.StatusTooManyRequests)
		})
		if got := failure(t, sender().Test(t.Context(), &monitor.Channel{Slack: secret.Text(base)})).RetryAfter; got != c.want {
			t.Errorf("%q %q: %s, want %s", c.header, c.body, got, c.want)
		}
	}
}

func TestASilentReceiverIsRetried(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	base := serve(t, func(http.ResponseWriter, *http.Request) { <-release })
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if f := failure(t, sender().Test(ctx, &monitor.Channel{Webhook: secret.Text(base)})); f.Permanent || f.Cause != "no answer in time" {
		t.Errorf("%+v", f)
	}
}

func TestAReceiverThatHangsUpIsRetriedAndSaidToHaveDoneSo(t *testing.T) {
	base := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if f := failure(t, sender().Test(t.Context(), &monitor.Channel{Webhook: secret.Text(base)})); f.Permanent || !strings.Contains(f.Cause, "closed the connection") {
		t.Errorf("%+v", f)
	}
}

func TestHidingSecretsLeavesTheMessageReadable(t *testing.T) {
	headers := secret.Headers{"X-Version": "1", "X-Real-IP": "127.0.0.1", "X-Mode": "conn", "Accept": "application/json"}
	closed := httptest.NewServer(nil)
	closed.Close()
	got := sender().Test(t.Context(), &monitor.Channel{Webhook: secret.Text(closed.URL + "/dial"), Headers: headers}).Error()
	if want := "dial tcp " + closed.Listener.Addr().String() + ": connect: connection refused"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	const said = "error 101: the message field of webhooks needs application/json, and a connection"
	base := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, said+" for hunter", http.StatusBadRequest) })
	c := &monitor.Channel{HTTP: secret.Text(base + "/webhooks/" + hidden), Headers: headers, Body: `{"message":"{{.Message}}","password":"hunter"}`}
	if got, want := sender().Test(t.Context(), c).Error(), "HTTP 400 Bad Request: "+said+" for [hidden]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
