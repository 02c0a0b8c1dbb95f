package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/check/heartbeat"
	"github.com/tocsin/tocsin/internal/config/live"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
	"github.com/tocsin/tocsin/internal/web/status"
)

// front is the handler of the whole port. While the instance starts it answers
// the health checks, and keeps other requests waiting, so that no ping is lost.
type front struct {
	config *live.Source
	opened chan struct{}
	// site may be read once opened is closed. It is nil if the start failed.
	site *site
}

func newFront(config *live.Source) *front { return &front{config: config, opened: make(chan struct{})} }

func (f *front) open(site *site) {
	f.site = site
	close(f.opened)
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	external := page.SiteAt(f.config.Current().ExternalURL)
	if f.starting() {
		switch route := strings.TrimPrefix(strings.TrimPrefix(r.URL.EscapedPath(), external.Base+"/"), "/"); {
		case f.forStatusPage(r):
		case route == "healthz":
			serveHealthy(w, r)
			return
		case route == "readyz":
			http.Error(w, "tocsin is starting", http.StatusServiceUnavailable)
			return
		}
		select {
		case <-f.opened:
		case <-r.Context().Done():
			return
		}
	}
	if f.site == nil {
		http.Error(w, "tocsin could not start; the log says why", http.StatusServiceUnavailable)
		return
	}
	if f.site.readOnly && !harmless(r) {
		http.Error(w, "this is a drill, which changes nothing and sends nothing", http.StatusConflict)
		return
	}
	if !f.site.status.ServeDomain(w, r) {
		external.Mount(f.site.mux, heartbeat.WithHostedPaths(f.site.mux)).ServeHTTP(w, r)
	}
}

// forStatusPage knows the domains of the config alone, which is all there is before the database is open.
func (f *front) forStatusPage(r *http.Request) bool {
	return slices.ContainsFunc(f.config.Current().StatusPages, func(p *monitor.StatusPage) bool {
		return p.Domain != "" && slices.Contains(status.HostsOf(r), p.Domain)
	})
}

func (f *front) starting() bool {
	select {
	case <-f.opened:
		return false
	default:
		return true
	}
}
