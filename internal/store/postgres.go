package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

func connectPostgres(database string) (*Store, error) {
	config, err := pgx.ParseConfig(database)
	if err != nil {
		// The parser's message may quote the password.
		return nil, errors.New("the database URL cannot be read: write postgres://user:password@host:5432/name, with special characters percent-encoded")
	}
	// Unnamed statements pass any PgBouncer, and are planned with their values,
	// which is what prunes partitions.
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "tocsin"
	}
	// Of several servers only the primary is of use, wherever it stands in the list.
	isAnother := func(f *pgconn.FallbackConfig) bool { return f.Host != config.Host || f.Port != config.Port }
	if config.ValidateConnect == nil && slices.ContainsFunc(config.Fallbacks, isAnother) {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	options := leaveReadOnlySessions(config)
	db := stdlib.OpenDB(*config, options...)
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	db.SetConnMaxIdleTime(5 * time.Minute)
	return newStore(db, db, true), nil
}

const readOnlyTransaction = "25006"

// leaveReadOnlySessions has the pool drop all its connections once a write is refused
// as read-only. After a failover they lead to a server that is not the primary, and
// those that only serve reads would never be found out.
func leaveReadOnlySessions(config *pgx.ConnConfig) []stdlib.OptionOpenDB {
	const key = "generation"
	var generation atomic.Int64
	usual := config.OnPgError
	config.OnPgError = func(c *pgconn.PgConn, err *pgconn.PgError) bool {
		if err.Code == readOnlyTransaction {
			generation.Add(1)
		}
		return usual(c, err)
	}
	return []stdlib.OptionOpenDB{
		stdlib.OptionAfterConnect(func(_ context.Context, c *pgx.Conn) error {
			c.PgConn().CustomData()[key] = generation.Load()
			return nil
		}),
		stdlib.OptionResetSession(func(_ context.Context, c *pgx.Conn) error {
			if c.PgConn().CustomData()[key] != generation.Load() {
				return driver.ErrBadConn
			}
			return nil
		}),
	}
}

// adaptToIsolation has single statements run in transactions of ours, if the database's
// own would not be READ COMMITTED, which all the locking here counts on. A setting for
// the session would not pass PgBouncer.
func (s *Store) adaptToIsolation(ctx context.Context) error {
	level, err := scalar[string](s.read.row(ctx, `SHOW default_transaction_isolation`))
	if err == nil && level != "read committed" {
		s.write.wrap = s.inTx
	}
	return err
}

// explainGrant adds the next step to the error that a new role gets from PostgreSQL 15 on.
func explainGrant(err error) error {
	const insufficientPrivilege, noSchema = "42501", "3F000"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && (refusal.Code == insufficientPrivilege || refusal.Code == noSchema) {
		return fmt.Errorf("%w; the role must be able to create tables: make it the database's owner, or run GRANT CREATE ON SCHEMA public TO it in that database", err)
	}
	return err
}
