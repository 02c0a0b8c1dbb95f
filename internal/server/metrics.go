package server

import (
	"errors"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
)

func newRegistry(version string) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "tocsin_build_info", Help: "The version that is running.", ConstLabels: prometheus.Labels{"version": version},
		}, func() float64 { return 1 }),
	)
	return registry
}

func guardMetrics(metrics http.Handler, authority *auth.Authority, current func() *config.Config) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var err error
		if !current().Metrics.Public {
			err = authority.AdmitScraper(r)
		}
		const needed = "the metrics need a token with the scope metrics or monitor.admin, or `metrics: {public: true}` in the config"
		switch _, refused := errors.AsType[auth.Refusal](err); {
		case err == nil:
			metrics.ServeHTTP(w, r)
		case errors.Is(err, auth.ErrScope):
			http.Error(w, needed, http.StatusForbidden)
		case refused:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, needed, http.StatusUnauthorized)
		default:
			http.Error(w, "the token cannot be checked while the database or its issuer is away", http.StatusServiceUnavailable)
		}
	}
}
