// Package snapshot returns a database to a remembered state quickly, or says that it cannot do
// so exactly. It rewrites only the tables that changed, from copies in temporary tables.
package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/internal/faultwindow/backend"
)

func inexact(cause string) error { return fmt.Errorf("%w: %s", backend.ErrInexact, cause) }

const outOfReach = "it has large objects, or rows that a policy hides"

// thoroughEvery bounds the dead rows that pile up, slow the scans and sway the planner.
const thoroughEvery = 250

// A Snapshot is the state of a database at one moment.
type Snapshot struct {
	conn      *pgx.Conn
	superuser bool
	tables    []*table
	sequences string // SQL that sets them all
	probe     string // SQL for the fingerprints: the schema's, then each table's
	schema    string
	hopeless  bool // some state is out of the reach of Restore
	restores  int
}

type table struct {
	Name       string // quoted and qualified
	Bare       string
	Columns    []string // all of them, unquoted
	Stored     string   // those that an INSERT can fill, quoted, with commas
	Writable   bool     // without setting off triggers, rules or policies
	Referenced bool

	copy        string
	fingerprint string
	saved       *contents // by the latest Save
	loaded      *contents // in the copy, if that is known
}

const listTables = `
SELECT format('%I.%I', n.nspname, c.relname), c.relname::text,
  ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
  coalesce((SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
            WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''), ''),
  c.relkind = 'r'
    AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal
                    AND tgenabled <> 'D' AND (tgenabled <> 'O' OR NOT $1))
    AND NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_enabled <> 'D' AND (ev_enabled <> 'O' OR NOT $1)),
  EXISTS (SELECT FROM pg_constraint WHERE confrelid = c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid >= 16384 AND c.relpersistence <> 't' AND (c.relkind = 'r' OR c.relkind = 'm' AND c.relispopulated)
ORDER BY 1`

// Take remembers the database's state. The connection belongs to the snapshot from then on, and
// the caller closes it.
func Take(ctx context.Context, conn *pgx.Conn) (*Snapshot, error) {
	s := &Snapshot{conn: conn, superuser: conn.PgConn().ParameterStatus("is_superuser") == "on"}
	settings := "SET synchronous_commit = off; SET jit = off; SET default_transaction_isolation = 'read committed'; SET extra_float_digits = 3"
	if s.superuser {
		settings += "; SET session_replication_role = replica" // no triggers, no foreign keys
	}
	if _, err := conn.Exec(ctx, settings); err != nil {
		return nil, err
	}
	// Writing to a large object shows in no catalog that every role may read, and nor does a
	// change to a row that a policy hides.
	const isHopeless = `SELECT EXISTS (SELECT FROM pg_largeobject_metadata) OR EXISTS (SELECT FROM pg_class WHERE relrowsecurity AND row_security_active(oid))`
	if err := conn.QueryRow(ctx, isHopeless).Scan(&s.hopeless); err != nil || s.hopeless {
		return s, err
	}
	rows, _ := conn.Query(ctx, listTables, s.superuser) // CollectRows returns the error
	var err error
	s.tables, err = pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[table])
	if err != nil {
		return nil, err
	}
	var copies strings.Builder
	probes := []string{schemaFingerprint()}
	for i, t := range s.tables {
		t.copy = fmt.Sprintf("pg_temp.faultwindow_%d", i)
		t.Writable = t.Writable && t.Stored != ""
		fmt.Fprintf(&copies, "CREATE TABLE %s AS SELECT %s FROM ONLY %s;", t.copy, t.Stored, t.Name)
		probes = append(probes, t.probe())
	}
	if _, err := conn.Exec(ctx, copies.String()); err != nil {
		return nil, err
	}
	s.probe = "SELECT ARRAY[" + strings.Join(probes, ", ") + "]"
	if s.sequences, err = s.readSequences(ctx); err != nil {
		return nil, err
	}
	var fingerprints []string
	if err := conn.QueryRow(ctx, s.probe).Scan(&fingerprints); err != nil {
		return nil, err
	}
	s.schema = fingerprints[0]
	for i, t := range s.tables {
		t.fingerprint = fingerprints[i+1]
	}
	return s, nil
}

// fingerprint changes with any committed write: a new row has a newer xmin than any it replaces.
const fingerprint = "count(*) || '/' || coalesce(sum(xmin::text::int8), 0)"

func (t *table) probe() string { return "(SELECT " + fingerprint + " FROM ONLY " + t.Name + ")" }

