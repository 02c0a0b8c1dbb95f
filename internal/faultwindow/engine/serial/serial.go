// Package serial is the default check: a schedule must end as the actors do in some order in which
// they run one after another.
package serial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// maxOrders is how many orders are tried before giving up: all, for six actors.
const maxOrders = 720

// SQLSTATEs with which the server ends a race.
const (
	serializationFailure = "40001"
	deadlock             = "40P01"
	uniqueViolation      = "23505"
)

// lastRefusal is the SQLSTATE of an actor's latest error, but for those of an aborted transaction.
func lastRefusal(steps history.History) string {
	for _, step := range slices.Backward(steps) {
		if step.SQLState != "" && step.SQLState != "25P02" {
			return step.SQLState
		}
	}
	return ""
}

// LostRace reports whether an actor's steps end in a refusal that another actor can cause.
func LostRace(steps history.History) bool {
	return slices.Contains([]string{serializationFailure, deadlock, uniqueViolation}, lastRefusal(steps))
}

// A Comparison remembers how serial orders end. An order is run only when no earlier one explains a schedule.
type Comparison struct {
	Actors   []experiment.Actor
	Ignore   []string
	RowsOnly bool
	// Background has the tables that unscheduled work writes, which are not compared.
	Background []string
	// SkipsTime is set if a schedule may have moved the stored times.
	SkipsTime bool
	// Start returns the tables that every schedule starts from.
	Start func(ctx context.Context) ([]backend.Table, error)
	// Run runs these actors in this order, and no others.
	Run func(ctx context.Context, order []int) (Ending, error)

	// Tested is set once something has been compared that a schedule wrote.
	Tested bool

	start   *Ending
	endings map[string][]Ending // by the actors that ran
	masks   masks
}

// Notes says what the comparison leaves out.
func (c *Comparison) Notes() (notes []string) {
	if names := c.masks.names(); len(names) > 0 {
		notes = append(notes, "values left out of the comparison, as they differ between two runs of the same order: "+strings.Join(names, ", "))
	}
	if c.SkipsTime {
		notes = append(notes, "times near the present are left out of the comparison, as a skip moves them")
	}
	if len(c.Background) > 0 {
		notes = append(notes, "left out of the comparison, as background work writes them: "+strings.Join(c.Background, ", "))
	}
	return notes
}

// Judge returns an experiment.ViolationError if no serial order ends as a schedule did.
func (c *Comparison) Judge(ctx context.Context, got Ending, s history.Schedule, wrote bool) error {
	if c.start == nil {
		if err := got.checkIgnored(c.Ignore); err != nil {
			return err
		}
		tables, err := c.Start(ctx)
		if err != nil {
			return err
		}
		c.start, c.endings, c.masks.clocks = new(NewEnding(tables, &experiment.Experiment{}, nil)), map[string][]Ending{}, c.SkipsTime
	}
	closest, err := c.match(ctx, got, s, wrote)
	if closest == nil {
		return err
	}
	// A clock of whole seconds may have shown the same in both runs of that order, and not in this schedule.
	if err := gate.Pause(ctx, time.Until(closest.at.Add(time.Second))); err != nil {
		return err
	}
	later, runErr := c.Run(ctx, closest.indexes)
	if masked := len(c.masks.stable); runErr == nil && c.masks.learn(*closest, later, c.ignores) && len(c.masks.stable) > masked {
		_, err = c.match(ctx, got, s, wrote)
	}
	return err
}

// match looks for a serial order that ends as a schedule did. With a violation it returns the closest.
func (c *Comparison) match(ctx context.Context, got Ending, s history.Schedule, wrote bool) (*Ending, error) {
	faulted, excused := c.excuses(s)
	var closest []string
	var nearest Ending
	for subset := range 1 << len(excused) {
		var ran, unjudged []int
		for i := range c.Actors {
			if at := slices.Index(excused, i); at >= 0 && subset&(1<<at) != 0 {
				unjudged = append(unjudged, i)
			} else {
				ran = append(ran, i)
			}
		}
		for n := 0; ; n++ {
			want, ok, err := c.nth(ctx, ran, n)
			if err != nil {
				return nil, err
			}
			if !ok {
				break
			}
			differences := c.differences(got, want, append(unjudged, faulted...))
			if len(differences) == 0 {
				c.Tested = c.Tested || c.isWritten(got, wrote)
				return nil, nil
			}
			if closest == nil || len(differences) < len(closest) {
				closest, nearest = differences, want
			}
		}
	}
	return &nearest, experiment.ViolationError{Reason: fmt.Errorf("no order of the actors, one after another, ends like this; against the closest (%s):\n  %s",
		nearest.order, strings.Join(closest, "\n  "))}
}

