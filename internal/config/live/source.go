// Package live keeps a running instance in step with its config: it reloads the
// files when they change, and stores the definitions that they declare.
package live

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/plan"
)

// Source has the latest config that loaded. A part asks for it each time that it
// needs a value, and so follows reloads.
type Source struct {
	log              *slog.Logger
	current          atomic.Pointer[config.Config]
	loadErr, syncErr atomic.Pointer[error]
}

// NewSource returns a Source that starts with first.
func NewSource(first *config.Config, log *slog.Logger, metrics prometheus.Registerer) *Source {
	s := &Source{log: log}
	s.current.Store(first)
	s.logWarnings(first)
	if first.Fault() != nil {
		log.Error("the config has mistakes, so the stored one runs until they are mended", "error", first.Fault())
	}
	s.loadErr.Store(new(first.Fault()))
	s.syncErr.Store(new(error))
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tocsin_config_last_reload_successful", Help: "0 while the config on disk has errors and an older one is running.",
	}, func() float64 {
		if *s.loadErr.Load() != nil {
			return 0
		}
		return 1
	})
	return s
}

// Current returns the config that runs, which nobody may modify.
func (s *Source) Current() *config.Config { return s.current.Load() }

// Policy returns what the current config lets a restricted service reach.
func (s *Source) Policy() probe.Policy { return probe.Policy{Allow: s.Current().Network.Allow} }

// Err says why the config on disk is not the one that runs: it does not load, it
// could not be stored, or another instance has a newer one.
func (s *Source) Err() error {
	if err := *s.loadErr.Load(); err != nil {
		return err
	}
	return *s.syncErr.Load()
}

// Watch reloads the config when its files change, and on a signal from reload,
// until ctx ends.
func (s *Source) Watch(ctx context.Context, reload <-chan os.Signal) {
	config.Watch(ctx, s.Current(), reload, func(next *config.Config, err error) {
		s.loadErr.Store(&err)
		if err != nil {
			s.log.Error("the config was not reloaded, and the running one stays", "error", err)
			return
		}
		last := s.current.Swap(next)
		s.logChanges(last, next)
		s.logWarnings(next)
		if next.Listen != last.Listen || next.Database != last.Database {
			s.log.Warn("listen and database change only with a restart")
		}
	})
}

func (s *Source) logWarnings(cfg *config.Config) {
	const most = 20
	for _, warning := range cfg.Warnings[:min(len(cfg.Warnings), most)] {
		s.log.Warn(warning.String())
	}
	if more := len(cfg.Warnings) - most; more > 0 {
		s.log.Warn("the config has more warnings, which `tocsin validate` lists", "more", more)
	}
}

func (s *Source) logChanges(last, next *config.Config) {
	const most = 50
	list := func(names []string) string {
		if more := len(names) - most; more > 0 {
			names = append(names[:most], fmt.Sprintf("and %d more", more))
		}
		return strings.Join(names, ", ")
	}
	added, changed, removed := plan.Compare(last.Catalog(), next.Catalog(), nil).Names()
	s.log.Info("config reloaded", "services", len(next.Services), "added", list(added), "changed", list(changed), "removed", list(removed))
}
