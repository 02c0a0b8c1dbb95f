package hunt

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine"
	"github.com/tocsin/tocsin/internal/faultwindow/expfile"
	"github.com/tocsin/tocsin/internal/faultwindow/report"
)

// confirmLimit bounds the search of a saved file.
const confirmLimit = 2 * time.Minute

// A suspect is a violation in the running app, which has yet to show in a fresh one.
type suspect struct {
	pair
	lineUp
	statements []string // those that conflict
	kind       Kind
	others     []*suspect
}

// suspect files a violation, under an earlier one if it is the same race.
func (h *hunter) suspect(p pair, l lineUp, result history.Result) {
	s := &suspect{pair: p, lineUp: l, kind: kindOf(result)}
	steps := slices.DeleteFunc(slices.Clone(result.History), func(step history.Step) bool { return step.Folded || step.Kind == history.Prepare })
	// The request that was overtaken is the one that ends last.
	var all, stale []string
	overtaken, before := "", false
	for _, step := range slices.Backward(steps) {
		text := literal.ReplaceAllString(step.Text(), "?")
		overtaken, all = cmp.Or(overtaken, step.Actor), append(all, text)
		if before = before || step.Actor != overtaken; before && step.Actor == overtaken {
			stale = append(stale, text)
		}
	}
	slices.Sort(all)
	s.statements = slices.Compact(all)
	victim := l.entrants[max(0, slices.Index(actorNames, overtaken))].exchange
	for _, earlier := range h.suspects {
		// A request that races with itself also loses to a safe one, which is not to blame.
		isNew := func(text string) bool { return !slices.Contains(earlier.statements, text) }
		sameGap := earlier.first == earlier.second && slices.Contains(earlier.first.requests, victim) && !slices.ContainsFunc(stale, isNew) && s.kind == earlier.kind
		if (earlier.second == nil) == (p.second == nil) && (slices.Equal(earlier.statements, s.statements) || p.second != nil && sameGap) {
			earlier.others = append(earlier.others, s)
			return
		}
	}
	h.suspects = append(h.suspects, s)
}

func kindOf(r history.Result) Kind {
	failed := slices.ContainsFunc(r.Actors, func(a history.ActorResult) bool {
		return a.Error != "" || a.HTTPStatus >= http.StatusInternalServerError
	})
	switch {
	case slices.ContainsFunc(r.History, func(s history.Step) bool { return s.Fault != "" }):
		return Crash
	case !failed:
		return WrongData
	case slices.ContainsFunc(r.History, func(s history.Step) bool { return s.SQLState == "40P01" }):
		return Deadlock
	}
	return ServerError
}

func (s *suspect) requests() (titles []string) {
	for _, e := range s.entrants {
		titles = append(titles, title(e.request()))
	}
	return titles
}

// confirm saves each suspect, and keeps those whose file shows the violation.
func (h *hunter) confirm(ctx context.Context) error {
	slices.SortStableFunc(h.suspects, func(a, b *suspect) int { return slices.Index(kinds, a.kind) - slices.Index(kinds, b.kind) })
	for i, s := range h.suspects {
		h.Progress(Progress{Doing: fmt.Sprintf("replaying finding %d of %d in a fresh app", i+1, len(h.suspects)), Findings: len(h.suspects)})
		// Most requests before it cannot matter, by their footprints. State outside the database can make them.
		run, variables, err := h.replay(ctx, s, false)
		if err == nil && run.Outcome != history.Violated {
			run, variables, err = h.replay(ctx, s, true)
		}
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		if run.Outcome != history.Violated {
			h.result.Pairs--
			h.result.Untried = append(h.result.Untried, Untried{s.routes(), "a violation did not show again in a fresh app: " + run.Headline()})
			continue
		}
		f := Finding{Requests: s.requests(), Kind: kindOf(run.Result), Run: run, Variables: variables}
		for _, other := range s.others {
			if requests := other.requests(); !slices.Equal(other.routes(), s.routes()) {
				f.Also = append(f.Also, strings.Join(requests, " × "))
			}
		}
		h.result.Findings = append(h.result.Findings, f)
	}
	return nil
}

// replay leaves the file only if it is violated. It also returns the variables that the file needs.
func (h *hunter) replay(ctx context.Context, s *suspect, whole bool) (run report.Run, variables []string, err error) {
	script := h.scriptFor(s.lineUp, whole)
	if run.File, err = h.save(s, script); err != nil {
		return run, nil, err
	}
	began := time.Now()
	if file, err := expfile.LoadWith(run.File, script.secrets); err != nil {
		run.Schedule, run.Verdict = engine.BrokenBy(err), history.Broken
	} else {
		file.Experiment.MaxTime, file.Experiment.Timeouts.Patience = confirmLimit, h.stage.Experiment().Timeouts.Patience
		run.Result = engine.Explore(ctx, file.Experiment)
		file.Hide(&run.Result)
	}
	run.Command, run.Duration = "explore", time.Since(began)
	if run.Outcome != history.Violated {
		err = os.Remove(run.File)
	}
	return run, script.variables(), err
}
