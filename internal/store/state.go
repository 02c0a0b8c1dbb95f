package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

const selectStates = `SELECT service, status, since, checked_at, version, waiting, state FROM health_status `

// States returns the state of each named service, or of all if none is named.
// State.Current tells whether one still holds.
func (s *Store) States(ctx context.Context, names ...string) (map[string]*monitor.State, error) {
	if len(names) == 0 {
		return loadStates(ctx, s.read, selectStates)
	}
	return loadStates(ctx, s.read, selectStates+`WHERE service {in $1}`, names)
}

// lockStates locks those that the inputs need. It does so in the order of the names,
// as every writer does, so that two of them cannot deadlock.
func lockStates(ctx context.Context, tx conn, in alerting.Inputs) (map[string]*monitor.State, error) {
	names, where := in.Services(), `WHERE service {in $1}`
	if in.NeedTold() {
		where += ` OR state LIKE '%"told":%'`
	} else if len(names) == 0 {
		return nil, nil
	}
	return loadStates(ctx, tx, selectStates+where+` ORDER BY service {for update}`, names)
}

func loadStates(ctx context.Context, c conn, query string, args ...any) (map[string]*monitor.State, error) {
	states := map[string]*monitor.State{}
	return states, c.each(ctx, func(scan scanFunc) error {
		st := new(monitor.State)
		err := scan(&st.Service, (*string)(&st.Status), &st.Since, &st.CheckedAt, &st.Version, &st.Waiting, jsonText{st})
		states[st.Service] = st
		return err
	}, query, args...)
}

func saveStates(ctx context.Context, tx conn, states []*monitor.State) error {
	if len(states) == 0 {
		return nil
	}
	if !tx.postgres {
		return tx.execEach(ctx, `
			UPDATE health_status SET status = ?, since = ?, checked_at = ?, waiting = ?, state = ?, version = version + 1
			WHERE service = ?`, len(states), func(i int) []any {
			st := states[i]
			return []any{string(st.Status), orNull(st.Since), orNull(st.CheckedAt), st.Waiting, jsonText{st}, st.Service}
		})
	}
	n := len(states)
	names, status, rest := make([]string, n), make([]string, n), make([]string, n)
	since, checkedAt, waiting := make([]time.Time, n), make([]time.Time, n), make([]bool, n)
	for i, st := range states {
		text, err := json.Marshal(st)
		if err != nil {
			return err
		}
		names[i], status[i], rest[i] = st.Service, string(st.Status), string(text)
		since[i], checkedAt[i], waiting[i] = st.Since, st.CheckedAt, st.Waiting
	}
	// The list of names lets the planner use the index when a batch is small.
	_, err := tx.exec(ctx, `
		UPDATE health_status old
		SET status = new.status, since = nullif(new.since, $7), checked_at = nullif(new.checked_at, $7),
		    waiting = new.waiting, state = new.state, version = old.version + 1
		FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::timestamptz[], $5::boolean[], $6::text[])
		     AS new (service, status, since, checked_at, waiting, state)
		WHERE old.service = new.service AND old.service = ANY($1)`, names, status, since, checkedAt, waiting, rest, time.Time{})
	return err
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
