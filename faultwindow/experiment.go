package faultwindow

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/rabbitmq"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/service"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

// An Experiment is some actors, the state they start from, and what must hold when they are done.
// Only Actors is required.
type Experiment struct {
	// Setup is SQL that fills the experiment's new, empty database.
	Setup string
	// SetupFunc runs after Setup, unscheduled: the place for migrations and for declaring
	// exchanges. Every schedule starts from the state it leaves. It runs again whenever the
	// database has to be rebuilt, as it has after an actor's DDL.
	SetupFunc func(ctx context.Context, env Env) error
	// Queues are durable queues to declare, each with the messages it starts with.
	Queues Queues
	// QueueArguments has the arguments of queues to declare, such as "x-message-ttl".
	QueueArguments map[string]map[string]any
	// Definitions is the text of RabbitMQ's definitions.json for one virtual host. Its exchanges,
	// queues and bindings are declared first.
	Definitions string
	// AMQP gives the experiment a RabbitMQ virtual host. Each of the three above implies it.
	AMQP bool
	// Services stand in for the other services that the actors call over HTTP, at Env.ServiceURL.
	Services Services
	// App starts a service or a pool that the actors share, and returns once it is ready. Its
	// start-up is not scheduled, its connections stay open from one schedule to the next, and
	// each transaction on them belongs to the actor that was released last.
	App func(ctx context.Context, env Env) (App, error)
	// RestartApp stops the App and starts it again for each schedule, for state in its memory.
	RestartApp bool
	// BeforeEach runs before every schedule, unscheduled. It resets what the actors keep
	// outside the servers, such as a count of mails sent.
	BeforeEach func(ctx context.Context, env Env) error

	// Actors run to their end in every schedule.
	Actors Actors
	// Workers are actors that need not return: they poll, listen or consume. Their context ends
	// once nobody has anything left to do.
	Workers Actors
	// MayFail names the actors whose errors are for the check to judge. Any other error breaks
	// the experiment, unless a fault struck that actor.
	MayFail []string
	// MayIdle names the actors that need not take a step. Any other that takes none in any
	// schedule breaks the experiment.
	MayIdle []string
	// Restart names the actors that run again after a fault ended them.
	Restart []string

	// Check judges the end of each schedule. Without one, the tables, the queues and the actors'
	// results must end as they do in some order where the actors run one after another.
	Check Check
	// Ignore leaves things out of that comparison: "column", "table.column", "table.*", or
	// "output". Values that differ between two runs of the same order are left out anyway, and
	// generated ids are compared up to renaming.
	Ignore []string
	// Expect is the outcome that lets the test pass. The default is Held.
	Expect Outcome

	// Faults are tried at every step that has such a window. One that never fires breaks the
	// experiment.
	Faults []Fault
	// MaxFaults is the most faults in one schedule. The default is 1.
	MaxFaults int

	// Passes is a time that the search may skip, so that leases and TTLs run out without a wait.
	// It is skipped once at any point of a schedule, and whenever no actor can go on.
	Passes time.Duration

	// Unscheduled lets statements that contain one of these texts pass without being steps: a
	// log, say. Races that involve them are not found. The background work of
	// workers and of the App needs no list.
	Unscheduled []string
	// NoReduce runs every order, also of steps that commute. A check needs that if it depends on
	// the order of History, or on variables that the actors share. FAULTWINDOW_NO_REDUCE=1 sets it
	// for every experiment.
	NoReduce bool
	// Reduce says that what BeforeEach or RestartApp resets does not depend on that order. Without
	// it, either of them implies NoReduce.
	Reduce bool
	// MaxSwitches bounds the search to the schedules with so many switches away from an actor that
	// could have gone on. The default is no bound.
	MaxSwitches int
	// MaxSchedules is the budget of an exploration. An incomplete search passes only if a budget
	// was set here. The default is 10,000.
	MaxSchedules int
	// MaxSteps is the most steps in one schedule. The default is 1,000.
	MaxSteps int
	// KeepGoing runs the remaining schedules after a violation, to count them.
	KeepGoing bool
	// Parallel runs up to 16 schedules side by side, each on a database and App of its own. The
	// result is the same, provided that actors and check share no variables.
	Parallel int
	// FullTimeline prints every step of a long schedule, and not only those that conflict.
	FullTimeline bool
	// Timeouts bound every wait.
	Timeouts Timeouts
}

