// Package gate is where the proxies and the scheduler meet. A proxy holds each step at the gate
// twice: before the server gets it, and before the client gets the answer. The second hold lets
// the scheduler wake one actor at a time when a commit frees several.
package gate

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// Shared is the source of the connections of an app, which belong to no one actor.
const Shared = ""

// Hook is the source of the set-up, of what runs before each schedule, and of checks. Nothing of
// theirs is a step. No actor can have this name in a timeline.
const Hook = "\x00hook"

// A Conn is one client connection.
type Conn struct {
	Source string          // the actor whose URL was dialled, or Shared
	Gone   <-chan struct{} // closed once the client has hung up or was cut
	Cut    func()
	// Notices counts the server's reports that a lock wait has outlasted its deadlock check.
	Notices atomic.Int64

	door *door
}

// Work marks traffic that is no step, such as logging in, until done is called. An actor with such
// traffic is not idle.
func (c *Conn) Work() (done func()) {
	c.door.working.Add(1)
	return func() {
		c.door.pulses.Add(1)
		c.door.working.Add(-1)
	}
}

// IsGone reports whether the client has hung up or was cut.
func (c *Conn) IsGone() bool {
	select {
	case <-c.Gone:
		return true
	default:
		return false
	}
}

// An Op is a step on its way through a proxy.
type Op struct {
	Conn     *Conn
	Step     history.Step    // as far as it is known beforehand
	Label    string          // what it says, but for arguments and generated names
	Windows  []history.Fault // the faults that can strike it
	Polls    bool            // it is of a kind that looks for work
	Locks    bool            // it may have to wait for another's lock
	Queued   bool            // it goes to the broker
	Async    bool            // the client may go on without waiting for an answer
	Prepares []string        // for a Prepare step, the statements parsed
	InBatch  bool            // more statements of the same round trip follow
	Ends     bool            // it only ends a transaction
	Lookup   bool            // a driver asks the catalogue about types
	Settings string          // what the session has set, which can be as good as an argument
	Timed    bool            // the client set a lock_timeout or statement_timeout
	Noticed  bool            // a lock wait will show in Conn.Notices

	// Result may be read once the gate has reported the op as finished.
	Result Result

	inbox   *Inbox
	release chan history.Fault
	reply   chan struct{}
}

// A Result is what became of an Op.
type Result struct {
	Step    history.Step
	Touched Footprint // the user's own tables, queues and services
	// Accesses is all that another step could notice or change. Nil counts as unknown.
	Accesses Accesses
	Releases bool // it let go of locks that Accesses does not name
	// ReadsStart is set if it used the time at which its transaction began.
	ReadsStart bool
	Listens    bool // from now on a commit can wake its sender
	Defines    bool // it changed the schema
	Wrote      bool // it changed rows or a queue, which a rollback may yet undo
	Changed    bool // another actor's poll could now find something new
	Open       bool // the connection is left inside a transaction
}

// A Delivery is a message that the broker has sent to a consumer, and that its proxy holds.
type Delivery struct {
	Step    history.Step
	Label   string
	Touched Footprint
	Expired bool   // it comes from the end of a TTL, at a moment that the schedule did not choose
	Deliver func() // passes it on
}

// A Wait is a session that waits for others.
type Wait struct {
	Blockers []int
	Since    time.Time // tells one wait from the next; zero for one that has no deadlock check
}

// Release lets the step go to the server, with a fault or with none.
func (op *Op) Release(fault history.Fault) { op.release <- fault }

// Reply lets the answer go to the client.
func (op *Op) Reply() { close(op.reply) }

// Pass lets a step and its answer through. The gate still reports it as finished.
func (op *Op) Pass() {
	op.Reply()
	op.Release("")
}

// Replied reports whether the scheduler is done with an announced op.
func (op *Op) Replied() bool {
	select {
	case <-op.reply:
		return true
	default:
		return op.inbox == nil
	}
}

// Finish reports the step's result, and waits until the client may hear it or is gone.
func (op *Op) Finish(result Result) {
	if op.inbox == nil {
		return
	}
	op.Result = result
	op.inbox.Post(Finished{op})
	select {
	case <-op.reply:
	case <-op.Conn.Gone:
	}
}

// Held is the event of a step that waits for Release.
type Held struct{ Op *Op }

// Finished is the event of a step that waits for Reply, or whose client left before Release.
type Finished struct{ Op *Op }

// Unscheduled is the event of a statement that the experiment has declared to be no step.
type Unscheduled struct {
	Conn     *Conn
	Accesses Accesses
}

// A Gate lets everything pass until it is given an Inbox. The zero value is ready to use.
type Gate struct{ inbox atomic.Pointer[Inbox] }

// Attach sends the gate's events to in. With nil, steps pass again.
func (g *Gate) Attach(in *Inbox) { g.inbox.Store(in) }

// Attached reports whether steps are being held.
func (g *Gate) Attached() bool { return g.inbox.Load() != nil }

// Announce hands op to the scheduler. Await must follow.
func (g *Gate) Announce(op *Op) {
	inbox := g.inbox.Load()
	if inbox == nil || op.Conn.Source == Hook {
		return
	}
	op.inbox, op.release, op.reply = inbox, make(chan history.Fault, 1), make(chan struct{})
	if !inbox.Post(Held{op}) {
		op.inbox = nil
	}
}

// Await waits for the release of an announced op and returns the fault to inject, if any. Finish
// must follow, also after an error.
func (op *Op) Await() (history.Fault, error) {
	if op.inbox == nil {
		return "", nil
	}
	select {
	case fault := <-op.release:
		return fault, nil
	case <-op.Conn.Gone:
		return "", errors.New("the connection ended")
	}
}

// Fail tells the scheduler that the experiment is broken.
func (g *Gate) Fail(err error) { g.post(err) }

// Report tells the scheduler of a statement that has passed.
func (g *Gate) Report(event Unscheduled) { g.post(event) }

// Poke wakes the scheduler, to look again at what it waits for.
func (g *Gate) Poke() { g.post(nil) }

func (g *Gate) post(event any) {
	if in := g.inbox.Load(); in != nil {
		in.Post(event)
	}
}

// An Inbox is the scheduler's queue of events. Posting never blocks.
type Inbox struct {
	// Ready receives a value after events were posted.
	Ready chan struct{}

	mu     sync.Mutex
	events []any
	closed bool
}

// NewInbox returns an empty Inbox.
func NewInbox() *Inbox { return &Inbox{Ready: make(chan struct{}, 1)} }

// Post adds an event, and reports false if the inbox is closed.
func (in *Inbox) Post(event any) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return false
	}
	in.events = append(in.events, event)
	select {
	case in.Ready <- struct{}{}:
	default:
	}
	return true
}

// Take removes and returns the events posted so far.
func (in *Inbox) Take() []any {
	in.mu.Lock()
	defer in.mu.Unlock()
	events := in.events
	in.events = nil
	return events
}

// Close refuses further events. Those already posted can still be taken.
func (in *Inbox) Close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
}
