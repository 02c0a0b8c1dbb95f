package pgproxy

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tocsin/tocsin/internal/faultwindow/gate"
	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

// A backend counts the scans and the written rows of each relation, whichever function, trigger,
// rule, view or cascade caused them. To trace a statement is to read those counters after it.
//
// The backend resets them when it is idle outside a transaction, but not within a second of the
// last reset. So the proxy forces a reset, and trusts the counters for a little less than that.
const (
	resetAfter = 400 * time.Millisecond
	trustFor   = 900 * time.Millisecond

	traceName = "faultwindow_trace"
	// Blocks count too, for a sequence or a read by ctid. The last row has the isolation level, and
	// whether a setting keeps something out of the counters.
	traceQuery = `SELECT oid, scans, writes, kind FROM (
		SELECT oid, pg_stat_get_xact_numscans(oid) + CASE relkind WHEN 'i' THEN 0 ELSE pg_stat_get_xact_blocks_fetched(oid) END,
		       pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_deleted(oid), relkind::text
		FROM pg_catalog.pg_class WHERE oid >= 16384 AND relpersistence <> 't') c (oid, scans, writes, kind)
		WHERE scans + writes > 0
		UNION ALL SELECT 0, (NOT current_setting('track_counts')::bool OR current_setting('max_parallel_workers_per_gather') <> '0')::int, 0,
			current_setting('transaction_isolation')`
	forceReset = ` FROM pg_stat_force_next_flush()`
)

// counters are a relation's, since the last reset.
type counters struct {
	scans, writes int64
	sequence      bool
}

// tracer is what a session knows of its backend's counters.
type tracer struct {
	counted map[uint32]counters
	resetAt time.Time
	partial bool // at the last reading, a setting kept something out of them
}

// Trace says whether to ask the server what each statement touched. It costs a round trip a step.
func (p *Proxy) Trace(on bool) { p.tracing.Store(on) }

// Survey notes what the hooks touch that connect from now on, until end is called.
func (p *Proxy) Survey() (end func() gate.Footprint) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.surveyed = gate.Footprint{}
	return func() (touched gate.Footprint) {
		p.mu.Lock()
		defer p.mu.Unlock()
		touched, p.surveyed = p.surveyed, nil
		return touched
	}
}

func (p *Proxy) isSurveying() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.surveyed != nil
}

func (s *session) traces() bool { return s.proxy.canTrace && s.proxy.tracing.Load() }

// beginTrace makes sure that the counters will outlast a statement that commits by itself.
func (s *session) beginTrace(p *piece) error {
	if !s.traces() || !p.has(sqltext.Statement.TouchesRows) || s.status != 'I' || s.unsynced || time.Since(s.resetAt) < resetAfter {
		return nil
	}
	_, _, err := s.readCounters()
	return err
}

// trace fills in what a piece touched. Inside a transaction it asks only after a statement that
// has taken the snapshot, since asking would.
func (s *session) trace(ctx context.Context, p *piece) error {
	p.touched = gate.Footprint{}
	rows := p.has(sqltext.Statement.TouchesRows)
	if rows && strings.Contains(strings.ToLower(p.statement.sql), "_advisory_") || p.has(discardsAll) {
		p.touched[gate.AdvisoryLocks] = true
	}
	ask := rows && s.status != 'E' && !s.skipping && p.statement.parts[len(p.statement.parts)-1].TouchesRows()
	if p.ended && s.status == 'I' {
		ask = rows || len(s.counted) > 0
	}
	if !s.traces() || !ask {
		if rows && !s.proxy.canTrace {
			p.touched[gate.Unknown] = true
		}
		return nil
	}
	before, late := s.counted, p.ended && s.status == 'I' && time.Since(s.resetAt) > trustFor
	after, level, err := s.readCounters()
	if err != nil {
		return err
	}
	late = late && len(after) == 0 || s.partial // a reset leaves nothing
	p.level, p.late, p.traced, p.wrote = level, late, !late, late && p.has(sqltext.Statement.MayWrite)
	locks := p.has(sqltext.Statement.LocksRows) && p.step.Affected > 0
	for oid, now := range after {
		wrote := now.writes > before[oid].writes
		if !wrote && now.scans <= before[oid].scans {
			continue
		}
		table, err := s.proxy.tableOf(ctx, oid)
		if err != nil {
			return err
		}
		p.wrote = p.wrote || wrote
		if now.sequence {
			p.sequences = append(p.sequences, table)
		} else if table != "" {
			p.touched.Add(gate.Footprint{table: wrote || locks})
		}
	}
	s.proxy.mu.Lock()
	defer s.proxy.mu.Unlock()
	if s.conn.Source == gate.Hook && s.proxy.surveyed != nil {
		s.proxy.surveyed.Add(p.touched)
	}
	return nil
}