// An Actor is the code under test: it reaches its servers through env, and returns soon after ctx
// ends. To be explored in full, it must do the same thing whenever it gets the same answers.
type Actor func(ctx context.Context, env Env) error

// Actors maps names to actors. They start, and appear in a timeline, in order of name.
type Actors map[string]Actor

// Queues maps the names of queues to their messages, of which ID, Body and Headers count.
type Queues map[string][]Message

// Services maps names to functions that return a new stand-in, which is done for each schedule. A
// stand-in gets one call at a time, and breaks the experiment if it panics.
type Services map[string]func() http.Handler

// Env tells an actor, or another piece of an experiment, where its servers are.
type Env struct {
	Actor       string // the actor's name; empty outside an actor
	Attempt     int    // 0, then 1 after the first restart
	PostgresURL string
	AMQPURL     string    // empty unless the experiment has AMQP or Queues
	AppURL      string    // App.URL
	Output      io.Writer // what an actor writes here becomes its ActorResult.Output

	httpStatus *int
	services   *map[string]string // behind a pointer, which keeps Env comparable
}

// ServiceURL is where to send the calls to one of the experiment's Services.
func (e Env) ServiceURL(name string) string {
	if e.services == nil {
		return ""
	}
	return (*e.services)[name]
}

// An App is a running service or pool.
type App struct {
	URL  string // where Request sends its requests; a bare pool has none
	Stop func() // called at the end of the experiment; may be nil
}

// Timeouts bound each layer of waiting, and the message of a broken run names the layer. Each of
// the first five must be shorter than the next; those left at zero make room for those that are set.
type Timeouts struct {
	Barrier   time.Duration // a script waits for an actor's own lock_timeout; 5 s
	Lock      time.Duration // a step waits for a lock that no actor can release; 10 s
	Statement time.Duration // the server works on one step; 20 s
	Actor     time.Duration // an actor neither takes a step nor returns; 30 s
	Run       time.Duration // one schedule, the set-up, or the check; 2 min

	// Quiet is how long a consumer or listener must stay silent to count as waiting; 20 ms.
	// It grows by itself when an actor proves slower.
	Quiet time.Duration
	// Patience is the long wait that checks such a guess, and shows what an idle worker does; 2 s.
	Patience time.Duration
}

// The record of an experiment is defined, field by field, in package history.
type (
	// Result is the verdict on an experiment, with the schedule that decided it.
	Result = history.Result
	// Outcome is Held, Violated or Broken.
	Outcome = history.Outcome
	// History is the steps of one schedule.
	History = history.History
	// Step is one statement, publish, delivery or ack, with its result.
	Step = history.Step
	// Message is an AMQP message.
	Message = history.Message
	// Call is an HTTP request to one of the Services, with its answer.
	Call = history.Call
	// ActorResult is how an actor ended.
	ActorResult = history.ActorResult
	// Fault names a window in which a connection is cut.
	Fault = history.Fault
)

// The three outcomes.
const (
	Held     = history.Held     // the check passed after every schedule that ran
	Violated = history.Violated // the check said no
	Broken   = history.Broken   // the experiment could not be carried out, and proves nothing
)

// Incomplete is the Verdict of a Result that held as far as it got, short of what was asked.
const Incomplete = history.Incomplete

