package store

import (
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Instance is one running server. It is a member of the cluster, with its leases
// and its config, for as long as it has a row in the table.
type Instance struct {
	// ID is new with every start.
	ID string
	// Address is the host and the port that it listens on, which only one live
	// process can have.
	Address string
	// Term is how long its leases outlive its last renewal, by the database's clock.
	Term time.Duration
	// ConfigFault says why it does not run the config that it has on disk.
	ConfigFault string
}

// Join registers an instance. It retires the one that had its address, or on
// SQLite any other, so that a restart after a crash need not wait out a term. If
// that one is alive after all, it registers again and the epochs keep both safe.
func (s *Store) Join(ctx context.Context, me Instance) error {
	return s.inTx(ctx, func(tx conn) error {
		if _, err := tx.exec(ctx, `DELETE FROM instances WHERE address = $1 OR $2`, me.Address, !s.postgres); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, `DELETE FROM writers WHERE seen_at < {now - $1}`, 30*monitor.Day); err != nil {
			return err
		}
		return renew(ctx, tx, me)
	})
}

// Leave hands back an instance's leases.
func (s *Store) Leave(ctx context.Context, me Instance) error {
	_, err := s.write.exec(ctx, `DELETE FROM instances WHERE id = $1`, me.ID)
	return err
}

func renew(ctx context.Context, c conn, me Instance) error {
	return c.execOne(ctx, `
		INSERT INTO instances (id, address, expires_at, config_fault) VALUES ($1, $2, {now + $3}, $4)
		ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at, config_fault = excluded.config_fault`,
		me.ID, me.Address, me.Term, orNull(storable(me.ConfigFault)))
}

// members returns the ids of the instances in order, after removing the others
// whose term is over, if it may.
func (s *Store) members(ctx context.Context, me Instance, mayEvict bool) (ids []string, _ error) {
	var overdue bool
	err := s.read.each(ctx, func(scan scanFunc) error {
		var id string
		var expired bool
		err := scan(&id, &expired)
		ids, overdue = append(ids, id), overdue || expired && id != me.ID
		return err
	}, `SELECT id, expires_at <= {now} AS expired FROM instances ORDER BY id`)
	if err != nil || !overdue || !mayEvict {
		return ids, err
	}
	if err := s.endStalledTransactions(ctx); err != nil {
		return nil, err
	}
	evicted, err := collect(ctx, s.write, scalar[string], `
		DELETE FROM instances WHERE id IN (
			SELECT id FROM instances WHERE expires_at <= {now} AND id <> $1 {for update} {skip locked})
		RETURNING id`, me.ID)
	return slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(evicted, id) }), err
}

// endStalledTransactions does what the idle timeout of inTx cannot: that does not
// run for a client which stopped halfway through sending a statement or reading
// its rows, and whose locks would stay until TCP gave up, or for ever.
func (s *Store) endStalledTransactions(ctx context.Context) error {
	if !s.postgres {
		return nil
	}
	_, err := s.write.exec(ctx, `
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = session_user AND application_name = current_setting('application_name')
		  AND backend_xid IS NOT NULL AND wait_event IN ('ClientRead', 'ClientWrite') AND state_change < {now - $1}`, stalledAfter)
	return err
}

// stalledAfter matches the idle timeout of inTx, and is well under a term.
const stalledAfter = 5 * time.Second
