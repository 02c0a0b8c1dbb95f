package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

const httpsChecks = "HTTPS checks a CPU-second"

// https measures checks that each make a full handshake, with a leaf for each service.
func (b *bench) https(ctx context.Context) error {
	leaves := b.scaled(1000)
	if err := b.targets.secure(leaves); err != nil {
		return err
	}
	b.roots = filepath.Join(b.dir, "roots.pem")
	defer func() { b.roots = "" }()
	if err := os.WriteFile(b.roots, b.targets.Root, 0o600); err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(b.targets.Root)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}}
	bare, err := b.drive(ctx, os.Getpid(), bareWorkers, 0, client, b.targets.secureURL)
	if err != nil {
		return err
	}
	b.table.note(httpsChecks, "bare loop", bare.String())
	// As with plain HTTP, the load is what the bare loop got through with the cores to itself.
	services := min(leaves, int(bare.perSecond()))
	if b.cloudprober != "" {
		theirs, err := b.cloudproberCost(ctx, services/2)
		if err != nil {
			return err
		}
		b.table.note(httpsChecks, "Cloudprober, which stores nothing", theirs.String())
	}
	f := fleet{services: services, interval: time.Second, service: func(i int) string { return "url: '" + b.targets.secureURL(i) + "'" }}
	return onEachEngine(func(b *bench, ctx context.Context, e *engine) error {
		ours, err := b.saturate(ctx, e, f)
		if err != nil {
			return err
		}
		b.table.note(httpsChecks, e.name, ours.String())
		share := bare.perCPUSecond() / ours.perCPUSecond()
		b.table.judge("a stored check's cost, in requests of the bare loop", e.name, fmt.Sprintf("%.2f", share), "≤ 0.5", share <= 0.5)
		if b.gatus == "" {
			return nil
		}
		theirs, err := b.gatusCost(ctx, e, b.targets.secureURL)
		if err == nil {
			b.table.note(httpsChecks, "Gatus, "+e.name, theirs.String())
		}
		return err
	})(b, ctx)
}

// errNotIsolated keeps Cloudprober from a network, where it would look for a cloud's metadata service.
var errNotIsolated = errors.New("-cloudprober needs a network namespace that has only loopback: see docs/benchmarks.md")

func checkIsolated() error {
	interfaces, err := net.Interfaces()
	if err == nil && slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagLoopback == 0 && i.Flags&net.FlagUp != 0 }) {
		return errNotIsolated
	}
	return err
}

func (b *bench) cloudproberCost(ctx context.Context, services int) (spent cost, _ error) {
	err := withDaemon(func(port int) (*process, error) {
		text := fmt.Sprintf("host: \"127.0.0.1\"\nport: %d\nsurfacer { type: PROMETHEUS }\n", port)
		text += "probe {\n  name: \"https\"\n  type: HTTP\n  interval: \"1s\"\n  timeout: \"1s\"\n  targets {\n"
		for i := range services {
			text += fmt.Sprintf("    endpoint { name: %q url: %q }\n", serviceName(i), b.targets.secureURL(i))
		}
		text += "  }\n  http_probe { interval_between_targets_msec: 5 }\n  validator { name: \"ok\" http_validator { success_status_codes: \"200\" } }\n}\n"
		config := filepath.Join(b.dir, "cloudprober.cfg")
		if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
			return nil, err
		}
		return launch(ctx, b.trust, b.cloudprober, "--config_file", config, "--cloud_metadata", "none")
	}, "/metrics", func(d *daemon) (err error) {
		if err := pause(d.ctx, warmUp); err != nil {
			return err
		}
		spent, err = costOf(d.pid(), 0, b.requests, func() error { return pause(d.ctx, b.window/3) })
		return err
	})
	return spent, err
}

// trust gives a program the targets' root as the system's, while there is one.
func (b *bench) trust(cmd *exec.Cmd) {
	cmd.Dir = b.dir
	if b.roots != "" {
		cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+b.roots)
	}
}
