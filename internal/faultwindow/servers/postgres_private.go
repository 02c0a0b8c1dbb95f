package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Settings are server settings by name, as postgresql.conf or rabbitmq.conf has them.
type Settings map[string]string

// PrivatePostgres is a server that this process started. Its methods are for
// one goroutine at a time.
type PrivatePostgres struct {
	Postgres
	space   *workspace
	program program
	running *process
}

// StartPostgres starts a new server on loopback. Unless settings say otherwise
// it runs with fsync off, which loses data only if the machine goes down.
func StartPostgres(ctx context.Context, settings Settings) (*PrivatePostgres, error) {
	bin, err := postgresFolder()
	if err != nil {
		return nil, err
	}
	owner, err := unprivilegedUser()
	if err != nil {
		return nil, err
	}
	space, err := newWorkspace("postgres", owner)
	if err != nil {
		return nil, err
	}
	p := &PrivatePostgres{space: space}
	if err := p.create(ctx, bin, settings); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *PrivatePostgres) create(ctx context.Context, bin string, settings Settings) error {
	// Other users of the machine can reach loopback, and a superuser can run programs.
	password := rand.Text()
	if err := os.WriteFile(filepath.Join(p.space.dir, "password"), []byte(password), 0o644); err != nil { //nolint:gosec // The folder is private, and initdb may be another user.
		return err
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH"), "LC_ALL=C", "TZ=UTC"}
	initdb := exec.CommandContext(ctx, filepath.Join(bin, "initdb"),
		"--pgdata=data", "--username=postgres", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-sync")
	if hasCheapPasswords(ctx, bin) {
		initdb.Args = append(initdb.Args, "--set=scram_iterations=1")
	}
	initdb.Env = env
	p.space.adopt(initdb)
	if output, err := initdb.CombinedOutput(); err != nil {
		if p.space.user != nil && errors.Is(err, os.ErrPermission) {
			return fmt.Errorf("%w: PostgreSQL does not run as root, so user nobody must be able to reach %s and %s", err, bin, os.TempDir())
		}
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	ports, err := FreePorts(1)
	if err != nil {
		return err
	}
	all := Settings{
		"listen_addresses": "127.0.0.1", "port": strconv.Itoa(ports[0]), "unix_socket_directories": "",
		"fsync": "off", "max_connections": "400", "max_prepared_transactions": "10",
	}
	maps.Copy(all, settings)
	args := []string{filepath.Join(bin, "postgres"), "-D", "data"}
	for name, value := range all {
		args = append(args, "-c", name+"="+value)
	}
	p.URL = fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%s/postgres?sslmode=disable", password, all["port"])
	p.program = program{name: "PostgreSQL", args: args, env: env, crash: "QUIT", ready: p.accepts}
	return p.Start(ctx)
}

func (p *PrivatePostgres) accepts(ctx context.Context) error {
	return p.withConn(ctx, func(*pgx.Conn) error { return nil })
}

// hasCheapPasswords reports whether the cost of a login can be set, as it can
// from PostgreSQL 16. A random password needs no stretching, and an experiment
// logs in thousands of times.
func hasCheapPasswords(ctx context.Context, bin string) bool {
	help, err := exec.CommandContext(ctx, filepath.Join(bin, "initdb"), "--help").Output()
	return err == nil && strings.Contains(string(help), "--set ")
}

// Start starts a stopped server again, at the same URL and with its data.
func (p *PrivatePostgres) Start(ctx context.Context) (err error) {
	if p.running == nil {
		p.running, err = p.space.start(ctx, p.program)
	}
	return err
}

// Stop shuts the server down in good order, ending its sessions.
func (p *PrivatePostgres) Stop() error { return p.end("INT") }

// Kill ends the server as a crash would: the next start has to recover.
func (p *PrivatePostgres) Kill() error { return p.end(p.program.crash) }

// Close ends the server and removes its data.
func (p *PrivatePostgres) Close() error { return errors.Join(p.Kill(), p.space.remove()) }

func (p *PrivatePostgres) end(signal string) error {
	running := p.running
	p.running = nil
	return running.stop(signal)
}
