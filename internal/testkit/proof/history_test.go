package proof_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

var cutoff = start.Add(10 * time.Second)

// history stores a row so many seconds after start for each number, with the ids
// 2, 3 and so on, and rolls them up so that they may expire.
func history(seconds ...int64) work {
	return func(ctx context.Context, s *store.Store) error {
		var rows []monitor.Result
		for _, n := range seconds {
			rows = append(rows, check(n, monitor.Up))
		}
		return errors.Join(s.AddHistory(ctx, rows), s.RollUp(ctx))
	}
}

// expire is a retention run, in batches of two.
func expire(ctx context.Context, s *store.Store) error {
	for sweep := (store.Sweep{Before: cutoff}); ; {
		if n, err := s.DeleteExpired(ctx, &sweep, 2); err != nil || n < 2 {
			return err
		}
	}
}

func left(ids ...int) faultwindow.Check {
	return faultwindow.Equal("SELECT id FROM health_check_history WHERE service = 'api' ORDER BY id", ids)
}

func TestTwoRetentionRunsShareTheExpiredRowsAndNeverWait(t *testing.T) {
	nobodyWaited := func(_ context.Context, o *faultwindow.Observer) error {
		if i := slices.IndexFunc(o.History, func(s faultwindow.Step) bool { return len(s.WaitedFor) > 0 }); i >= 0 {
			return fmt.Errorf("%s waited for %s", o.History[i].Actor, o.History[i].WaitedFor[0])
		}
		return nil
	}
	explore(t, faultwindow.Experiment{
		SetupFunc: given(service("api"), history(1, 9, 9, 10, 11)),
		Actors:    faultwindow.Actors{"a": instance(expire), "b": instance(expire)},
		Check:     faultwindow.All(nobodyWaited, left(5, 6)),
	})
}

func TestRetentionSparesALateRowUntilItIsRolledUp(t *testing.T) {
	explore(t, faultwindow.Experiment{
		SetupFunc:   given(service("api"), history(10)),
		Actors:      faultwindow.Actors{"retention": instance(expire), "writer": instance(record(check(1, monitor.Up)))},
		Unscheduled: slices.Concat(reads, []string{"health_status"}),
		Check:       left(2, 3),
	})
}

func TestAWalkReturnsEachRowOnceWhileRowsComeAndGo(t *testing.T) {
	walker := func(ctx context.Context, env faultwindow.Env) error {
		return instance(func(ctx context.Context, s *store.Store) error {
			for q := (store.HistoryQuery{Service: "api", Size: 2, From: start}); ; {
				page, next, err := s.History(ctx, q)
				for _, row := range page {
					fmt.Fprint(env.Output, row.ID, " ")
				}
				q.After = next
				if next == nil {
					return err
				}
			}
		})(ctx, env)
	}
	explore(t, faultwindow.Experiment{
		SetupFunc: given(service("api"), history(1, 10, 10, 10, 11)),
		Actors: faultwindow.Actors{
			"walker": walker,
			"others": instance(expire, record(check(10, monitor.Up))), // Row 2 goes, and row 7 ties with three more.
		},
		Unscheduled: slices.Concat(usual, []string{"UPDATE health_status"}),
		Check: func(_ context.Context, o *faultwindow.Observer) error {
			got := strings.TrimSpace(o.Results["walker"].Output)
			if !slices.Contains([]string{"6 5 4 3 2", "6 5 4 3", "6 7 5 4 3"}, got) {
				return fmt.Errorf("the walk returned the ids %s, want 6 5 4 3, perhaps with 7 or 2 in its place", got)
			}
			return nil
		},
	})
}
