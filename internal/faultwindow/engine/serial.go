package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// maxSerialOrders is how many orders the default check tries before it gives up: all, for six actors.
const maxSerialOrders = 720

// serialOrders remembers how the actors end when they run one after another. An order is run only
// when no earlier one explains a schedule.
type serialOrders struct {
	endings  map[actorSet][]ending // by the actors left out
	volatile map[string]bool       // "table.column", for those that differ between two runs of one order
	ignoreOK bool
}

func (s *serialOrders) notes() []string {
	if len(s.volatile) == 0 {
		return nil
	}
	return []string{"left out of the comparison, as they differ between two runs of the same order: " + strings.Join(slices.Sorted(maps.Keys(s.volatile)), ", ")}
}

// compareWithSerial is the default check. An actor that a fault struck has no result to compare,
// and if it reported failure it may also have had no effect.
func (l *lane) compareWithSerial(ctx context.Context, s history.Schedule) error {
	if l.serial.endings == nil {
		l.serial.endings, l.serial.volatile = map[actorSet][]ending{}, map[string]bool{}
	}
	got, err := l.ending(ctx, s)
	if err == nil && !l.serial.ignoreOK {
		l.serial.ignoreOK, err = true, got.checkIgnored(l.exp.Ignore)
	}
	if err != nil {
		return err
	}
	var faulted, failed actorSet
	for i, a := range s.Actors[:len(l.exp.Actors)] {
		if a.Faulted {
			faulted |= 1 << i
		}
		if a.Faulted && (a.Err != nil || a.HTTPStatus >= 400) {
			failed |= 1 << i
		}
	}
	var closest []string
	var closestOrder, advice string
	skip := func(table, column string) bool {
		return l.serial.volatile[table+"."+column] || ignored(l.exp.Ignore, table, column) >= 0
	}
	for omit := actorSet(0); ; {
		for n := 0; ; n++ {
			want, ok, err := l.serialEnding(ctx, omit, n)
			if err != nil {
				return err
			}
			if !ok {
				break
			}
			differences := got.differences(want, faulted, skip)
			if len(differences) == 0 {
				return nil
			}
			if ids := got.onlyIDsDiffer(want, faulted, skip); ids != nil {
				advice = "\nonly numbers from sequences differ; if their order does not matter, ignore " + strings.Join(ids, ", ")
			}
			if closest == nil || len(differences) < len(closest) {
				closest, closestOrder = differences, want.order
			}
		}
		omit = (omit - failed) & failed
		if omit == 0 { // the next subset
			return violation{fmt.Errorf("no order of the actors, one after another, ends like this; against the closest (%s):\n  %s%s",
				closestOrder, strings.Join(closest, "\n  "), advice)}
		}
	}
}

// serialEnding returns the ending of the nth order, or false if there are no more.
func (l *lane) serialEnding(ctx context.Context, omit actorSet, n int) (ending, bool, error) {
	if known := l.serial.endings[omit]; n < len(known) {
		return known[n], true, nil
	}
	var order []int
	for i := range l.exp.Actors {
		if !omit.has(i) {
			order = append(order, i)
		}
	}
	if !permute(order, n) {
		return ending{}, false, nil
	}
	if n >= maxSerialOrders {
		return ending{}, false, fmt.Errorf("none of the first %d serial orders ends like this schedule, and there are more; so many actors need a check of their own", n)
	}
	names := make([]string, len(order))
	for i, index := range order {
		names[i] = l.exp.Actors[index].Name
	}
	var twice [2]ending
	for i := range twice {
		r, err := l.attempt(ctx, omit, func(r *run) error { return r.inOrder(order) })
		if err == nil {
			twice[i], err = l.ending(ctx, r.schedule())
		}
		if err != nil {
			return ending{}, false, fmt.Errorf("running %s, to compare with: %w", strings.Join(names, ", then "), err)
		}
	}
	columns, ok := twice[0].unstableColumns(twice[1], func(table string) bool { return ignored(l.exp.Ignore, table, "*") >= 0 })
	if !ok {
		return ending{}, false, errors.New("two runs of the same serial order end with different numbers of rows or different statuses, so the experiment needs a check of its own")
	}
	for _, column := range columns {
		l.serial.volatile[column] = true
	}
	twice[0].order = strings.Join(names, ", then ")
	l.serial.endings[omit] = append(l.serial.endings[omit], twice[0])
	return twice[0], true, nil
}

// inOrder runs each actor for as long as it can go, preferring the earlier ones of order.
func (r *run) inOrder(order []int) error {
	return r.finish(func(options []choice) choice {
		usual := r.defaultChoice(options)
		if n := len(r.trail); n > 0 && r.trail[n-1].actor == usual.actor {
			return usual
		}
		for _, index := range order {
			if slices.Contains(options, choice{actor: index}) {
				return choice{actor: index}
			}
		}
		return usual
	})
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
