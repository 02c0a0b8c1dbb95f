// Package hunt finds the races of an app with no experiment written. It records what a client asks,
// goes back to the state before each request that wrote, and has the engine race that request against
// itself and against those that it conflicts with. A finding counts only once its saved file has
// shown it again, in an app that was started anew.
package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/engine"
	"github.com/tocsin/tocsin/internal/faultwindow/expfile"
)

// A hunt tries many pairs, so it waits less than an experiment does, unless the file says otherwise.
const (
	actorTimeout = 8 * time.Second
	patience     = 500 * time.Millisecond
	idleTime     = 2 * time.Second
)

// longIdleTimes are for timers that idleTime is too short for. Each is waited at most once.
var longIdleTimes = []time.Duration{12 * time.Second, 65 * time.Second}

// Options say what to hunt in, and how.
type Options struct {
	File string // has the set-up and the app
	Save string // the folder for the findings' files
	// Client uses the app at url, and returns when it is done.
	Client func(ctx context.Context, url string) error

	Faults      bool
	MaxSwitches int
	MaxTime     time.Duration // no pair is begun later than this after the recording; 0 means no limit

	Progress func(Progress)
}

// Progress says how far a hunt is.
type Progress struct {
	Doing       string        // unless it is racing the pairs
	Done, Total int           // pairs
	Left        time.Duration // an estimate, or 0
	Findings    int
}

// A hunter has the state of one hunt.
type hunter struct {
	Options
	app      *expfile.File
	stage    *engine.Stage
	recorded []*exchange
	outcomes map[attempt]outcome
	suspects []*suspect
	result   Result

	longIdles int // so far
}

// Run hunts. An error means that nothing could be tried.
func Run(ctx context.Context, o Options) (Result, error) {
	h := &hunter{Options: o, outcomes: map[attempt]outcome{}, result: Result{Findings: []Finding{}}}
	var err error
	if h.app, err = expfile.LoadApp(o.File); err != nil {
		return h.result, err
	}
	e := h.app.Experiment
	if t := &e.Timeouts; t.Barrier+t.Lock+t.Statement+t.Actor == 0 && (t.Run == 0 || t.Run > actorTimeout) {
		t.Actor = actorTimeout
	}
	e.Timeouts.Patience = cmp.Or(e.Timeouts.Patience, max(patience, e.Timeouts.Quiet))
	h.Progress(Progress{Doing: "starting the app"})
	if h.stage, err = engine.OpenStage(ctx, e); err != nil {
		return h.result, err
	}
	if err = h.record(ctx); err == nil {
		h.race(ctx)
	}
	if err := errors.Join(err, h.stage.Close(ctx), context.Cause(ctx)); err != nil {
		return h.result, errors.New(h.secrets().Hider()(err.Error()))
	}
	err = h.confirm(ctx)
	h.conclude()
	return h.result, err
}

func (h *hunter) note(format string, args ...any) {
	h.result.Notes = append(h.result.Notes, fmt.Sprintf(format, args...))
}
