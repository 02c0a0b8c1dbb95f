package page_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/web/page"
)

func TestRoutesAnswerWithAndWithoutTheSitesPath(t *testing.T) {
	mux := http.NewServeMux()
	for _, pattern := range []string{"/", "GET /{$}", "GET /status", "GET /status/feed.atom", "GET /services/{name}"} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, strings.TrimSpace(pattern+" "+r.PathValue("name")))
		})
	}
	for _, c := range []struct{ external, asked, want string }{
		{"", "/status", "GET /status"},
		{"", "/status/", "GET /status"},
		{"", "//services///api/", "GET /services/{name} api"},
		{"https://example.org/uptime", "/uptime//services/api", "GET /services/{name} api"},
		{"https://example.org/uptime", "/uptime/status/", "GET /status"},
		{"https://example.org/uptime", "/uptime//", "GET /{$}"},
		{"https://example.org/", "/status", "GET /status"},
		{"https://example.org/ops/tocsin/", "/ops/tocsin/status", "GET /status"},
		{"https://example.org/ops/tocsin", "/status", "GET /status"},
		{"https://example.org/ops/tocsin", "/ops/tocsin/", "GET /{$}"},
		{"https://example.org/ops/tocsin", "/ops/tocsin", "to /ops/tocsin/"},
		{"https://example.org/ops/tocsin", "/ops/tocsinstatus", "/"},
		{"https://example.org/a%20b", "/a%20b/services/x%2Fy", "GET /services/{name} x/y"},
		{"https://example.org/status", "/status/", "GET /{$}"},
		{"https://example.org/status", "/status", "GET /status"},
		{"https://example.org/status", "/status/status", "GET /status"},
		{"https://example.org/status", "/status/feed.atom", "GET /status/feed.atom"},
		{"https://example.org/status", "/status/status/feed.atom", "GET /status/feed.atom"},
	} {
		w := httptest.NewRecorder()
		page.SiteAt(c.external).Mount(mux, mux).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, c.asked, nil))
		got := w.Body.String()
		if to := w.Header().Get("Location"); to != "" {
			got = "to " + to
		}
		if got != c.want {
			t.Errorf("under %q, %s reached %q, want %q", c.external, c.asked, got, c.want)
		}
	}
}

func TestOnlyThisVersionsAssetsAreKeptForGood(t *testing.T) {
	mux := http.NewServeMux()
	page.HandleAssets(mux)
	current, err := page.Site{}.Asset("app.js")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		current:                 "public, max-age=31536000, immutable",
		"/assets/other/app.js":  "no-store",
		"/assets/other/uplot":   "",
		"/assets/other/nothing": "",
	} {
		w := httptest.NewRecorder()
		mux.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		if got := w.Header().Get("Cache-Control"); got != want || (w.Code == http.StatusOK) != (want != "") {
			t.Errorf("%s: status %d with Cache-Control %q, want %q", path, w.Code, got, want)
		}
	}
}