// excuses lists the actors that a fault struck, whose results are not compared, and those that may
// count as not having run: they reported failure, and a fault struck them, a retry would mend it, or
// they are declared to fail. A unique violation or a deadlock that one did not handle is no excuse.
func (c *Comparison) excuses(s history.Schedule) (faulted, excused []int) {
	for i, spec := range c.Actors {
		a := s.Actors[i]
		if a.Faulted {
			faulted = append(faulted, i)
		}
		refusal := lastRefusal(s.History.By(spec.Name))
		handled := a.Err == nil && a.HTTPStatus < http.StatusInternalServerError
		unhandled := !handled && (refusal == deadlock || refusal == uniqueViolation)
		mendable := refusal == serializationFailure || spec.MayFail && !unhandled
		if c.RowsOnly {
			mendable = handled
		}
		if failed := a.Err != nil || a.HTTPStatus >= http.StatusBadRequest; failed && (a.Faulted || mendable) {
			excused = append(excused, i)
		}
	}
	return faulted, excused
}

// isWritten reports whether an ending differs from the start in what is compared, or has been
// written and put back.
func (c *Comparison) isWritten(got Ending, wrote bool) bool {
	got.actors = nil
	if len(c.differences(got, *c.start, nil)) > 0 {
		return true
	}
	untouched := func(table, _ string) bool { return slices.Contains(c.Background, table) }
	return wrote && len(describe(got.view(untouched, nil), c.start.view(untouched, nil))) == 0
}

// nth returns the ending of the nth order of some actors, or false if there are no more.
func (c *Comparison) nth(ctx context.Context, actors []int, n int) (Ending, bool, error) {
	key := fmt.Sprint(actors)
	if known := c.endings[key]; n < len(known) {
		return known[n], true, nil
	}
	order := slices.Clone(actors)
	if !permute(order, n) {
		return Ending{}, false, nil
	}
	if n >= maxOrders {
		return Ending{}, false, fmt.Errorf("none of the first %d serial orders ends like this schedule, and there are more; so many actors need a check of their own", n)
	}
	names := make([]string, len(order))
	for i, index := range order {
		names[i] = c.Actors[index].Name
	}
	var twice [2]Ending
	for i := range twice {
		var err error
		if twice[i], err = c.Run(ctx, order); err != nil {
			return Ending{}, false, fmt.Errorf("running %s, to compare with: %w", strings.Join(names, ", then "), err)
		}
	}
	if !c.masks.learn(twice[0], twice[1], c.ignores) {
		return Ending{}, false, errors.New("two runs of the same serial order end with different numbers of rows or different statuses, so the experiment needs a check of its own")
	}
	twice[0].order, twice[0].indexes = cmp.Or(strings.Join(names, ", then "), "nobody"), order
	c.endings[key] = append(c.endings[key], twice[0])
	return twice[0], true, nil
}

// ignores reports whether a column is left out. The column "*" stands for a whole table.
func (c *Comparison) ignores(table, column string) bool {
	return slices.Contains(c.Background, table) || ignored(c.Ignore, table, column)
}

// differences describes each table in which an ending is not as wanted.
func (c *Comparison) differences(got, want Ending, unjudged []int) []string {
	skip := func(table, column string) bool {
		i, isResult := got.actors[table]
		return c.ignores(table, column) || c.masks.whole[table+"."+column] || isResult && slices.Contains(unjudged, i) ||
			strings.HasPrefix(table, actorPrefix) && !isResult
	}
	compare := func(cell func(Ending) cellFunc) []string {
		return describe(got.view(skip, cell(got)), want.view(skip, cell(want)))
	}
	renamed := compare(func(e Ending) cellFunc { return c.renamed(e, skip, refinements) })
	if len(renamed) == 0 {
		return describe(c.masks.shared(got, skip), c.masks.shared(want, skip))
	}
	// A difference that is not one of ids says more without them.
	if without := compare(func(e Ending) cellFunc { return c.renamed(e, skip, 0) }); len(without) > 0 {
		return without
	}
	return compare(func(Ending) cellFunc { return nil })
}

// permute makes order its nth permutation, or reports that it has fewer. The first few already
// have each element in front once.
func permute(order []int, n int) bool {
	for i := range order {
		left := len(order) - i
		order[i], order[i+n%left] = order[i+n%left], order[i]
		n /= left
	}
	return n == 0
}
