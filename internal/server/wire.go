package server

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"os"
	"time"

	"github.com/tocsin/tocsin/internal/agent/hub"
	"github.com/tocsin/tocsin/internal/api"
	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/broker"
	"github.com/tocsin/tocsin/internal/check/cluster"
	"github.com/tocsin/tocsin/internal/check/connectivity"
	"github.com/tocsin/tocsin/internal/check/heartbeat"
	"github.com/tocsin/tocsin/internal/check/spool"
	"github.com/tocsin/tocsin/internal/check/writer"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/config/live"
	"github.com/tocsin/tocsin/internal/deliver/notices"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/deliver/relay"
	"github.com/tocsin/tocsin/internal/deliver/subscribers"
	"github.com/tocsin/tocsin/internal/deliver/watchdog"
	"github.com/tocsin/tocsin/internal/history/retention"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web"
	"github.com/tocsin/tocsin/internal/web/page"
	"github.com/tocsin/tocsin/internal/web/status"
)

const (
	rollUpEvery = time.Minute
	tidyEvery   = 15 * time.Second
)

// loop runs until its context ends.
type loop = func(context.Context)

// site is the API and the pages.
type site struct {
	mux       *http.ServeMux
	status    *status.Pages
	authority *auth.Authority
	manager   *manage.Manager
	// readOnly refuses what would change something.
	readOnly bool
}

// parts is an instance that is wired and has not started.
type parts struct {
	*site
	// run is the one loop whose error stops the instance.
	run   func(context.Context) error
	loops []loop
}

// open joins the database's cluster and wires the parts. After an error it has left again.
func (s *Server) open(ctx context.Context) (*parts, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	restoring, err := s.openStore(ctx)
	if err != nil {
		return nil, err
	}
	member, err := cluster.Join(ctx, s.store, host+" "+s.address.String(), s.log)
	if err != nil {
		return nil, errors.Join(err, s.store.Close())
	}
	p, err := s.wire(ctx, member, restoring)
	if err != nil {
		return nil, errors.Join(err, member.Leave(ctx), s.store.Close())
	}
	return p, nil
}

// wire builds each part from those that it needs. A result goes from the checker
// to the writer to the store, and its alerts from there to the relay.
func (s *Server) wire(ctx context.Context, member *cluster.Member, restoring bool) (*parts, error) {
	st, log, current := s.store, s.log, s.config.Current

	latest := &readings{}
	st.OnRecorded = latest.note

	syncer := &live.Syncer{Source: s.config, Store: st, Instance: member.ID(), URLs: s.options.URLs, Self: s.URL(), Log: log}
	if err := syncer.Sync(ctx); err != nil {
		return nil, err
	}
	if err := s.adopt(ctx, restoring); err != nil {
		return nil, err
	}

	guard := connectivity.New(func() []string { return current().Connectivity }, log)
	results := writer.New(st, spool.In(s.options.Spool, s.options.Database, s.options.Listen), log, s.metrics)
	heartbeats := heartbeat.New(st, guard.LastOffline, log)
	checker, err := cluster.NewChecker(ctx, cluster.Config{
		Store: st, Member: member, Guard: guard, Writer: results, Policy: s.config.Policy, ConfigFault: s.config.Err, Log: log, Metrics: s.metrics,
	})
	if err != nil {
		return nil, err
	}

	assigner, inbox := hub.Assigner{Store: st, Allow: func() []netip.Prefix { return current().Network.Allow }}, hub.NewInbox(st, log)
	gateway := &broker.Gateway{URL: func() string { return string(current().Broker.URL) }, Assigner: assigner, Inbox: inbox, Log: log}
	sender := func() *notify.Sender { return notify.NewSender(s.externalURL()) }
	alerts := relay.New(relay.Config{Store: st, Publisher: gateway.Publisher, Sender: sender, Log: log})
	problems := notices.New(notices.Config{Store: st, Stalled: results.Stalled, Sender: sender, Log: log})
	health := watchdog.Health{Store: st, Storing: results.Err, Unheard: problems.Unheard, Relay: alerts}
	s.metrics.MustRegister(alerts, problems, inbox)

	site, err := s.wireSite(ctx, problems.Unstored)
	if err != nil {
		return nil, err
	}
	mux, authority := site.mux, site.authority
	mailer := subscribers.New(subscribers.Config{Store: st, Public: site.manager.Public, ExternalURL: site.manager.ExternalURL, Log: log})
	mux.Handle("GET /readyz", readyHandler(st, results))
	mux.Handle("GET /metrics", guardMetrics(&scraper{registry: s.metrics, store: st, readings: latest, storing: results.Err, log: log}, authority, current))
	heartbeats.Mount(mux)
	hub.Mount(mux, assigner, inbox, log)

	return &parts{site: site, run: checker.Run, loops: []loop{
		func(ctx context.Context) { s.config.Watch(ctx, s.options.Reload) },
		syncer.Run,
		heartbeats.Run,
		gateway.Run,
		inbox.Run,
		alerts.Run,
		problems.Run,
		mailer.Run,
		watchdog.Watchdog{URL: func() string { return string(current().Watchdog) }, Healthy: health.Check, Log: log}.Run,
		retention.NewJob(st, func() config.Retention { return current().Retention }, log, s.metrics).Run,
		func(ctx context.Context) { backoff.Repeat(ctx, log, rollUpEvery, "roll up the history", st.RollUp) },
		func(ctx context.Context) { backoff.Repeat(ctx, log, tidyEvery, "tidy the database", st.Tidy) },
	}}, nil
}

// wireSite wires the API and the pages.
func (s *Server) wireSite(ctx context.Context, unstoredNotices func() []*monitor.Notice) (*site, error) {
	st, log, current := s.store, s.log, s.config.Current
	authority, err := auth.New(ctx, st, func() config.Auth { return current().Auth })
	if err != nil {
		return nil, err
	}
	authority.Log = s.log
	manager := manage.New(st, authority, current, log)
	manager.UnstoredNotices = unstoredNotices
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", serveHealthy)
	api.Mount(mux, manager, authority, log)
	page.HandleAssets(mux)
	pages, err := status.Mount(ctx, mux, manager, current, log)
	return &site{mux: mux, status: pages, authority: authority, manager: manager}, errors.Join(err, web.Mount(mux, manager, authority, current, log))
}
