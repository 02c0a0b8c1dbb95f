// Package history holds the record of an experiment: its steps, its faults, what each actor
// returned, and the verdict. Package faultwindow produces these values; they encode to JSON.
package history

import (
	"fmt"
	"net/http"
	"strings"
)

// A Kind says what a step asks of a server.
type Kind string

// The kinds of step. The first three go to PostgreSQL, the last two are no actor's,
// Request goes to another service, and the others go to RabbitMQ.
const (
	Statement  Kind = "statement"  // any SQL, COMMIT and ROLLBACK included
	Prepare    Kind = "prepare"    // a statement was parsed, and not executed straight away
	Disconnect Kind = "disconnect" // a connection that holds a lock is closed
	Publish    Kind = "publish"
	Consume    Kind = "consume" // a consumer subscribes to a queue
	Deliver    Kind = "deliver" // the broker hands a consumer a message
	Get        Kind = "get"
	Ack        Kind = "ack"
	Nack       Kind = "nack" // basic.nack or basic.reject
	TxCommit   Kind = "tx.commit"
	Declare    Kind = "declare" // a queue or an exchange is made
	Inspect    Kind = "inspect" // a passive declaration
	Bind       Kind = "bind"
	Unbind     Kind = "unbind"
	Purge      Kind = "purge"
	Delete     Kind = "delete"  // of a queue or an exchange
	Request    Kind = "request" // an HTTP call
	Time       Kind = "time"    // time passes
	Restart    Kind = "restart" // the broker restarts
)

// A Fault names a window in which a connection is cut, or another mishap.
type Fault string

// The fault windows. The two around a commit also apply to a statement that may write and is
// outside any transaction.
const (
	BeforeCommit  Fault = "before-commit"  // COMMIT never reaches the server
	AfterCommit   Fault = "after-commit"   // the server commits, and the client never hears
	BeforePublish Fault = "before-publish" // the message never reaches the broker
	BeforeConfirm Fault = "before-confirm" // the broker takes the message, and its confirm is lost
	BeforeAck     Fault = "before-ack"     // the ack or the reject never reaches the broker
	Kill          Fault = "kill"           // the actor is killed before or after a step, and none of its handlers runs
	BrokerRestart Fault = "broker-restart" // only what is durable and persistent is left
	BeforeRequest Fault = "before-request" // the call never reaches the service
	AfterRequest  Fault = "after-request"  // the call takes effect, and its answer is lost
)

// A Step is one unit of work that a server did for an actor.
type Step struct {
	Number int    `json:"number"` // counts from 1, in order of release
	Actor  string `json:"actor"`
	Kind   Kind   `json:"kind"`
	Fault  Fault  `json:"fault,omitempty"` // where the connection was cut, if it was
	Error  string `json:"error,omitempty"` // the server's message

	Unsent   bool   `json:"unsent,omitempty"`   // the actor was killed before the server got it
	Passed   string `json:"passed,omitempty"`   // how much time, such as "5m0s"
	Together bool   `json:"together,omitempty"` // a stress run released it at the same moment as the step before

	Backend   int        `json:"backend,omitempty"`   // process id of the PostgreSQL backend
	Isolation string     `json:"isolation,omitempty"` // such as "read committed"
	SQL       string     `json:"sql,omitempty"`
	Args      []string   `json:"args,omitempty"`
	Columns   []string   `json:"columns,omitempty"`
	Rows      [][]string `json:"rows,omitempty"`     // the first 100, as text; a null is "NULL"
	Tag       string     `json:"tag,omitempty"`      // the command tag, such as "UPDATE 1"
	Affected  int64      `json:"affected,omitempty"` // the count in the tag: rows written or read
	SQLState  string     `json:"sqlstate,omitempty"`

	Committed  bool `json:"committed,omitempty"`   // the step ended a transaction, its own included, with a commit
	RolledBack bool `json:"rolled_back,omitempty"` // the step ended a transaction without one

	WaitedFor    []string `json:"waited_for,omitempty"`    // the actors whose locks held it up
	ResumedAfter int      `json:"resumed_after,omitempty"` // the last step released before the wait ended

	Message   Message `json:"message,omitzero"`
	Confirmed bool    `json:"confirmed,omitempty"` // the publisher received a confirm
	Unrouted  bool    `json:"unrouted,omitempty"`  // no queue took the published message
	Requeued  bool    `json:"requeued,omitempty"`  // the nack asked for another delivery
	Empty     bool    `json:"empty,omitempty"`     // the get found no message

	Call Call `json:"call,omitzero"`

	// Folded marks a step that conflicts with no other actor's, which a long timeline only counts.
	Folded bool `json:"folded,omitempty"`
}

// A Call is an HTTP request to another service, with its answer.
type Call struct {
	Service string      `json:"service"`
	Method  string      `json:"method"`
	Target  string      `json:"target"` // the path and the query
	Header  http.Header `json:"-"`      // it may hold credentials
	Body    string      `json:"body,omitempty"`
	Status  int         `json:"status,omitempty"` // 0 if the call never arrived
	Reply   string      `json:"reply,omitempty"`
}

// Path is the target without its query.
func (c Call) Path() string {
	path, _, _ := strings.Cut(c.Target, "?")
	return path
}

// A Message is an AMQP message, as published, delivered, acknowledged or left in a queue.
type Message struct {
	ID          string `json:"id,omitempty"` // the message-id property
	Body        string `json:"body,omitempty"`
	Exchange    string `json:"exchange,omitempty"`
	RoutingKey  string `json:"routing_key,omitempty"`
	Queue       string `json:"queue,omitempty"`
	Redelivered bool   `json:"redelivered,omitempty"`
	// Headers is a JSON object. It is read only for the messages that a queue starts with.
	Headers string `json:"-"`
}

// Text is the step on one line: its SQL, or words such as "publish m1 to orders".
func (s Step) Text() string {
	m := s.Message
	name := m.ID
	if name == "" && m.Body != "" {
		name = fmt.Sprintf("%.40q", m.Body)
	}
	var words []string
	switch s.Kind {
	case Statement:
		words = []string{s.SQL}
	case Prepare:
		words = []string{"prepare", s.SQL}
	case Publish:
		words = []string{"publish", name, "to", strings.Trim(m.Exchange+"/"+m.RoutingKey, "/")}
	case Consume, Deliver, Get, Ack, Nack:
		words = []string{string(s.Kind), name}
		if m.Queue != "" {
			words = append(words, "from", m.Queue)
		}
	case Declare, Inspect, Purge, Delete:
		words = []string{string(s.Kind), "queue", m.Queue}
		if m.Queue == "" {
			words = []string{string(s.Kind), "exchange", m.Exchange}
		}
	case Bind, Unbind:
		words = []string{string(s.Kind), m.Queue, "to", strings.Trim(m.Exchange+"/"+m.RoutingKey, "/")}
	case Request:
		words = []string{s.Call.Method, s.Call.Target, "to", s.Call.Service}
	case Time:
		words = []string{s.Passed, "pass"}
	default:
		words = []string{string(s.Kind)}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// A History is the steps of one schedule, in order of release.
type History []Step

// By returns the steps of one actor.
func (h History) By(actor string) History {
	return h.filter(func(s Step) bool { return s.Actor == actor })
}

// Matching returns the steps for which [Step.Matches] is true.
func (h History) Matching(pattern string) History {
	return h.filter(func(s Step) bool { return s.Matches(pattern) })
}

func (h History) filter(keep func(Step) bool) History {
	var kept History
	for _, s := range h {
		if keep(s) {
			kept = append(kept, s)
		}
	}
	return kept
}
