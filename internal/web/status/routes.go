package status

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
)

// route gives each page its routes: under /status/{page}, and at the root of its domain. The page
// at /status has no subscribers, and its badges are at the root.
func (s *Pages) route(mux *http.ServeMux) {
	named := func(method, route string, handle handler) {
		mux.Handle(method+" /status/{page}"+route, s.serve(handle))
		s.onDomain.Handle(method+" "+cmp.Or(route, "/{$}"), s.serve(handle))
	}
	for route, handle := range map[string]handler{
		"":                     s.page,
		"/feed.atom":           s.feed,
		"/api/v2/summary.json": s.summary,
		"/api/v2/status.json":  s.status,
	} {
		named(http.MethodGet, route, handle)
		mux.Handle("GET /status"+route, s.serve(handle))
	}
	for route, handle := range s.badgeRoutes() {
		named(http.MethodGet, route, handle)
		mux.Handle("GET "+route, s.serve(handle))
	}
	named(http.MethodGet, "/logo", logo)
	named(http.MethodPost, "/subscribe", s.subscribe)
	for _, link := range []monitor.SubscriberLink{monitor.ConfirmLink, monitor.UnsubscribeLink} {
		named(http.MethodGet, string(link), s.followLink(link))
		named(http.MethodPost, string(link), s.followLink(link))
	}
	page.HandleAssets(s.onDomain)
	s.onDomain.Handle("/", s.serve(func(http.ResponseWriter, *request) error { return errNoPage }))
}

func (s *Pages) badgeRoutes() map[string]handler {
	return map[string]handler{
		"/badge/{name}/status.svg":        s.ownBadge(s.statusBadge),
		"/badge/{name}/uptime.svg":        s.ownBadge(s.uptimeBadge),
		"/badge/{name}/response-time.svg": s.ownBadge(s.responseBadge),

		"/api/v1/endpoints/{key}/health/badge.svg":                  s.gatus(s.statusBadge, "health", sendBadge),
		"/api/v1/endpoints/{key}/health/badge.shields":              s.gatus(s.statusBadge, "health", sendShields),
		"/api/v1/endpoints/{key}/uptimes/{period}":                  s.gatus(s.uptimeBadge, "", sendNumber),
		"/api/v1/endpoints/{key}/uptimes/{period}/badge.svg":        s.gatus(s.uptimeBadge, "", sendBadge),
		"/api/v1/endpoints/{key}/response-times/{period}":           s.gatus(s.responseBadge, "", sendNumber),
		"/api/v1/endpoints/{key}/response-times/{period}/badge.svg": s.gatus(s.responseBadge, "", sendBadge),
		"/api/v1/endpoints/{key}/response-times/{period}/chart.svg": s.gatusTrend(sendChart),
		"/api/v1/endpoints/{key}/response-times/{period}/history":   s.gatusTrend(sendHistory),

		"/api/badge/{id}/{kind}":          s.kuma,
		"/api/badge/{id}/{kind}/{period}": s.kuma,
	}
}

type domainKey struct{}

// ServeDomain answers a request for a page's domain, and reports whether it was one.
func (s *Pages) ServeDomain(w http.ResponseWriter, r *http.Request) bool {
	for _, host := range HostsOf(r) {
		if name := s.domains.Page(host); name != "" {
			page.Site{}.Mount(s.onDomain, s.onDomain).ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), domainKey{}, name)))
			return true
		}
	}
	return false
}

// HostsOf lists the hosts that a request names, spelt as domains are: its own, and then those that
// proxies have passed on, the nearest first. A client that adds one can only reach less by it.
func HostsOf(r *http.Request) []string {
	var hosts []string
	for _, forwarded := range r.Header.Values("X-Forwarded-Host") {
		hosts = append(hosts, strings.Split(forwarded, ",")...)
	}
	hosts = append(hosts, r.Host)
	for i, host := range hosts {
		name, _, _ := strings.Cut(strings.TrimSpace(host), ":")
		hosts[i] = strings.ToLower(strings.TrimSuffix(name, "."))
	}
	slices.Reverse(hosts)
	return hosts
}
