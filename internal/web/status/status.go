// Package status serves what anyone may see: the status pages, with their feeds, JSON, badges
// and forms for subscribers. Package manage says what is public. This one answers from memory,
// so a crowd costs the database what one reader does.
package status

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
)

//go:embed templates
var files embed.FS

// picturePolicy is for a badge or a feed that someone opens as a document.
const picturePolicy = "default-src 'none'"

// deepest is the most folders that the address of a document has below the site's root.
const deepest = 3

// Pages are all the status pages.
type Pages struct {
	manage *manage.Manager
	config func() *config.Config
	log    *slog.Logger
	// templates link relative to the document, so a page is whole under any host and path. They go by its depth.
	templates [deepest + 1]page.Templates

	domains *manage.Domains
	// onDomain has the only routes that answer on a page's domain.
	onDomain *http.ServeMux

	pace    *rate.Limiter
	publics memo[struct{}, *manage.Public]
	pages   memo[edition, *published]
	latest  memo[string, time.Duration]
	periods memo[lookBack, monitor.Period]
	trends  memo[lookBack, *trend]
}

// request is one that has found its page.
type request struct {
	*http.Request
	public *manage.Public
	// root is the page's own route: empty on its domain.
	root string
}

// handler answers a request, or returns the error that stands in for the answer.
type handler func(http.ResponseWriter, *request) error

// Mount adds the routes on tocsin's own host. It calls config on each use, so that a reload takes effect.
func Mount(ctx context.Context, mux *http.ServeMux, manager *manage.Manager, config func() *config.Config, log *slog.Logger) (_ *Pages, err error) {
	s := &Pages{manage: manager, config: config, log: log, onDomain: http.NewServeMux(), pace: rate.NewLimiter(paceUnits, paceUnits/10)}
	s.publics.log, s.pages.log, s.latest.log, s.periods.log, s.trends.log = log, log, log, log, log
	s.route(mux)
	for depth := range s.templates {
		base := cmp.Or(strings.TrimSuffix(strings.Repeat("../", depth), "/"), ".")
		s.templates[depth], err = page.Parse(func() page.Site { return page.Site{Base: base} }, files)
		if err != nil {
			return nil, err
		}
	}
	s.domains, err = manager.Domains(ctx)
	return s, err
}

func (s *Pages) public(ctx context.Context) (*manage.Public, error) {
	return s.publics.get(ctx, struct{}{}, s.manage.Public)
}

// site is where the request's page is, for links that are used elsewhere.
func (s *Pages) site(r *request) page.Site {
	if r.root == "" {
		return page.SiteAt(r.public.Page.URL(s.config().ExternalURL))
	}
	return page.SiteAt(s.config().ExternalURL)
}

// home is the whole address of the request's page.
func (s *Pages) home(r *request) string {
	if address := r.public.Page.URL(s.config().ExternalURL); r.public.Page.Domain != "" {
		return address
	}
	return s.site(r).AsAsked(r.Request).URL(r.Request, r.root)
}

// depth counts the folders that the browser sees between the site's root and the document.
func (r *request) depth() int {
	depth := strings.Count(r.URL.Path, "/") - 1
	if asked, _, _ := strings.Cut(r.RequestURI, "?"); r.URL.Path != "/" && strings.HasSuffix(asked, "/") {
		depth++
	}
	return min(depth, deepest)
}

// refusal is an answer that is the request's fault.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

var errNoPage = refusal{http.StatusNotFound, "There is no such page."}

func (s *Pages) serve(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page.Protect(w.Header(), picturePolicy)
		w.Header().Set("Access-Control-Allow-Origin", "*")
		// Image proxies would otherwise keep a badge for hours.
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("Vary", "X-Forwarded-Host")
		sent := &counted{ResponseWriter: w}
		err := s.answer(sent, r, handle)
		s.charge(sent.bytes)
		if refused, ok := errors.AsType[refusal](err); ok {
			http.Error(w, refused.text, refused.status)
		} else if err != nil {
			http.Error(w, "The status cannot be read just now.", http.StatusServiceUnavailable)
		}
	})
}

func (s *Pages) answer(w http.ResponseWriter, r *http.Request, handle handler) error {
	if err := s.awaitTurn(r.Context()); err != nil {
		return err
	}
	all, err := s.public(r.Context())
	if err != nil {
		return err
	}
	name, onDomain := r.Context().Value(domainKey{}).(string)
	found := &request{Request: r, public: all.Other(cmp.Or(name, r.PathValue("page")))}
	if found.public == nil {
		return errNoPage
	}
	if !onDomain {
		found.root = found.public.Page.Route()
	}
	return handle(w, found)
}

func send(w http.ResponseWriter, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(body) // Each caller escapes for its format, and a reader who left needs no answer.
}
