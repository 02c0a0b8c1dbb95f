package snapshot

import (
	"bytes"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/internal/faultwindow/backend"
)

// A State is the database's contents at a later moment than the snapshot's. It shares the tables
// that have not changed with the state before it.
type State struct {
	tables    []*contents
	sequences string
	grew      int
}

// contents are a table's rows, as COPY writes them.
type contents struct {
	fingerprint string
	rows        []byte
}

// Size is how many bytes the state does not share.
func (s *State) Size() int { return s.grew }

// Save reads the present state.
func (s *Snapshot) Save(ctx context.Context) (backend.State, error) {
	if s.hopeless {
		return nil, inexact(outOfReach)
	}
	state := &State{}
	err := pgx.BeginTxFunc(ctx, s.conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(pgx.Tx) error {
		fingerprints, err := s.fingerprints(ctx)
		if err != nil {
			return err
		}
		for i, t := range s.tables {
			if t.saved == nil || t.saved.fingerprint != fingerprints[i] {
				var rows bytes.Buffer
				if _, err := s.conn.PgConn().CopyTo(ctx, &rows, fmt.Sprintf("COPY (SELECT %s FROM ONLY %s) TO STDOUT", t.Stored, t.Name)); err != nil {
					return err
				}
				t.saved, state.grew = &contents{fingerprints[i], rows.Bytes()}, state.grew+rows.Len()
				if t.loaded == nil && fingerprints[i] == t.fingerprint {
					t.loaded = t.saved
				}
			}
			state.tables = append(state.tables, t.saved)
		}
		state.sequences, err = s.readSequences(ctx)
		return err
	})
	return state, err
}

// Adopt makes a saved state the one that Restore returns to.
func (s *Snapshot) Adopt(ctx context.Context, saved backend.State) error {
	state := saved.(*State) //nolint:forcetypeassert // Save made it.
	for i, t := range s.tables {
		if t.loaded == state.tables[i] {
			continue
		}
		t.loaded, t.fingerprint = nil, ""
		if _, err := s.conn.Exec(ctx, "TRUNCATE "+t.copy); err != nil {
			return err
		}
		if _, err := s.conn.PgConn().CopyFrom(ctx, bytes.NewReader(state.tables[i].rows), "COPY "+t.copy+" FROM STDIN"); err != nil {
			return err
		}
		t.loaded = state.tables[i]
	}
	s.sequences = state.sequences
	return nil
}
