package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/tocsin/tocsin/internal/monitor"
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
	// storing says why results are not being stored.
	storing func() error
	log     *slog.Logger
	// Scrapes take turns, so that several do not crowd out the checks.
	turn sync.Mutex
}

func (s *scraper) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	text, err := s.scrape(r.Context())
	if err != nil {
		s.log.Warn("cannot read all the metrics", "error", err)
		http.Error(w, "the metrics could not all be read in time; the log says why", http.StatusServiceUnavailable)
		return
	}
	gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
		_, _ = text.WriteTo(w) // A scraper that has left needs no answer.
	})).ServeHTTP(w, r)
}

func (s *scraper) scrape(ctx context.Context) (*net.Buffers, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	s.turn.Lock()
	defer s.turn.Unlock()
	families, ungathered := s.registry.Gather()
	text, unread := s.services(ctx)
	var own bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&own, family); err != nil {
			return nil, err
		}
	}
	databaseUp := 1
	switch err := errors.Join(ungathered, unread); {
	case err == nil:
	case s.storing() != nil || unread != nil && ctx.Err() == nil:
		text, databaseUp = nil, 0
	default:
		return nil, err
	}
	fmt.Fprintf(&own, "%stocsin_database_up %d\n", gauge("tocsin_database_up", "0 while the database is away, and the metrics from it are absent."), databaseUp)
	return new(append(text, own.Bytes())), nil
}

func gauge(name, help string) []byte {
	return fmt.Appendf(nil, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help)
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// services reads the database, so every instance gives the same answer. It writes the text
// itself: the client library takes ten times as long over two series for each service.
func (s *scraper) services(ctx context.Context) (net.Buffers, error) {
	catalog, err := s.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	up := gauge("tocsin_service_up", "1 while the service is up or degraded, 0 while it is down; absent while it is unknown.")
	durations := gauge("tocsin_service_duration_seconds", "How long the service's last check took.")
	now, open := time.Now(), 0
	err = s.store.Briefs(ctx, store.All, func(state *monitor.State) {
		svc := catalog.Services[state.Service]
		if svc == nil {
			return
		}
		if state.Outage != nil {
			open++
		}
		status, _ := state.Current(svc, now)
		if status == monitor.Unknown {
			return
		}
		labels, value := `{group="`+labelEscapes.Replace(svc.Group)+`",service="`+svc.Name+`"} `, "0\n"
		if status.IsUp() {
			value = "1\n"
		}
		up = append(append(append(up, "tocsin_service_up"...), labels...), value...)
		if state.Duration >= 0 {
			durations = append(append(durations, "tocsin_service_duration_seconds"...), labels...)
			durations = append(strconv.AppendFloat(durations, state.Duration.Seconds(), 'g', -1, 64), '\n')
		}
	})
	incidents := fmt.Appendf(gauge("tocsin_incidents_open", "Services with an open incident."), "tocsin_incidents_open %d\n", open)
	return net.Buffers{up, durations, incidents}, err
}
