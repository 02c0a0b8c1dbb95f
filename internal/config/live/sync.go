package live

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	syncEvery     = 200 * time.Millisecond
	retryEvery    = 2 * time.Second
	reviewTimeout = 30 * time.Second
	// rollBackAfter lets the only instance with a newer config restart.
	rollBackAfter = 15 * time.Second
	// differFor lets a deploy, or a changed file, reach every instance.
	differFor = 10 * time.Minute
)

var errDiffers = errors.New("the instances differ in their configs, and the one that was changed last applies to all")

// Syncer keeps the database's definitions in step with a Source.
type Syncer struct {
	Source *Source
	Store  *store.Store
	// Instance is this instance's id in the database.
	Instance string
	// URLs are the command line's targets, and Self is the instance's own address.
	URLs []string
	Self string
	Log  *slog.Logger

	// synced is the config that the database has; superseded is one that waits
	// for the instances with a newer config to go.
	synced, superseded *config.Config
	retryAt            time.Time
	// lookedAt is the last look at the synced config's standing, and attendedAt
	// the last that found an instance running the current config.
	lookedAt, attendedAt time.Time
	// agreedAt is the last look that found all instances with the same config.
	agreedAt time.Time
}

// Run syncs after each reload until ctx ends.
func (y *Syncer) Run(ctx context.Context) {
	backoff.Repeat(ctx, y.Log, syncEvery, "store the config", y.Sync)
}

// Sync stores the current config, unless the database has it already. A config
// that a newer one has superseded waits, which is no error.
func (y *Syncer) Sync(ctx context.Context) error {
	cfg := y.Source.Current()
	if cfg == y.synced {
		return y.review(ctx)
	}
	if time.Now().Before(y.retryAt) {
		return nil
	}
	err := y.put(ctx, cfg)
	y.Source.syncErr.Store(&err)
	if err == nil {
		y.synced, y.superseded, y.attendedAt = cfg, nil, time.Now()
		y.agreedAt = y.attendedAt
		return nil
	}
	y.synced, y.retryAt = nil, time.Now().Add(retryEvery)
	if !errors.Is(err, store.ErrSuperseded) {
		return err
	}
	if y.superseded != cfg {
		y.superseded = cfg
		y.Log.Warn("this config was superseded; its services apply once no instance runs the newer one", "cause", err)
	}
	return y.Store.ForgetConfig(ctx, y.Instance)
}

// review has the config synced again if the database has forgotten that we run
// it, or if a deploy was given up and has left its config behind.
func (y *Syncer) review(ctx context.Context) error {
	if y.synced.Blank() || time.Since(y.lookedAt) < retryEvery {
		return nil
	}
	y.lookedAt = time.Now()
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	standing, err := y.Store.ConfigStanding(ctx, y.Instance)
	if !standing.Abandoned {
		y.attendedAt = time.Now()
	}
	if err == nil {
		y.noteAgreement(!standing.Differs)
	}
	switch {
	case err != nil:
		return err
	case !standing.Known:
		y.synced = nil
	case time.Since(y.attendedAt) > rollBackAfter:
		y.Log.Warn("no instance runs the newer config any more, so this one's applies again")
		y.synced = nil
	}
	return nil
}

func (y *Syncer) noteAgreement(agreed bool) {
	if agreed {
		y.agreedAt = time.Now()
		y.Source.syncErr.Store(new(error))
	} else if time.Since(y.agreedAt) > differFor {
		y.Source.syncErr.Store(&errDiffers)
	}
}

func (y *Syncer) put(ctx context.Context, cfg *config.Config) error {
	catalog, err := y.Store.Catalog(ctx)
	if err != nil {
		return err
	}
	extra, err := commandServices(y.URLs, y.Self, cfg, catalog)
	if err != nil {
		return err
	}
	settings, err := cfg.Settings()
	if err != nil {
		return err
	}
	return y.Store.Sync(ctx, y.Instance, store.Declared{
		Services:    slices.Concat(cfg.Services, extra),
		Channels:    cfg.Channels,
		Windows:     cfg.Maintenance,
		Routes:      cfg.Routes,
		Rotations:   cfg.Rotations,
		Access:      cfg.Access,
		StatusPages: cfg.StatusPages,
		Notices:     cfg.Notices.Channels,
		Publish:     cfg.Broker.URL != "",
		Partial:     cfg.Blank(),
		Variables:   cfg.Variables(),
		Settings:    settings,
	})
}
