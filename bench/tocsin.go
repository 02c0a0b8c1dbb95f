package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
)

// serviceName has a usual length, which matters: every row holds it.
func serviceName(i int) string { return fmt.Sprintf("service-%05d", i) }

// goodCheck took as long as one across a network might.
func goodCheck(service string, at time.Time) monitor.Result {
	took := 20*time.Millisecond + time.Duration(mathrand.ExpFloat64()*float64(60*time.Millisecond))
	return monitor.Result{Service: service, Location: monitor.Local, Status: monitor.Up, CheckedAt: at, Duration: took}
}

// fleet is the services of a config.
type fleet struct {
	services int
	interval time.Duration
	// hanging makes every tenth target never answer.
	hanging bool
	// more is further YAML for the top level, and defaults further keys for those.
	more, defaults string
	// service has the keys of each beside its name. Nil is a plain target.
	service func(i int) string
	// memory replaces the 200 MB that an instance may take.
	memory int64
}

func (b *bench) configOf(f fleet) (string, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "metrics: {public: true}\n%s\n", f.more)
	if f.services > 0 {
		fmt.Fprintf(&text, "defaults: {interval: %s, conditions: ['[STATUS] == 200'], %s}\nservices:\n", f.interval, f.defaults)
	}
	for i := range f.services {
		keys := b.probeOf("health", i)
		if f.service != nil {
			keys = f.service(i)
		} else if f.hanging && i%10 == 0 {
			keys = b.probeOf("hang", i)
		}
		fmt.Fprintf(&text, "  - {name: %s, %s}\n", serviceName(i), keys)
	}
	return b.writeYAML(text.String())
}

func (b *bench) probeOf(kind string, i int) string { return "url: '" + b.targets.url(kind, i) + "'" }

func (b *bench) writeYAML(text string) (path string, _ error) {
	path = filepath.Join(b.dir, rand.Text()+".yaml")
	return path, os.WriteFile(path, []byte(text), 0o600)
}

// daemon is a running tocsin, or a peer.
type daemon struct {
	*process
	url     string
	started time.Time
	// config is the path of tocsin's.
	config string
}

// withDaemon runs work once the program that start launches on a port answers at
// a path.
func withDaemon(start func(port int) (*process, error), path string, work func(*daemon) error) error {
	ports, err := servers.FreePorts(1)
	if err != nil {
		return err
	}
	d := &daemon{url: fmt.Sprintf("http://127.0.0.1:%d", ports[0]), started: time.Now()}
	d.process, err = start(ports[0])
	if err != nil {
		return err
	}
	defer d.stop()
	err = until(d.ctx, "it answers", func() (bool, error) {
		_, notYet := d.get(path, "")
		return notYet == nil, nil
	})
	if err != nil {
		return err
	}
	return work(d)
}

// serve runs work once tocsin is ready.
func (b *bench) serve(ctx context.Context, db *database, f fleet, work func(*daemon) error) error {
	return b.serveFrom(ctx, db, f, "/readyz", work)
}

// serveFrom runs work once tocsin answers at a path.
func (b *bench) serveFrom(ctx context.Context, db *database, f fleet, path string, work func(*daemon) error) error {
	config, err := b.configOf(f)
	if err != nil {
		return err
	}
	return withDaemon(func(port int) (*process, error) {
		return launch(ctx, b.trust, b.tocsin, "serve", "--config", config, "--database", db.url, "--listen", "127.0.0.1:"+strconv.Itoa(port))
	}, path, func(d *daemon) error {
		d.config = config
		return work(d)
	})
}

// outcome is what one command of tocsin took.
type outcome struct {
	took time.Duration
	peak int64
}

// command runs tocsin to its end. stdin and stdout may be nil.
func (b *bench) command(ctx context.Context, db *database, stdin io.Reader, stdout io.Writer, args ...string) (outcome, error) {
	return b.commandOn(ctx, db, fleet{}, stdin, stdout, args...)
}

// commandOn is command with the config of a fleet.
func (b *bench) commandOn(ctx context.Context, db *database, f fleet, stdin io.Reader, stdout io.Writer, args ...string) (outcome, error) {
	config, err := b.configOf(f)
	if err != nil {
		return outcome{}, err
	}
	start := time.Now()
	p, err := launch(ctx, func(cmd *exec.Cmd) { cmd.Stdin, cmd.Stdout = stdin, stdout }, b.tocsin, append(args, "--config", config, "--database", db.url)...)
	if err != nil {
		return outcome{}, err
	}
	peak, err := p.finish()
	return outcome{time.Since(start), peak}, err
}

func (d *daemon) get(path, token string) ([]byte, error) {
	return fetch(d.ctx, http.DefaultClient, d.url+path, token)
}

func fetch(ctx context.Context, client *http.Client, url, token string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %.200s", url, response.Status, body)
	}
	return body, err
}

// metrics reads the series that are named, as /metrics spells them.
func (d *daemon) metrics(series map[string]*float64) error {
	text, err := d.get("/metrics", "")
	if err != nil {
		return err
	}
	for name, value := range series {
		_, rest, _ := bytes.Cut(text, []byte("\n"+name+" "))
		if _, missing := fmt.Fscan(bytes.NewReader(rest), value); missing != nil {
			err = errors.Join(err, fmt.Errorf("the metric %s: %w", name, missing))
		}
	}
	return err
}
