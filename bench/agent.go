package main

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	agentServices = 10_000
	agentInterval = time.Minute
	// agentWindow is long enough for a missed slot to show as a gap.
	agentWindow = 2 * agentInterval
)

// agent has one agent check every service, and report over HTTPS.
func (b *bench) agent(ctx context.Context, e *engine) error {
	f := fleet{services: b.scaled(agentServices), interval: agentInterval, defaults: "locations: [eu]"}
	return e.with(ctx, func(db *database) error {
		var token strings.Builder
		if _, err := b.command(ctx, db, nil, &token, "agent-token", "create", "--location", "eu"); err != nil {
			return err
		}
		return b.serve(ctx, db, f, func(d *daemon) error {
			back, err := url.Parse(d.url)
			if err != nil {
				return err
			}
			front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(back))
			defer front.Close()
			ca := filepath.Join(b.dir, "front.pem")
			if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600); err != nil {
				return err
			}
			agent, err := launch(d.ctx, func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "TOCSIN_TOKEN="+token.String()) },
				b.tocsin, "agent", "--server", front.URL, "--ca", ca, "--spool", b.dir)
			if err != nil {
				return err
			}
			defer agent.stop()
			return b.watchAgent(ctx, agent, db, f)
		})
	})
}

func (b *bench) watchAgent(ctx context.Context, agent *process, db *database, f fleet) error {
	if err := pause(agent.ctx, warmUp); err != nil {
		return err
	}
	before, err := cpuTime(agent.pid(), 0)
	if err != nil {
		return err
	}
	from := time.Now()
	if err := pause(agent.ctx, agentWindow); err != nil {
		return err
	}
	to := time.Now()
	after, err := cpuTime(agent.pid(), 0)
	if err != nil {
		return err
	}
	peak, err := agent.peakMemory()
	if err != nil {
		return err
	}
	agent.stop() // It sends what it has.
	gaps, err := db.gaps(ctx, f, from, to)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("one agent with %s services at 60 s", whole(f.services))
	b.table.judge(what+": gaps in the history", db.name, whole(gaps), "0", gaps == 0)
	b.table.judge(what+": peak memory", db.name, megabytes(peak), "< 200 MB", peak < 200*megabyte)
	b.table.note(what+": share of one core", db.name, fmt.Sprintf("%.1f%%", 100*(after-before).Seconds()/to.Sub(from).Seconds()))
	return nil
}
