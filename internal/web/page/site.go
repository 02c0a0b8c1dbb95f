// Package page is what the signed-in pages and the public ones share: the style
// sheets and scripts, the frame of a document, the content policy, and the words
// and shapes that stand for a state.
package page

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Site is where readers find the pages. The zero Site is the root of whatever
// host they asked.
type Site struct {
	// Origin is the scheme and host of the external URL.
	Origin string
	// Base is its path, escaped, with no slash at the end.
	Base string
}

// SiteAt returns the site of the config's external-url, which may be empty.
func SiteAt(externalURL string) Site {
	u, err := url.Parse(externalURL)
	if err != nil || u.Host == "" {
		return Site{}
	}
	return Site{Origin: u.Scheme + "://" + strings.ToLower(u.Host), Base: strings.TrimRight(u.EscapedPath(), "/")}
}

// Path is the link to a route, which starts with a slash.
func (s Site) Path(route string) string { return s.Base + route }

// URL is the whole address of a route, for use outside the page that shows it.
func (s Site) URL(r *http.Request, route string) string {
	switch {
	case s.Origin != "":
		return s.Origin + s.Path(route)
	case r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https":
		return "https://" + r.Host + route
	default:
		return "http://" + r.Host + route
	}
}

// AsAsked is the site under the host that a request names, if a proxy passes on the public
// pages from a host of their own. Many proxies name tocsin's own address instead.
func (s Site) AsAsked(r *http.Request) Site {
	forwarded, _, _ := strings.Cut(r.Header.Get("X-Forwarded-Host"), ",")
	asked := url.URL{Scheme: "http", Host: strings.ToLower(cmp.Or(strings.TrimSpace(forwarded), r.Host))}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	inner := local != nil && asked.Port() == strconv.Itoa(local.Port) || !strings.ContainsAny(asked.Host, ".:")
	scheme, host, _ := strings.Cut(s.Origin, "://")
	if s.Origin == "" || inner || asked.Host == host || !httpguts.ValidHostHeader(asked.Host) {
		return s
	}
	if said := r.Header.Get("X-Forwarded-Proto"); said == "http" || said == "https" {
		scheme = said
	}
	if !strings.HasPrefix(r.RequestURI, s.Base+"/") {
		s.Base = ""
	}
	return Site{Origin: scheme + "://" + asked.Host, Base: s.Base}
}

// Mount serves the routes of mux both with the site's path before them and
// without, so a reverse proxy may strip it or leave it. A doubled slash, or one at
// the end, changes nothing. next leads to mux.
func (s Site) Mount(mux *http.ServeMux, next http.Handler) http.Handler {
	known := func(r *http.Request) bool {
		_, pattern := mux.Handler(r)
		return pattern != "" && pattern != "/"
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.EscapedPath()
		for strings.Contains(path, "//") {
			path = strings.ReplaceAll(path, "//", "/")
		}
		whole := routed(r, path)
		rest, under := strings.CutPrefix(path, s.Base)
		if s.Base == "" || !under || (rest != "" && rest[0] != '/') {
			next.ServeHTTP(w, whole)
			return
		}
		switch stripped := routed(r, rest); {
		// A site may live under a path that is also a route, such as /status.
		case known(whole) && (rest == "" || !known(stripped)):
			next.ServeHTTP(w, whole)
		case rest == "":
			http.Redirect(w, r, s.Path("/"), http.StatusFound)
		default:
			next.ServeHTTP(w, stripped)
		}
	})
}

// routed returns the request as one for an escaped path, less a slash at its end.
func routed(r *http.Request, escaped string) *http.Request {
	if escaped != "/" {
		escaped = strings.TrimSuffix(escaped, "/")
	}
	path, err := url.PathUnescape(escaped)
	if err != nil || escaped == r.URL.EscapedPath() {
		return r
	}
	r = r.Clone(r.Context())
	r.URL.Path, r.URL.RawPath = path, escaped
	return r
}