// The fault windows. The two around a commit also apply to a statement that may write and is
// outside any transaction.
const (
	BeforeCommit  = history.BeforeCommit  // COMMIT never reaches the server
	AfterCommit   = history.AfterCommit   // the server commits, and the client never hears
	BeforePublish = history.BeforePublish // the message never reaches the broker
	BeforeConfirm = history.BeforeConfirm // the broker takes the message, and its confirm is lost
	BeforeAck     = history.BeforeAck     // the ack or the reject never reaches the broker
	Kill          = history.Kill          // before or after a step, the actor's connections are cut, and all that it still sends is refused
	BrokerRestart = history.BrokerRestart // only what is durable and persistent is left
	BeforeRequest = history.BeforeRequest // the call never reaches the service
	AfterRequest  = history.AfterRequest  // the call takes effect, and its answer is lost
)

func (e Experiment) forEngine() (experiment.Experiment, error) {
	out := experiment.Experiment{
		Backends: e.backends(), Setup: hook(e.SetupFunc), BeforeEach: hook(e.BeforeEach),
		Check: e.Check.forEngine(), Ignore: e.Ignore, RestartApp: e.RestartApp, Passes: e.Passes,
		Faults: e.Faults, MaxFaults: e.MaxFaults, Reduce: !e.NoReduce && os.Getenv("FAULTWINDOW_NO_REDUCE") == "",
		MaxSchedules: e.MaxSchedules, MaxSteps: e.MaxSteps, KeepGoing: e.KeepGoing,
		Parallel: e.Parallel, Timeouts: experiment.Timeouts(e.Timeouts),
	}
	if out.Reduce && !e.Reduce && (e.BeforeEach != nil || e.RestartApp) {
		out.Reduce, out.Unreduced = false, "the actors keep state outside the servers; if that does not depend on the order of steps that commute, set Reduce"
	}
	if e.MaxSwitches != 0 {
		out.MaxSwitches = &e.MaxSwitches
	}
	if e.App != nil {
		out.App = func(ctx context.Context, env experiment.Env) (experiment.App, error) {
			app, err := e.App(ctx, envFrom(env))
			return experiment.App(app), err
		}
	}
	add := func(actors Actors, workers bool) {
		for _, name := range slices.Sorted(maps.Keys(actors)) {
			out.Actors = append(out.Actors, experiment.Actor{
				Name: name, Run: actors[name].forEngine(), Worker: workers,
				MayFail: slices.Contains(e.MayFail, name), MayIdle: slices.Contains(e.MayIdle, name), Restart: slices.Contains(e.Restart, name),
			})
		}
	}
	add(e.Actors, false)
	add(e.Workers, true)
	for _, name := range slices.Concat(e.MayFail, e.MayIdle, e.Restart) {
		if e.Actors[name] == nil && e.Workers[name] == nil {
			return out, fmt.Errorf("MayFail, MayIdle or Restart names %q, which is no actor", name)
		}
	}
	if !slices.Contains([]Outcome{"", Held, Violated, Broken}, e.Expect) {
		return out, fmt.Errorf("there is no outcome %q to expect", e.Expect)
	}
	return out, nil
}

func (e Experiment) backends() []backend.Config {
	all := []backend.Config{postgres.Config{Setup: e.Setup, Unscheduled: e.Unscheduled}}
	broker := rabbitmq.Config{Definitions: e.Definitions, Queues: e.Queues, Arguments: e.QueueArguments}
	if e.AMQP || !broker.IsZero() || slices.Contains(e.Faults, BrokerRestart) {
		all = append(all, broker)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Services)) {
		all = append(all, service.Config{Name: name, Start: func(context.Context) (http.Handler, func(), error) { return e.Services[name](), nil, nil }})
	}
	return all
}

func envFrom(env experiment.Env) Env {
	return Env{
		Actor: env.Actor, Attempt: env.Attempt, PostgresURL: env.URLs[postgres.Name],
		AMQPURL: env.URLs[rabbitmq.Name], AppURL: env.AppURL, Output: io.Discard, services: new(service.URLs(env.URLs)),
	}
}

func hook(f func(context.Context, Env) error) func(context.Context, experiment.Env) error {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, env experiment.Env) error { return f(ctx, envFrom(env)) }
}
