package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// gatusEndpoints are enough to keep all its workers busy, and start in warmUp:
// it waits 222 ms before each.
const gatusEndpoints = 16

// serveGatus runs Gatus at the concurrency that suits the database best, keeping
// so many results of each service.
func (b *bench) serveGatus(ctx context.Context, db *database, f fleet, url func(int) string, keep int, work func(*daemon) error) error {
	return withDaemon(func(port int) (*process, error) {
		var text strings.Builder
		fmt.Fprintf(&text, "web: {address: 127.0.0.1, port: %d}\nconcurrency: %d\n", port, choose(db.engine, 16, 2))
		fmt.Fprintf(&text, "storage: {type: %s, path: '%s', maximum-number-of-results: %d}\nendpoints:\n", choose(db.engine, "sqlite", "postgres"), db.url, keep)
		for i := range f.services {
			fmt.Fprintf(&text, "  - {name: %s, url: '%s', interval: %s, conditions: ['[STATUS] == 200']}\n", serviceName(i), url(i), f.interval)
		}
		config, err := b.writeYAML(text.String())
		if err != nil {
			return nil, err
		}
		// Without this file it would look for a config in its folder, which has none.
		return launch(ctx, func(cmd *exec.Cmd) {
			b.trust(cmd)
			cmd.Env = append(cmd.Env, "GATUS_CONFIG_PATH="+config, "GATUS_LOG_LEVEL=WARN")
		}, b.gatus)
	}, "/health", work)
}

// gatusKeeps is its default.
const gatusKeeps = 100

var busyGatus = fleet{services: gatusEndpoints, interval: time.Millisecond}

func (b *bench) gatusCost(ctx context.Context, e *engine, url func(int) string) (spent cost, _ error) {
	err := e.with(ctx, func(db *database) error {
		return b.serveGatus(ctx, db, busyGatus, url, gatusKeeps, func(d *daemon) (err error) {
			if err := pause(d.ctx, warmUp); err != nil {
				return err
			}
			stored := func() (int64, error) {
				return db.number(ctx, `SELECT coalesce(max(endpoint_result_id), 0) FROM endpoint_results WHERE success`)
			}
			spent, err = costOf(d.pid(), db.pid, stored, func() error { return pause(d.ctx, b.window/3) })
			return err
		})
	})
	return spent, err
}

// gatusSize is how much its database grows by for each check, when it keeps them all.
func (b *bench) gatusSize(ctx context.Context, e *engine) error {
	return e.with(ctx, func(db *database) error {
		err := b.serveGatus(ctx, db, busyGatus, b.targets.plainURL, 1e9, func(d *daemon) error { return pause(d.ctx, b.window/3) })
		if err != nil {
			return err
		}
		checks, err := db.number(ctx, `SELECT count(*) FROM endpoint_results`)
		if err != nil {
			return err
		}
		// It has stored too few for the size of its other tables not to matter.
		bytes, err := db.number(ctx, choose(e,
			`SELECT sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name) WHERE tbl_name IN ('endpoint_results', 'endpoint_result_conditions')`,
			`SELECT pg_total_relation_size('endpoint_results') + pg_total_relation_size('endpoint_result_conditions')`))
		if err == nil {
			b.table.note(bytesPerCheck, "Gatus, "+e.name, fmt.Sprintf("%.0f (over %s checks)", float64(bytes)/float64(checks), whole(checks)))
		}
		return err
	})
}

// blackboxCost leaves out Prometheus, which would do the asking and the storing.
func (b *bench) blackboxCost(ctx context.Context) error {
	if b.blackbox == "" {
		return nil
	}
	config, err := b.writeYAML("modules: {http_2xx: {prober: http, http: {preferred_ip_protocol: ip4}}}\n")
	if err != nil {
		return err
	}
	return withDaemon(func(port int) (*process, error) {
		return launch(ctx, nil, b.blackbox, "--config.file", config, "--web.listen-address", "127.0.0.1:"+strconv.Itoa(port))
	}, "/-/healthy", func(d *daemon) error {
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: bareWorkers, DisableCompression: true}}
		defer client.CloseIdleConnections()
		spent, err := b.drive(d.ctx, d.pid(), bareWorkers, 0, client, func(i int) string {
			return d.url + "/probe?module=http_2xx&target=" + url.QueryEscape(b.targets.plainURL(i))
		})
		if err == nil {
			b.table.note(checksPerCPUSecond, "blackbox_exporter", spent.String())
		}
		return err
	})
}
