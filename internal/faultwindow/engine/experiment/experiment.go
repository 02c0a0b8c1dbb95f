// Package experiment says what an experiment is: actors, the state that they start from, the faults
// to try, and the check. The other packages of the engine run it.
package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
)

// Limits of an experiment.
const (
	DefaultMaxSchedules = 10_000
	defaultMaxSteps     = 1000
	MaxActors           = 26 // a token names each with a letter
	maxParallel         = 16
)

// Env tells a piece of an experiment where its servers are.
type Env struct {
	Actor   string            // empty outside an actor
	Attempt int               // 0, then 1 after the first restart
	URLs    map[string]string // by the name of a backend
	AppURL  string
	Given   map[string]string // what Experiment.Given returned
	// Started is for an actor or an app that is a process to call once it runs. It may be nil.
	Started func(Process)
}

// A Process is a running command, with all that it has started.
type Process interface {
	Runnable() bool // a thread of it runs, or waits for a core
	Kill()
}

// An Actor is one thread of control.
type Actor struct {
	Name string
	// Run must return soon after ctx ends. It fills in Err (also for a non-zero exit), ExitStatus,
	// HTTPStatus, Output and Log. An error wrapped by Break is never an expected failure.
	Run func(ctx context.Context, env Env) history.ActorResult
	// Worker marks an actor that need not return: it polls, listens or consumes, and is stopped
	// once nobody has anything left to do.
	Worker bool
	// MayFail makes an error a result for the check to judge. Otherwise only an actor that a
	// fault struck may fail.
	MayFail bool
	// MayIdle lets the actor take no step in any schedule.
	MayIdle bool
	// Restart runs the actor again after a fault ended it.
	Restart bool
}

// An App is a running service or pool whose connections all actors share.
type App struct {
	URL  string // handed to actors as Env.AppURL
	Stop func() // returns once the app is gone; may be nil
}

// A Check judges the end of a schedule. An error is a violation, unless Break wrapped it.
type Check func(ctx context.Context, o *Observer) error

// Progress is reported after each schedule.
type Progress struct {
	Schedules int // run so far
	Pending   int // known to remain; an exploration finds more as it goes
	Last      history.Schedule
}

// An Experiment is actors, the state they start from, and what must hold when they are done.
type Experiment struct {
	Backends   []backend.Config                         // the database first
	Setup      func(ctx context.Context, env Env) error // runs unscheduled, after each backend's own
	RestartApp bool                                     // for each schedule
	App        func(ctx context.Context, env Env) (App, error)
	// Given runs once the app is ready, and leaves the state that each schedule starts from.
	Given      func(ctx context.Context, env Env) (map[string]string, error)
	BeforeEach func(ctx context.Context, env Env) error // after each reset, unscheduled
	Actors     []Actor

	Check  Check    // nil compares with the serial orders
	Ignore []string // left out of that comparison: "column", "table.column", "table.*" or "output"
	// RowsOnly compares no answers but for errors and 5xx, and takes a 4xx for not having run.
	RowsOnly bool

	Faults    []history.Fault
	MaxFaults int // in one schedule; 0 means 1

	Passes time.Duration // time that the search may skip

	// Reduce tries steps that commute in one order only. Unreduced says why not, if nobody asked for that.
	Reduce    bool
	Unreduced string

	MaxSwitches  *int          // in one schedule; nil means no bound
	MaxSchedules int           // 0 means DefaultMaxSchedules
	MaxTime      time.Duration // no schedule starts later than this; 0 means no limit
	MaxSteps     int           // in one schedule; 0 means 1000
	KeepGoing    bool          // go on after a violation
	Parallel     int           // schedules run side by side, each with its own database and App; 0 means 1
	Timeouts     Timeouts

	Progress func(Progress) // called from one goroutine, in the order of the search
}

type brokenError struct{ error }

func (b brokenError) Unwrap() error { return b.error }

// Break marks the error of a check or an actor as a fault of the experiment itself, such as a
// command that does not exist.
func Break(err error) error { return brokenError{err} }

// IsBroken reports whether Break has marked an error.
func IsBroken(err error) bool { return errors.As(err, new(brokenError)) }

// A ViolationError is a check's refusal.
type ViolationError struct{ Reason error }

func (v ViolationError) Error() string { return v.Reason.Error() }

// Normalize validates the experiment and fills in its defaults.
func (e *Experiment) Normalize() (err error) {
	if len(e.Actors) == 0 || len(e.Actors) > MaxActors {
		return fmt.Errorf("an experiment needs 1 to %d actors, and this one has %d", MaxActors, len(e.Actors))
	}
	for i, a := range e.Actors {
		switch {
		case a.Name == "" || a.Run == nil:
			return fmt.Errorf("actor %q needs both a name and something to run", a.Name)
		case e.ActorIndex(a.Name) != i:
			return fmt.Errorf("two actors are named %q", a.Name)
		}
	}
	for _, f := range e.Faults {
		if err := CheckFault(f); err != nil {
			return err
		}
	}
	if min(e.MaxFaults, e.MaxSchedules, e.MaxSteps, e.Parallel) < 0 || min(e.MaxTime, e.Passes) < 0 || e.MaxSwitches != nil && *e.MaxSwitches < 0 {
		return errors.New("a limit of the experiment is negative")
	}
	if e.Parallel > maxParallel {
		return fmt.Errorf("at most %d schedules can run side by side, not %d", maxParallel, e.Parallel)
	}
	// Whether these moves are possible depends on all actors at once.
	e.Reduce = e.Reduce && e.Passes == 0 && !slices.Contains(e.Faults, history.BrokerRestart)
	e.MaxFaults, e.Parallel = max(e.MaxFaults, 1), max(e.Parallel, 1)
	if e.MaxSchedules == 0 {
		e.MaxSchedules = DefaultMaxSchedules
	}
	if e.MaxSteps == 0 {
		e.MaxSteps = defaultMaxSteps
	}
	e.Timeouts, err = e.Timeouts.Layered()
	return err
}

// HasWorkers reports whether any actor need not return.
func (e *Experiment) HasWorkers() bool {
	return slices.ContainsFunc(e.Actors, func(a Actor) bool { return a.Worker })
}

// ActorIndex is -1 for a name that no actor has.
func (e *Experiment) ActorIndex(name string) int {
	return slices.IndexFunc(e.Actors, func(a Actor) bool { return a.Name == name })
}

// Faults lists every fault window. Tokens depend on the order, so a new one goes last.
func Faults() []history.Fault {
	return []history.Fault{history.BeforeCommit, history.AfterCommit, history.BeforePublish, history.BeforeConfirm, history.BeforeAck, history.Kill, history.BrokerRestart, history.BeforeRequest, history.AfterRequest}
}

// CheckFault refuses a fault that does not exist.
func CheckFault(f history.Fault) error {
	if !slices.Contains(Faults(), f) {
		return fmt.Errorf("there is no fault %q; the faults are %v", f, Faults())
	}
	return nil
}
