// Package backend is all that the engine knows of a server. A backend stands between the actors and
// one server: it reports their steps at the gate, each with its footprint and fault windows, returns
// the server to its starting state, and lets a check look. The packages below have one protocol each.
package backend

import (
	"context"
	"errors"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A Config makes a backend for each lane of an experiment.
type Config interface {
	// Open leaves nothing behind if it fails.
	Open(ctx context.Context, lane Lane) (Backend, error)
}

// Lane is what a backend is given.
type Lane struct {
	Gate      *gate.Gate
	Stress    bool // steps are released together
	SkipsTime bool
	// Note tells the user what could not be done.
	Note func(format string, args ...any)
}

// ErrInexact means that a backend has to be made anew, since it cannot be restored.
var ErrInexact = errors.New("the starting state cannot be restored in place")

// A Backend stands before one server. Its methods are for one goroutine at a time.
type Backend interface {
	// Name is the key of its URL, and of its View.
	Name() string
	Doors() *gate.Doors
	// URL admits the connections of a source, and returns where to send them.
	URL(source string) (string, error)
	// Flush returns once all that a source has sent without waiting is done, or is at the gate.
	Flush(ctx context.Context, source string) error

	// SetUp makes the starting state, through a URL for gate.Hook.
	SetUp(ctx context.Context, url string) error
	// EndHook follows the user's own set-up or check.
	EndHook(ctx context.Context) error
	// Refusal returns what the backend has refused to do since the last call.
	Refusal(ctx context.Context) error
	// Mark remembers the present state.
	Mark(ctx context.Context) error
	// Restore returns to the marked state, or fails with ErrInexact. Thorough also restores what no
	// query should depend on, such as the order of rows.
	Restore(ctx context.Context, thorough bool) error

	// Look begins a check. With survey, the view notes what is read.
	Look(ctx context.Context, survey bool) (View, error)
	// Ping fails if the server has stopped. Quick trusts a connection that still answers.
	Ping(ctx context.Context, quick bool) error
	// Close removes all that Open made.
	Close(ctx context.Context) error
}

// A View is a backend's state during a check. Its own package has the questions that it answers.
type View interface {
	// Dump returns all the state, for the default check.
	Dump(ctx context.Context) ([]Table, error)
	// Close returns what a survey has seen being read.
	Close(ctx context.Context) (gate.Footprint, error)
}

// A Table is the contents of a table, a queue or the like, as text and in no particular order.
type Table struct {
	Name    string // with its schema, unless that is public; a partition counts as part of its root
	Columns []string
	Rows    [][]string
	Counted []string // the columns that a sequence fills
	// References has, for each column of a foreign key, the "table.column" that it refers to.
	References map[string]string
}

// A Timekeeper is a backend whose state depends on the clock.
type Timekeeper interface {
	// SkipTime makes the state look as if so much time had passed.
	SkipTime(ctx context.Context, d time.Duration) error
}

// A Database is a backend whose steps can wait for each other's locks. An experiment has one.
type Database interface {
	Backend
	// Trace says whether to find out what each step touched, which costs a round trip.
	Trace(on bool)
	// Waits asks which of these sessions are waiting, and for whom.
	Waits(ctx context.Context, sessions []int) (map[int]gate.Wait, error)
	// ConnOf returns the connection that a session serves, or nil for a stranger's.
	ConnOf(session int) *gate.Conn
	// HangUp treats a source's connections as closed, and reports whether any has yet to end.
	HangUp(source string) (lingering bool)
	// Glance is a dump while actors are at work. It fails if something is locked.
	Glance(ctx context.Context) ([]Table, error)
	// Unscheduled says, of each pattern that lets steps pass, whether it has matched.
	Unscheduled() map[string]bool
	// Save returns the present contents, or fails with ErrInexact. Adopt makes them what Restore returns to.
	Save(ctx context.Context) (State, error)
	Adopt(ctx context.Context, s State) error
}

// A State is what a database held at one moment.
type State interface {
	// Size is the memory that it takes beyond the state before it, in bytes.
	Size() int
}

// A Broker is a backend that hands out messages by itself. An experiment has at most one.
type Broker interface {
	Backend
	// Consuming reports whether a source has subscribed, and whether it owes an acknowledgement.
	Consuming(source string) (subscribed, owing bool)
	// Deliveries returns the messages that are next for a source.
	Deliveries(source string) []gate.Delivery
	// Settle waits until each message is in its queue, or with the consumer that gets it.
	Settle(ctx context.Context) error
	// Purge empties the queues.
	Purge(ctx context.Context) error
	// Restart does what a restart of the broker would, and returns the sources that it cut off.
	Restart(ctx context.Context) (sources []string, err error)
	// Expiring returns the TTL of each queue whose messages will move on by themselves.
	Expiring(ctx context.Context) (map[string]time.Duration, error)
	// AwaitExpiry waits for such a queue.
	AwaitExpiry(ctx context.Context, queue string, ttl time.Duration) error
	// TimeHasPassed makes the messages that have moved on ready for delivery.
	TimeHasPassed(ctx context.Context) error
}
