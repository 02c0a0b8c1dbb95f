package proof_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// start is in an hour that has ended, so no schedule takes other steps because
// the hour turned, and recent enough for the inbox.
var start = time.Now().Add(-2 * time.Hour).Truncate(time.Hour)

// The scheduler holds transactions open for as long as the other actors take.
func init() { store.IdleLimit = time.Hour }

var quiet = slog.New(slog.DiscardHandler)

var (
	// constants read what no writer changes.
	constants = []string{"pg_inherits", "SELECT statement_timestamp()", "FROM settings", "FROM silences"}
	// bookkeeping is done under the lock on a service's status, and nobody sees it before the commit.
	bookkeeping = []string{"INTO health_check_history", "INTO rollups_pending"}
	// closing is the bookkeeping of a recovery.
	closing = []string{"UPDATE incidents", "service.reminder"}
	// reads is for an experiment on that lock. If the lock went missing, unscheduled
	// bookkeeping would stall the run before it could show the harm.
	reads = slices.Concat(constants, []string{"SELECT definition"})
	usual = slices.Concat(reads, bookkeeping)
	// remote is constant too, and is read for a service with locations.
	remote = []string{"FROM locations"}
)

var aroundCommits = []faultwindow.Fault{faultwindow.BeforeCommit, faultwindow.AfterCommit}

// explore runs every schedule. A search that stops short of that fails, as does a pattern that is out of date.
func explore(t *testing.T, e faultwindow.Experiment) {
	t.Helper()
	t.Parallel()
	if result := faultwindow.Explore(t, e); !result.Complete || strings.Contains(result.String(), "matched nothing") {
		t.Fatal(result)
	}
}

type work func(context.Context, *store.Store) error

// instance does its work on a store of its own, as one process would.
func instance(works ...work) faultwindow.Actor {
	return func(ctx context.Context, env faultwindow.Env) error {
		s, err := store.Connect(env.PostgresURL)
		if err != nil {
			return err
		}
		for i := 0; i < len(works) && err == nil; i++ {
			err = works[i](ctx, s)
		}
		return errors.Join(err, s.Close())
	}
}

// given migrates the database and does the works that every schedule starts from.
func given(works ...work) faultwindow.Actor {
	return func(ctx context.Context, env faultwindow.Env) error {
		s, err := store.Open(ctx, env.PostgresURL)
		if err != nil {
			return err
		}
		// The row makes the month's partition, which an actor would have to do with DDL.
		err = s.AddHistory(ctx, []monitor.Result{{Service: "other", Status: monitor.Up, CheckedAt: start}})
		if err := errors.Join(err, s.Close()); err != nil {
			return err
		}
		return instance(works...)(ctx, env)
	}
}

// service is checked daily, and alerts the channel ops at its first failure.
func service(name string, locations ...string) work {
	return func(ctx context.Context, s *store.Store) error {
		return s.CreateService(ctx, monitor.Actor{}, &monitor.Service{
			Name: name, URL: "http://127.0.0.1:1", Interval: monitor.Duration(monitor.Day), Locations: locations,
			Alert: monitor.Alert{Channels: []string{"ops"}, AfterFailures: 1, AfterSuccesses: 1},
			Meta:  monitor.Meta{Source: monitor.FromAPI},
		})
	}
}

// check is a prober's nth result for the service api.
func check(n int64, status monitor.Status) monitor.Result {
	at := start.Add(time.Duration(n) * time.Second)
	return monitor.Result{Service: "api", Status: status, CheckedAt: at, Slot: at, Order: monitor.Order{Epoch: 1, N: n}}
}

func from(location string, r monitor.Result) monitor.Result {
	r.Location = location
	return r
}

func record(results ...monitor.Result) work { return commit(store.Batch{Results: results}) }

func commit(batch store.Batch) work {
	return func(ctx context.Context, s *store.Store) error {
		_, err := s.Record(ctx, batch)
		return err
	}
}

func rows(statuses ...monitor.Status) faultwindow.Check {
	return faultwindow.Equal("SELECT status FROM health_check_history WHERE service = 'api' ORDER BY checked_at, id", statuses)
}

func incidents(open, closed int) faultwindow.Check {
	return faultwindow.Equal("SELECT count(*) - count(ended_at) AS open, count(ended_at) AS closed FROM incidents", []int{open, closed})
}

const down, up = monitor.ServiceDown, monitor.ServiceUp

func queued(events ...monitor.EventType) faultwindow.Check {
	return faultwindow.Equal("SELECT event::json ->> 'type' FROM outbox ORDER BY id", events)
}

// succeeded makes a violation of the failure of an actor that may fail.
func succeeded(_ context.Context, o *faultwindow.Observer) (err error) {
	for name, result := range o.Results {
		if result.Err != nil {
			err = errors.Join(err, fmt.Errorf("%s failed: %w", name, result.Err))
		}
	}
	return err
}

// either checks yes if the query counts anything, and otherwise no.
func either(query string, yes, no faultwindow.Check) faultwindow.Check {
	return func(ctx context.Context, o *faultwindow.Observer) error {
		if o.Int(query) > 0 {
			return yes(ctx, o)
		}
		return no(ctx, o)
	}
}

// afterwards does works once the actors have ended, in front of a check.
func afterwards(works ...work) faultwindow.Check {
	return func(ctx context.Context, o *faultwindow.Observer) error { return instance(works...)(ctx, o.Env) }
}
