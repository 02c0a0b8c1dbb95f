package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/tocsin/tocsin/internal/store"
)

// scrapeTimeout is under the 10 s that Prometheus waits by default.
const scrapeTimeout = 8 * time.Second

// scraper answers with all series or with an error, since a series that is missing for
// one scrape ends an alert on it. The exception is a database that is away: the instance's
// own metrics are needed most then, and tocsin_database_up says why the rest are absent.
type scraper struct {
	registry *prometheus.Registry
	store    *store.Store
	readings *readings
	// storing says why results are not being stored.
	storing func() error
	log     *slog.Logger
	// Scrapes take turns, so that several do not crowd out the checks.
	turn    sync.Mutex
	budgets budgets
}

func (s *scraper) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	services, own, err := s.scrape(r.Context())
	if err != nil {
		s.log.Warn("cannot read all the metrics", "error", err)
		http.Error(w, "the metrics could not all be read in time; the log says why", http.StatusServiceUnavailable)
		return
	}
	gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
		services.writeTo(w)
		_, _ = w.Write(own) //nolint:gosec // It is plain text, and a scraper that has left needs no answer.
	})).ServeHTTP(w, r)
}

// scrape returns no services while the database is away.
func (s *scraper) scrape(ctx context.Context) (_ *serviceMetrics, instance []byte, _ error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	s.turn.Lock()
	defer s.turn.Unlock()
	families, ungathered := s.registry.Gather()
	services, unread := s.services(ctx)
	var own bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&own, family); err != nil {
			return nil, nil, err
		}
	}
	databaseUp := 1
	switch err := errors.Join(ungathered, unread); {
	case err == nil:
	case s.storing() != nil || unread != nil && ctx.Err() == nil:
		services, databaseUp = nil, 0
	default:
		return nil, nil, err
	}
	fmt.Fprintf(&own, "%stocsin_database_up %d\n", family("tocsin_database_up", "gauge", "0 while the database is away, and the metrics from it are absent."), databaseUp)
	return services, own.Bytes(), nil
}

func family(name, kind, help string) []byte {
	return fmt.Appendf(nil, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}
