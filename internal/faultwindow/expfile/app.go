package expfile

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/faultwindow/shell"
)

const (
	readyInterval     = 25 * time.Millisecond
	defaultReadyLimit = 90 * time.Second
	stopGrace         = 5 * time.Second
)

// apps starts the file's service, once for each schedule that runs side by side.
type apps struct {
	command      command
	port         int // 0 for any free one
	readyPath    string
	readyCommand *command
	readyLimit   time.Duration

	mu    sync.Mutex
	byURL map[string]*app
}

// app is one running copy.
type app struct {
	output shell.Tail
	ended  chan struct{}
	err    error // why it ended; set before ended closes
}

func (r *reader) app(n *yaml.Node, restart *bool) func(context.Context, experiment.Env) (experiment.App, error) {
	a := &apps{readyLimit: defaultReadyLimit, byURL: map[string]*app{}}
	r.apps = a
	if n.Kind == yaml.ScalarNode {
		a.command = r.command(n)
	} else {
		found := r.fields(n, "app", keys{
			"command":       func(n *yaml.Node) { a.command.line = r.text(n) },
			"env":           func(n *yaml.Node) { a.command.env = r.variables(n) },
			"port":          r.intoCount(&a.port, 65535),
			"restart":       r.intoBool(restart),
			"ready":         r.ready,
			"ready-timeout": r.intoDuration(&a.readyLimit),
		})
		r.oneOf(n, "app", found, "command")
	}
	a.command.file, a.command.grace = r, stopGrace
	return a.start
}

func (r *reader) ready(n *yaml.Node) {
	if n.Kind == yaml.MappingNode {
		found := r.fields(n, "ready", keys{"command": func(n *yaml.Node) { r.apps.readyCommand = new(r.command(n)) }})
		r.oneOf(n, "ready", found, "command")
		return
	}
	r.apps.readyPath = n.Value
	if !strings.HasPrefix(n.Value, "/") {
		r.fail(n, "ready takes a path such as /healthz, or {command: ...}")
	}
}

func (a *apps) start(ctx context.Context, env experiment.Env) (experiment.App, error) {
	port, err := a.freePort(ctx)
	if err != nil {
		return experiment.App{}, err
	}
	env.Actor, env.AppURL = "", "http://127.0.0.1:"+port
	running := &app{ended: make(chan struct{})}
	a.mu.Lock()
	a.byURL[env.AppURL] = running
	a.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer close(running.ended)
		running.err = a.command.run(ctx, env, &running.output, &running.output, "PORT="+port, "SERVER_PORT="+port)
		if running.err == nil {
			running.err = errors.New("it ended with status 0; an app has to stay in the foreground")
		}
	}()
	stop := func() {
		cancel()
		<-running.ended
	}
	if err := a.awaitReady(ctx, env, port, running); err != nil {
		stop()
		return experiment.App{}, a.command.explain(err, &running.output)
	}
	return experiment.App{URL: env.AppURL, Stop: stop}, nil
}

// freePort refuses a fixed port that is taken, as the requests would go to whoever has it.
func (a *apps) freePort(ctx context.Context) (string, error) {
	if a.port == 0 {
		ports, err := servers.FreePorts(1)
		if err != nil {
			return "", err
		}
		return strconv.Itoa(ports[0]), nil
	}
	port := strconv.Itoa(a.port)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+port)
	if err != nil {
		return "", fmt.Errorf("the app's port is not free: %w", err)
	}
	return port, listener.Close()
}

func (a *apps) awaitReady(ctx context.Context, env experiment.Env, port string, running *app) error {
	ctx, cancel := context.WithTimeout(ctx, a.readyLimit)
	defer cancel()
	var reason error
	for {
		err := a.isReady(ctx, env, port)
		if err == nil {
			return nil
		}
		if reason == nil || ctx.Err() == nil {
			reason = err
		}
		select {
		case <-running.ended:
			return running.err
		case <-ctx.Done():
			return fmt.Errorf("not ready within %s (it should listen on 127.0.0.1:$PORT): %w", a.readyLimit, reason)
		case <-time.After(readyInterval):
		}
	}
}

func (a *apps) isReady(ctx context.Context, env experiment.Env, port string) error {
	switch {
	case a.readyCommand != nil:
		env.Started = nil // it is not the app
		return a.readyCommand.succeedWith(ctx, env, "PORT="+port)
	case a.readyPath != "":
		result := Request{Method: http.MethodGet, Path: a.readyPath}.send(ctx, env.AppURL, newVisit(nil))
		if result.Err == nil && result.HTTPStatus >= http.StatusBadRequest {
			return fmt.Errorf("GET %s answers %d", a.readyPath, result.HTTPStatus)
		}
		return result.Err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+port)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (a *apps) at(url string) *app {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.byURL[url]
}
