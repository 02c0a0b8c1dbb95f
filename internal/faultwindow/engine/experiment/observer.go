package experiment

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
)

// An Observer is what a check looks through.
type Observer struct {
	Env     Env // unscheduled
	History history.History
	Actors  []history.ActorResult
	Views   map[string]backend.View
	Limit   time.Duration // for each question

	mu      sync.Mutex
	failure error
}

// Ask puts a question to the view of a backend. Its error breaks the experiment if the check returns it.
func Ask[V backend.View](ctx context.Context, o *Observer, name string, question func(context.Context, V) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	view, ok := o.Views[name].(V)
	if !ok {
		return Break(fmt.Errorf("the experiment does not use %s", name))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, o.Limit, Timeout("statement", o.Limit, "the observer got no answer"))
	defer cancel()
	if err := question(ctx, view); err != nil {
		return Break(cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

// Fail breaks the experiment, whatever the check returns. It does nothing for nil.
func (o *Observer) Fail(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failure = cmp.Or(o.failure, err)
}

// Failure is the first error that Fail was given.
func (o *Observer) Failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.failure
}

// RowsText shows one value bare, and anything else as rows in brackets.
func RowsText(rows [][]string) string {
	const shown = 10
	switch {
	case len(rows) == 0:
		return "no rows"
	case len(rows) == 1 && len(rows[0]) == 1:
		return fmt.Sprintf("%.200s", rows[0][0])
	}
	var texts []string
	for _, row := range rows[:min(len(rows), shown)] {
		texts = append(texts, fmt.Sprintf("(%.200s)", strings.Join(row, ", ")))
	}
	if len(rows) > shown {
		texts = append(texts, fmt.Sprintf("and %d more", len(rows)-shown))
	}
	return strings.Join(texts, " ")
}
