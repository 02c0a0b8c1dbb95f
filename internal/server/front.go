package server

import (
	"net/http"
	"strings"

	"github.com/tocsin/tocsin/internal/check/heartbeat"
	"github.com/tocsin/tocsin/internal/config/live"
	"github.com/tocsin/tocsin/internal/web/page"
)

// front is the handler of the whole port. While the instance starts it answers
// the health checks, and keeps other requests waiting, so that no ping is lost.
type front struct {
	config *live.Source
	opened chan struct{}
	// mux may be read once opened is closed. It is nil if the start failed.
	mux *http.ServeMux
}

func newFront(config *live.Source) *front { return &front{config: config, opened: make(chan struct{})} }

func (f *front) open(mux *http.ServeMux) {
	f.mux = mux
	close(f.opened)
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	site := page.SiteAt(f.config.Current().ExternalURL)
	if f.starting() {
		switch strings.TrimPrefix(r.URL.EscapedPath(), site.Base+"/") {
		case "/healthz", "healthz":
			serveHealthy(w, r)
			return
		case "/readyz", "readyz":
			http.Error(w, "tocsin is starting", http.StatusServiceUnavailable)
			return
		}
		select {
		case <-f.opened:
		case <-r.Context().Done():
			return
		}
	}
	if f.mux == nil {
		http.Error(w, "tocsin could not start; the log says why", http.StatusServiceUnavailable)
		return
	}
	site.Mount(f.mux, heartbeat.WithHostedPaths(f.mux)).ServeHTTP(w, r)
}

func (f *front) starting() bool {
	select {
	case <-f.opened:
		return false
	default:
		return true
	}
}