// readCounters uses a statement and a portal with names, which leaves the client's unnamed ones
// alone. In the middle of a batch it sends no Sync, which would commit.
func (s *session) readCounters() (read map[uint32]counters, level string, err error) {
	query, end, last := traceQuery, pgproto3.Message(&pgproto3.Sync{}), byte('Z')
	resets := s.status == 'I' && !s.unsynced
	if resets {
		query += forceReset
	}
	if s.unsynced {
		end, last = &pgproto3.Flush{}, '3'
	}
	began := time.Now()
	s.busy = true
	err = send(s.backend.conn,
		&pgproto3.Parse{Name: traceName, Query: query}, &pgproto3.Bind{PreparedStatement: traceName, DestinationPortal: traceName},
		&pgproto3.Execute{Portal: traceName}, &pgproto3.Close{ObjectType: 'P', Name: traceName}, &pgproto3.Close{ObjectType: 'S', Name: traceName}, end)
	if err != nil {
		return nil, "", errServerLeft
	}
	read = map[uint32]counters{}
	for closed := 0; s.busy; {
		m, ok := <-s.backend.messages
		switch {
		case !ok:
			return nil, "", errServerLeft
		case slices.Contains([]byte("ANSE"), m.kind()): // meant for the client, as are the server's last words
			s.answer = append(s.answer, m...)
			if m.kind() == 'E' {
				return nil, "", errServerLeft
			}
		case m.kind() == 'D':
			var row pgproto3.DataRow
			if err := row.Decode(m.body()); err != nil {
				return nil, "", err
			}
			number := func(i int) int64 {
				n, _ := strconv.ParseInt(string(row.Values[i]), 10, 64) // the query returns integers
				return n
			}
			if kind := string(row.Values[3]); number(0) == 0 {
				level, s.partial = kind, number(1) != 0
			} else {
				read[uint32(number(0))] = counters{number(1), number(2), kind == "S"}
			}
		case m.kind() == '3':
			closed++
		}
		s.busy = m.kind() != last || closed < 2
	}
	s.counted = read
	if resets {
		s.counted, s.resetAt = nil, began
	}
	return read, level, nil
}

// tableOf names the table that a relation is, or is an index or a partition of, as a dump does.
// The name is empty for one that is not committed yet.
func (p *Proxy) tableOf(ctx context.Context, oid uint32) (name string, err error) {
	p.controlMu.Lock()
	defer p.controlMu.Unlock()
	if name, known := p.tables[oid]; known {
		return name, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	err = p.control.QueryRow(ctx, `
		SELECT coalesce(min(CASE nspname WHEN 'public' THEN '' ELSE nspname || '.' END || relname), '')
		FROM (SELECT coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = $1), $1)) t (id)
		JOIN pg_class c ON c.oid = coalesce(pg_partition_root(id), id) JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind <> 't'`, oid).Scan(&name)
	if err != nil {
		return "", fmt.Errorf("asking PostgreSQL for a table's name: %w", err)
	}
	p.tables[oid] = name
	return name, nil
}
