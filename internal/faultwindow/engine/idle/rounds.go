package idle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// maxFresh is how often a statement may come with new arguments and find nothing new, before they
// are taken for random ones. An idle run shows whether they come round again instead.
const maxFresh = 8

// A Round is what a worker has asked since anything last changed.
type Round struct {
	answers map[string]string // by question
	polls   map[string]*poll  // by label
	repeats int               // of the latest steps, how many in a row asked nothing new
}

type poll struct {
	answer   string
	futile   int  // runs in a row that found nothing, or the same again
	repeated bool // the latest run asked nothing new
}

// Question is a step with its arguments.
func Question(op *gate.Op) string {
	if op.Queued {
		return op.Label
	}
	return MaskClocks(op.Settings + "\x00" + op.Step.SQL + op.Step.Call.Target + op.Step.Call.Body + "\x00" + strings.Join(op.Step.Args, "\x00"))
}

func answerTo(op *gate.Op) string {
	step := op.Result.Step
	return MaskClocks(fmt.Sprint(step.Tag, step.Rows, step.Empty, step.Call.Status, step.Call.Reply))
}

// Repeats reports whether a step asks nothing new.
func (r *Round) Repeats(g *Guesses, op *gate.Op) bool {
	p := r.polls[op.Label]
	if p == nil {
		return false
	}
	_, asked := r.answers[Question(op)]
	// The arguments of a statement that is being prepared are not known yet.
	return asked || op.Step.Kind == history.Prepare && p.repeated || p.futile >= maxFresh && !g.goesRound(op.Label)
}

// IsOver reports whether a worker's step would only begin the round again.
func (r *Round) IsOver(g *Guesses, worker string, op *gate.Op) bool {
	return op.Polls && r.Repeats(g, op) && r.repeats >= g.repeatsOf(worker)
}

// Add takes note of a finished step, and reports whether an old question got a new answer.
func (r *Round) Add(g *Guesses, op *gate.Op) (news bool) {
	if !op.Polls || op.Step.Kind == history.Prepare {
		return false
	}
	if r.polls == nil {
		r.answers, r.polls = map[string]string{}, map[string]*poll{}
	}
	repeated, question, answer := r.Repeats(g, op), Question(op), answerTo(op)
	p := cmp.Or(r.polls[op.Label], &poll{})
	before, asked := r.answers[question]
	news = asked && before != answer || !asked && repeated && p.answer != answer
	if p.futile++; !asked && op.Result.Step.Affected > 0 && p.answer != answer {
		p.futile = 0
	}
	if r.repeats++; !repeated {
		r.repeats = 0
	}
	p.answer, p.repeated, r.polls[op.Label], r.answers[question] = answer, repeated, p, answer
	return news
}

// Streak is how many steps in a row have asked nothing new.
func (r *Round) Streak() int { return r.repeats }

// Labels lists the statements of the round.
func (r *Round) Labels() []string { return slices.Sorted(maps.Keys(r.polls)) }

func (g *Guesses) repeatsOf(worker string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.repeats[worker]
}

// RoundRepeats records that a worker asked something new after so many repeats in a row.
func (g *Guesses) RoundRepeats(worker string, streak int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.epoch++
	g.repeats[worker] = max(g.repeats[worker]+1, streak)
}

// longestStreak is the most repeats in a row that a new question follows, wherever a round begins.
// Only questions that come again count, since a rare sweep is no part of the round.
func longestStreak(questions []string) (longest int) {
	const maxStarts = 200
	count := map[string]int{}
	for _, q := range questions {
		count[q]++
	}
	for start := range min(len(questions), maxStarts) {
		asked, streak := map[string]bool{}, 0
		for _, q := range questions[start:] {
			if streak++; !asked[q] && count[q] > 1 {
				longest, streak = max(longest, streak-1), 0
			}
			asked[q] = true
		}
	}
	return longest
}
