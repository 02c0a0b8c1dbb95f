package hunt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/expfile"
)

// The budget of one pair.
const (
	maxSchedules = 300
	maxPairTime  = 30 * time.Second
)

var (
	actorNames   = []string{"a", "b"}
	commitFaults = []history.Fault{history.BeforeCommit, history.AfterCommit}

	errApart     = errors.New("the requests cannot meet")
	errDisturbed = errors.New("the schema was changed during the race")
	errEnded     = errors.New("the app has ended")
)

// An attempt is a request on its own, in the state before some request.
type attempt struct {
	at *exchange
	entrant
}

type outcome struct {
	status int
	footprint
}

// race tries every pair.
func (h *hunter) race(ctx context.Context) {
	shapes := shapesOf(h.recorded)
	pairs, began := pairsOf(shapes, h.Faults), time.Now()
	h.result.Shapes = len(shapes)
	var stop error
	for i, p := range pairs {
		progress := Progress{Done: i, Total: len(pairs), Findings: len(h.suspects)}
		if i > 0 {
			progress.Left = time.Since(began) / time.Duration(i) * time.Duration(len(pairs)-i)
		}
		if stop == nil && h.MaxTime > 0 && time.Since(began) > h.MaxTime {
			stop = fmt.Errorf("the budget of %s was spent", h.MaxTime)
		}
		err := stop
		if err == nil {
			h.Progress(progress)
			err = h.tryAmidTimers(ctx, p)
		}
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			h.result.Pairs++
		case errors.Is(err, errApart):
			h.result.Apart++
		case errors.Is(err, errEnded):
			stop = err
			fallthrough
		default:
			h.result.Untried = append(h.result.Untried, Untried{p.routes(), err.Error()})
		}
	}
}

func (p pair) routes() []string {
	if p.second == nil {
		return []string{p.first.route}
	}
	return []string{p.first.route, p.second.route}
}

// tryAmidTimers tries a pair. What comes late in it may be on a slow timer of the app's, for which
// every later schedule would wait, and only a longer time with no request can show that.
func (h *hunter) tryAmidTimers(ctx context.Context, p pair) error {
	err := h.try(ctx, p)
	if !h.stage.HasLateSteps() || h.longIdles == len(longIdleTimes) || errors.Is(err, errEnded) {
		return err
	}
	wait := longIdleTimes[h.longIdles]
	h.longIdles++
	h.Progress(Progress{Doing: fmt.Sprintf("watching the app's timers for %s", wait)})
	if failed := h.stage.Idle(ctx, wait); failed != nil || err == nil {
		return failed
	}
	return h.tryAmidTimers(ctx, p)
}

// try races the first line-up of a pair in which each request succeeds on its own.
func (h *hunter) try(ctx context.Context, p pair) error {
	cause := errApart
	for _, l := range p.lineUps() {
		err := h.rehearse(ctx, l)
		switch {
		case err == nil:
			// The app's own background work may have got in the way.
			if err := h.explore(ctx, p, l); !errors.Is(err, errDisturbed) {
				return err
			}
			return h.explore(ctx, p, l)
		case errors.Is(err, errEnded):
			return err
		case !errors.Is(err, errApart):
			cause = err
		}
	}
	return cause
}

func (h *hunter) rehearse(ctx context.Context, l lineUp) error {
	var outcomes []outcome
	for _, e := range l.entrants {
		// A request that fails where it once succeeded says nothing of any other state.
		if succeeded(e.reply.status) {
			again, err := h.alone(ctx, attempt{e.exchange, entrant{e.exchange, e.Path}})
			switch {
			case err != nil:
				return err
			case !succeeded(again.status):
				return fmt.Errorf("%s was answered %d, and then %d in the same state of the database, so it depends on something outside: a one-time token, a cache, the disk or the clock",
					title(e.Request), e.reply.status, again.status)
			case e.wrote && !again.wrote:
				return fmt.Errorf("%s wrote, and then did not in the same state of the database, so it depends on something outside, such as a cache", title(e.Request))
			}
		}
		o, err := h.alone(ctx, attempt{l.at, e})
		if err != nil {
			return err
		}
		if outcomes = append(outcomes, o); !succeeded(o.status) {
			return errApart
		}
	}
	if len(outcomes) == 2 && !outcomes[0].touched.Conflicts(outcomes[1].touched) {
		return errApart
	}
	return nil
}

func (h *hunter) alone(ctx context.Context, a attempt) (outcome, error) {
	if o, ok := h.outcomes[a]; ok {
		return o, nil
	}
	if err := h.stage.Rewind(ctx, a.at.before); err != nil {
		return outcome{}, err
	}
	bounded, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	var result history.ActorResult
	steps, err := h.stage.Watch(ctx, func() { result = h.app.Ask(a.request())(bounded, h.stage.Env) })
	switch {
	case err != nil:
		return outcome{}, err
	case experiment.IsBroken(result.Err):
		return outcome{}, fmt.Errorf("%w: %s", errEnded, result.Log)
	case result.Err != nil:
		return outcome{}, fmt.Errorf("%s got no answer: %w", title(a.Request), result.Err)
	}
	h.outcomes[a] = outcome{result.HTTPStatus, newFootprint(steps)}
	return h.outcomes[a], nil
}

func (e entrant) request() expfile.Request {
	r := e.Request
	r.Path = e.path
	return r
}

func (h *hunter) explore(ctx context.Context, p pair, l lineUp) error {
	if err := h.stage.Rewind(ctx, l.at.before); err != nil {
		return err
	}
	e := h.stage.Experiment()
	e.RowsOnly, e.MaxSwitches, e.MaxSchedules, e.MaxTime = true, &h.MaxSwitches, maxSchedules, maxPairTime
	for i, entrant := range l.entrants {
		e.Actors = append(e.Actors, experiment.Actor{Name: actorNames[i], Run: h.app.Ask(entrant.request()), MayIdle: true, Restart: p.second == nil})
	}
	if p.second == nil {
		e.Faults = commitFaults
	}
	result := h.stage.Explore(ctx, e)
	h.result.Schedules += result.Schedules
	switch result.Verdict {
	case history.Violated:
		h.suspect(p, l, result)
	case history.Broken:
		if strings.Contains(result.Reason, backend.ErrInexact.Error()) {
			return errDisturbed
		}
		return errors.New(strings.Replace(firstLine(result.Reason), "the experiment needs a check of its own", "the requests depend on something outside the database", 1))
	case history.Incomplete:
		return fmt.Errorf("nothing showed in %d schedules, and the search was not complete: %s", result.Schedules, limitOf(result))
	}
	return nil
}

// limitOf is the note that says why a search stopped.
func limitOf(r history.Result) string {
	for _, note := range r.Notes {
		if !strings.Contains(note, "began again") && !strings.HasPrefix(note, "every order was run") {
			return firstLine(note)
		}
	}
	return "its budget was spent"
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
