package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/internal/faultwindow/backend"
)

// A State is the database's contents at a later moment than the snapshot's. It shares the tables
// that have not changed with the state before it.
type State struct {
	tables    map[string]*contents
	sequences string
	grew      int
}

// contents are a table's rows, as COPY writes them.
type contents struct {
	fingerprint string
	columns     string
	rows        []byte
}

// Size is how many bytes the state does not share.
func (s *State) Size() int { return s.grew }

// Save reads the present state.
func (s *Snapshot) Save(ctx context.Context) (backend.State, error) {
	if s.hopeless {
		return nil, inexact(outOfReach)
	}
	state := &State{tables: map[string]*contents{}}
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
				t.saved, state.grew = &contents{fingerprints[i], t.Stored, rows.Bytes()}, state.grew+rows.Len()
				if t.loaded == nil && fingerprints[i] == t.fingerprint {
					t.loaded = t.saved
				}
			}
			state.tables[t.Name] = t.saved
		}
		state.sequences, err = s.readSequences(ctx)
		return err
	})
	return state, err
}

// empty is what a table had before it was made.
var empty = &contents{}

// Adopt makes a saved state the one that Restore returns to. It may be from an earlier snapshot.
func (s *Snapshot) Adopt(ctx context.Context, saved backend.State) error {
	state := saved.(*State) //nolint:forcetypeassert // Save made it.
	for _, t := range s.tables {
		want := cmp.Or(state.tables[t.Name], empty)
		if t.loaded == want {
			continue
		}
		if want != empty && want.columns != t.Stored {
			return inexact("the columns of " + t.Bare + " were changed")
		}
		t.loaded, t.fingerprint = nil, ""
		if _, err := s.conn.Exec(ctx, "TRUNCATE "+t.copy); err != nil {
			return err
		}
		if _, err := s.conn.PgConn().CopyFrom(ctx, bytes.NewReader(want.rows), "COPY "+t.copy+" FROM STDIN"); err != nil {
			return err
		}
		t.loaded = want
	}
	s.sequences = state.sequences
	return nil
}