// schemaFingerprint covers the catalogs' rows for objects that users made, temporary ones aside.
func schemaFingerprint() string {
	const lasting = "(SELECT oid FROM pg_class WHERE oid >= 16384 AND relpersistence <> 't')"
	sources := []string{
		"pg_class WHERE oid >= 16384 AND relpersistence <> 't'",
		"pg_attribute WHERE attrelid = ANY (ARRAY" + lasting + ")",
		"pg_namespace WHERE nspname NOT LIKE 'pg\\_%'",
		"pg_index WHERE indexrelid >= 16384", "pg_sequence", "pg_inherits", "pg_largeobject_metadata",
		"pg_description WHERE objoid >= 16384",
		"pg_db_role_setting WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())",
	}
	for catalog := range strings.FieldsSeq("type proc constraint trigger rewrite attrdef policy enum extension " +
		"operator cast collation default_acl statistic_ext event_trigger publication") {
		sources = append(sources, "pg_"+catalog+" WHERE oid >= 16384")
	}
	return "(SELECT " + fingerprint + " FROM (SELECT xmin FROM " + strings.Join(sources, " UNION ALL SELECT xmin FROM ") + ") c)"
}

// readSequences returns SQL that sets them all to where they are now.
func (s *Snapshot) readSequences(ctx context.Context) (sql string, err error) {
	rows, _ := s.conn.Query(ctx, `
		SELECT format('SELECT format(''setval(%s, %%s, %%L)'', last_value, is_called) FROM %s', oid, oid::regclass)
		FROM pg_class WHERE relkind = 'S' AND relpersistence <> 't'`) // CollectRows returns the error
	readers, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(readers) == 0 {
		return "", err
	}
	err = s.conn.QueryRow(ctx, "SELECT 'SELECT ARRAY[' || string_agg(call, ', ') || ']' FROM ("+
		strings.Join(readers, " UNION ALL ")+") s (call)").Scan(&sql)
	return sql, err
}

// fingerprints returns those of the tables, unless the schema has changed.
func (s *Snapshot) fingerprints(ctx context.Context) ([]string, error) {
	var all []string
	if err := s.conn.QueryRow(ctx, s.probe).Scan(&all); err != nil {
		if s.conn.IsClosed() {
			return nil, err
		}
		return nil, inexact("a table was dropped")
	}
	if all[0] != s.schema {
		return nil, inexact("its schema was changed")
	}
	return all[1:], nil
}

// Restore returns tables and sequences to their remembered state, or fails with backend.ErrInexact. With
// thorough, the tables also get new files, so that even the place of a new row is as it was.
func (s *Snapshot) Restore(ctx context.Context, thorough bool) error {
	if s.hopeless {
		return inexact(outOfReach)
	}
	s.restores++
	thorough = thorough || s.restores%thoroughEvery == 0
	fingerprints, err := s.fingerprints(ctx)
	if err != nil {
		return err
	}
	var stale []*table
	for i, t := range s.tables {
		if fingerprints[i] != t.fingerprint {
			stale = append(stale, t)
		}
	}
	// TRUNCATE, and foreign keys that cannot be switched off, reach into tables that did not change.
	linked := slices.ContainsFunc(s.tables, func(t *table) bool { return t.Referenced })
	thorough = thorough && !slices.ContainsFunc(s.tables, func(t *table) bool { return !t.Writable })
	if thorough || linked && !s.superuser && len(stale) > 0 {
		stale = s.tables
	}
	if i := slices.IndexFunc(stale, func(t *table) bool { return !t.Writable }); i >= 0 {
		return inexact(stale[i].Bare + " is a materialized view, or has triggers or rules that cannot be switched off")
	}
	return s.rewrite(ctx, stale, thorough)
}

func (s *Snapshot) rewrite(ctx context.Context, stale []*table, truncate bool) error {
	var batch pgx.Batch
	var names, deletes, inserts, probes []string
	for i, t := range stale {
		names, probes = append(names, t.Name), append(probes, t.probe())
		deletes = append(deletes, fmt.Sprintf("t%d AS (DELETE FROM ONLY %s)", i, t.Name))
		inserts = append(inserts, fmt.Sprintf("t%d AS (INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE TABLE %s)", i, t.Name, t.Stored, t.copy))
	}
	if len(stale) > 0 {
		// Foreign keys are checked at the end of a statement, so within one the order is free.
		if truncate {
			batch.Queue("TRUNCATE " + strings.Join(names, ", "))
		} else {
			batch.Queue("WITH " + strings.Join(deletes, ", ") + " SELECT")
		}
		batch.Queue("WITH " + strings.Join(inserts, ", ") + " SELECT")
		batch.Queue("SELECT ARRAY[" + strings.Join(probes, ", ") + "]").QueryRow(func(row pgx.Row) error {
			var fingerprints []string
			err := row.Scan(&fingerprints)
			for i, f := range fingerprints {
				stale[i].fingerprint = f
			}
			return err
		})
		if truncate {
			batch.Queue("SELECT " + schemaFingerprint()).QueryRow(func(row pgx.Row) error { return row.Scan(&s.schema) })
		}
	}
	if s.sequences != "" {
		batch.Queue(s.sequences)
	}
	if batch.Len() == 0 {
		return nil
	}
	err := s.conn.SendBatch(ctx, &batch).Close()
	if err != nil && !s.conn.IsClosed() {
		return inexact(err.Error()) // a NOT VALID constraint, say
	}
	return err
}
