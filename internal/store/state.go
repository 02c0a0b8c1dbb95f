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

const selectStates = `SELECT service, status, since, checked_at, version, waiting, review_at, duration, state FROM health_status `

// States returns the state of each named service. State.Current tells whether one still holds.
func (s *Store) States(ctx context.Context, names ...string) (map[string]*monitor.State, error) {
	return loadStates(ctx, s.read, selectStates+`WHERE service {in $1}`, names)
}

// Which says which services' briefs to read.
type Which string

// All services, or those that are not simply up: with another status, an open incident,
// or a last check that may be too old.
const (
	All         Which = `true`
	NotSimplyUp Which = `status <> 'UP' OR in_outage OR valid_until IS NULL OR valid_until < {now}`
)

// Briefs calls visit with states that have only Status, Since, CheckedAt and Duration,
// and an empty Outage if there is one. They cost a fraction of whole ones. visit must
// not keep the state.
func (s *Store) Briefs(ctx context.Context, which Which, visit func(*monitor.State)) error {
	var st monitor.State
	var outage monitor.Episode
	return s.read.each(ctx, func(scan scanFunc) error {
		var inOutage bool
		err := scan(&st.Service, (*string)(&st.Status), &st.Since, &st.CheckedAt, (*int64)(&st.Duration), &inOutage)
		st.Outage = nil
		if inOutage {
			st.Outage = &outage
		}
		visit(&st)
		return err
	}, `SELECT service, status, since, checked_at, duration, in_outage FROM health_status WHERE `+string(which))
}

// AnyRecentCheck reports whether some service has a check that still speaks for it.
func (s *Store) AnyRecentCheck(ctx context.Context, among func(service string) bool) (found bool, _ error) {
	err := s.read.each(ctx, func(scan scanFunc) error {
		name, err := scalar[string](scan)
		found = err == nil && among(name)
		if found {
			return errLastRow
		}
		return err
	}, `SELECT service FROM health_status WHERE valid_until >= {now}`)
	return found, err
}

// hasTold chooses the states that owe some channel an end.
const hasTold = `state LIKE '%"told":%' OR state LIKE '%"owed":%'`

// Announced returns the states that have told some channel of something which has not ended.
func (s *Store) Announced(ctx context.Context) (map[string]*monitor.State, error) {
	return loadStates(ctx, s.read, selectStates+`WHERE `+hasTold)
}

// lockStates locks those that the inputs need. It does so in the order of the names,
// as every writer does, so that two of them cannot deadlock.
func lockStates(ctx context.Context, tx conn, in alerting.Inputs) (map[string]*monitor.State, error) {
	names, where := in.Services(), `WHERE service {in $1}`
	if in.NeedTold() {
		where += ` OR in_outage OR ` + hasTold
	} else if len(names) == 0 {
		return nil, nil
	}
	return loadStates(ctx, tx, selectStates+where+` ORDER BY service {for update}`, names)
}

func loadStates(ctx context.Context, c conn, query string, args ...any) (map[string]*monitor.State, error) {
	states := map[string]*monitor.State{}
	return states, c.each(ctx, func(scan scanFunc) error {
		st := new(monitor.State)
		err := scan(&st.Service, (*string)(&st.Status), &st.Since, &st.CheckedAt, &st.Version, &st.Waiting, &st.ReviewAt, (*int64)(&st.Duration), jsonText{st})
		states[st.Service] = st
		return err
	}, query, args...)
}

func saveStates(ctx context.Context, tx conn, catalog *monitor.Catalog, states []*monitor.State) error {
	if len(states) == 0 {
		return nil
	}
	validUntil := func(st *monitor.State) time.Time { return st.CheckedAt.Add(catalog.Services[st.Service].Validity()) }
	if !tx.postgres {
		return tx.execEach(ctx, `
			UPDATE health_status SET status = ?, since = ?, checked_at = ?, valid_until = ?, duration = ?, waiting = ?, review_at = ?, in_outage = ?,
				state = ?, version = version + 1
			WHERE service = ?`, len(states), func(i int) []any {
			st := states[i]
			return []any{string(st.Status), orNull(st.Since), orNull(st.CheckedAt), validUntil(st), int64(st.Duration), st.Waiting, orNull(st.ReviewAt), st.Outage != nil, jsonText{st}, st.Service}
		})
	}
	n := len(states)
	names, status, rest, duration := make([]string, n), make([]string, n), make([]string, n), make([]int64, n)
	since, checkedAt, until, reviewAt := make([]time.Time, n), make([]time.Time, n), make([]time.Time, n), make([]time.Time, n)
	waiting, inOutage := make([]bool, n), make([]bool, n)
	for i, st := range states {
		text, err := json.Marshal(st)
		if err != nil {
			return err
		}
		names[i], status[i], rest[i], duration[i] = st.Service, string(st.Status), string(text), int64(st.Duration)
		since[i], checkedAt[i], until[i], waiting[i], inOutage[i] = st.Since, st.CheckedAt, validUntil(st), st.Waiting, st.Outage != nil
		reviewAt[i] = st.ReviewAt
	}
	// The list of names lets the planner use the index when a batch is small.
	_, err := tx.exec(ctx, `
		UPDATE health_status old
		SET status = new.status, since = nullif(new.since, $10), checked_at = nullif(new.checked_at, $10), valid_until = new.valid_until,
		    duration = new.duration, waiting = new.waiting, review_at = nullif(new.review_at, $10), in_outage = new.in_outage,
		    state = new.state, version = old.version + 1
		FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::timestamptz[], $5::timestamptz[], $6::bigint[], $7::boolean[], $8::boolean[], $9::text[], $11::timestamptz[])
		     AS new (service, status, since, checked_at, valid_until, duration, waiting, in_outage, state, review_at)
		WHERE old.service = new.service AND old.service = ANY($1)`,
		names, status, since, checkedAt, until, duration, waiting, inOutage, rest, time.Time{}, reviewAt)
	return err
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
