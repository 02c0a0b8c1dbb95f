package servers

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// ReplicatedPostgres is a primary with a synchronous standby, so a failover loses no
// commit that was acknowledged. Its methods are for one goroutine at a time.
type ReplicatedPostgres struct {
	// URL names both servers, as a client of such a pair does.
	URL              string
	Primary, standby *PrivatePostgres
}

// StartReplicatedPostgres starts both servers on loopback.
func StartReplicatedPostgres(ctx context.Context) (_ *ReplicatedPostgres, err error) {
	r := new(ReplicatedPostgres)
	r.Primary, err = StartPostgres(ctx, Settings{"synchronous_standby_names": "*"})
	if err != nil {
		return nil, err
	}
	if err := r.addStandby(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *ReplicatedPostgres) addStandby(ctx context.Context) error {
	address, err := url.Parse(r.Primary.URL)
	if err != nil {
		return err
	}
	ports, err := FreePorts(1)
	if err != nil {
		return err
	}
	space, err := newWorkspace("standby", r.Primary.space.user)
	if err != nil {
		return err
	}
	s := &PrivatePostgres{space: space, program: r.Primary.program}
	s.program.args, s.program.ready = slices.Concat(s.program.args, []string{"-c", fmt.Sprint("port=", ports[0])}), s.accepts
	primary := address.Host
	address.Host = fmt.Sprint("127.0.0.1:", ports[0])
	s.URL, r.standby = address.String(), s
	address.Host = primary + "," + address.Host
	r.URL = address.String()
	return r.follow(ctx)
}

// follow replaces the standby's data with a copy of the primary's, and starts it.
func (r *ReplicatedPostgres) follow(ctx context.Context) error {
	s := r.standby
	if err := os.RemoveAll(filepath.Join(s.space.dir, "data")); err != nil {
		return err
	}
	backup := exec.CommandContext(ctx, filepath.Join(filepath.Dir(s.program.args[0]), "pg_basebackup"),
		"--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--dbname="+r.Primary.URL)
	backup.Env = s.program.env
	s.space.adopt(backup)
	if output, err := backup.CombinedOutput(); err != nil {
		return fmt.Errorf("pg_basebackup: %w\n%s", err, output)
	}
	if err := s.Start(ctx); err != nil {
		return err
	}
	return r.Primary.await(ctx, `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming')`)
}

// Promote makes the standby the primary, once the old one has been stopped or killed.
// That one then comes back as the standby, at its own address.
func (r *ReplicatedPostgres) Promote(ctx context.Context) error {
	r.Primary, r.standby = r.standby, r.Primary
	if err := r.Primary.await(ctx, `SELECT pg_promote()`); err != nil {
		return err
	}
	return r.follow(ctx)
}

// Close ends both servers and removes their data.
func (r *ReplicatedPostgres) Close() error {
	if r.standby == nil {
		return r.Primary.Close()
	}
	return errors.Join(r.Primary.Close(), r.standby.Close())
}

// await repeats a query until it gives true.
func (p *Postgres) await(ctx context.Context, query string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return p.withConn(ctx, func(conn *pgx.Conn) error {
		for {
			var done bool
			if err := conn.QueryRow(ctx, query).Scan(&done); err != nil || done {
				return err
			}
			time.Sleep(pollInterval)
		}
	})
}
