// Package status serves what anyone may see: the status page, its feed and the
// badges. Package manage says what is public. This one answers from memory, so a
// crowd costs the database what one reader does.
package status

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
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

type server struct {
	manage *manage.Manager
	config func() *config.Config
	log    *slog.Logger
	// templates link relative to /status, so the page is whole under any host and path.
	// Those under true are for /status/.
	templates map[bool]page.Templates

	pace    *rate.Limiter
	publics memo[struct{}, *manage.Public]
	pages   memo[edition, *published]
	latest  memo[string, time.Duration]
	periods memo[lookBack, monitor.Period]
	trends  memo[lookBack, *trend]
}

// handler answers a request, or returns the error that stands in for the answer.
type handler func(http.ResponseWriter, *http.Request) error

// edition is one page of the status page, as it is asked for with or without a last slash.
type edition struct {
	number int
	slash  bool
}

// published is a report with its page and its feed, ready to send.
type published struct {
	html, gzipped []byte
	etag          string
	// feed is cut where the page's address goes, which may differ from one request to the next.
	feed [][]byte
}

// Mount adds the routes. It calls config on each use, so that a reload takes effect.
func Mount(mux *http.ServeMux, manager *manage.Manager, config func() *config.Config, log *slog.Logger) (err error) {
	s := &server{manage: manager, config: config, log: log, pace: rate.NewLimiter(paceUnits, paceUnits/10)}
	s.publics.log, s.pages.log, s.latest.log, s.periods.log, s.trends.log = log, log, log, log, log
	for pattern, handle := range map[string]handler{
		"/status":           s.page,
		"/status/feed.atom": s.feed,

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
	} {
		mux.Handle("GET "+pattern, s.serve(handle))
	}
	s.templates = map[bool]page.Templates{}
	for slash, base := range map[bool]string{false: ".", true: ".."} {
		s.templates[slash], err = page.Parse(func() page.Site { return page.Site{Base: base} }, files)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *server) public(ctx context.Context) (*manage.Public, error) {
	return s.publics.get(ctx, struct{}{}, s.manage.Public)
}

// published returns one page of the status page. A number past the last gives the last.
func (s *server) published(ctx context.Context, e edition) (*published, error) {
	public, err := s.public(ctx)
	if err != nil {
		return nil, err
	}
	e.number = min(max(e.number, 1), pagesFor(public))
	return s.pages.get(ctx, e, func(ctx context.Context) (*published, error) { return s.publish(ctx, e) })
}

func (s *server) site() page.Site { return page.SiteAt(s.config().ExternalURL) }

// refusal is an answer that is the request's fault.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func (s *server) serve(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page.Protect(w.Header(), picturePolicy)
		w.Header().Set("Access-Control-Allow-Origin", "*")
		// Image proxies would otherwise keep a badge for hours.
		w.Header().Set("Cache-Control", "no-cache")
		sent := &counted{ResponseWriter: w}
		err := s.awaitTurn(r.Context())
		if err == nil {
			err = handle(sent, r)
		}
		s.charge(sent.bytes)
		if refused, ok := errors.AsType[refusal](err); ok {
			http.Error(w, refused.text, refused.status)
		} else if err != nil {
			http.Error(w, "The status cannot be read just now.", http.StatusServiceUnavailable)
		}
	})
}

func (s *server) page(w http.ResponseWriter, r *http.Request) error {
	number, _ := strconv.Atoi(r.FormValue("page")) // What is no number is the first.
	asked, _, _ := strings.Cut(r.RequestURI, "?")
	p, err := s.published(r.Context(), edition{number, strings.HasSuffix(asked, "/")})
	if err != nil {
		return err
	}
	h, body := w.Header(), p.html
	page.Protect(h, page.Policy)
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Cache-Control", "public, max-age=0, s-maxage=10")
	h.Set("Vary", "Accept-Encoding")
	h.Set("ETag", p.etag)
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		h.Set("Content-Encoding", "gzip")
		body = p.gzipped
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	return nil
}

func (s *server) publish(ctx context.Context, e edition) (*published, error) {
	report, err := s.report(ctx, e.number)
	if err != nil {
		return nil, err
	}
	html, err := s.templates[e.slash].Render("status", "", report)
	if err != nil {
		return nil, err
	}
	var gzipped bytes.Buffer
	zipper := gzip.NewWriter(&gzipped)
	_, err = zipper.Write(html)
	feed, unwritten := feedOf(report)
	err = errors.Join(err, zipper.Close(), unwritten)
	return &published{html, gzipped.Bytes(), fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(html)), feed}, err
}

func send(w http.ResponseWriter, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(body) //nolint:gosec // Each caller escapes for its format, and a reader who left needs no answer.
}
