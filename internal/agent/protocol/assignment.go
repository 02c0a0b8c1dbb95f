// Package protocol has the messages between agents and servers. They are the same
// over HTTPS and over RabbitMQ.
package protocol

import (
	"errors"
	"net/netip"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	// HelloEvery is how often an agent asks for its assignment.
	HelloEvery = 2 * time.Second
	// Term is how long a silent agent keeps its location from a standby.
	Term = 10 * time.Second
	// MaxAnswerBytes is under RabbitMQ's default limit of 16 MiB.
	MaxAnswerBytes = 15 << 20

	maxReleaseBytes = 100
)

// Hello is an agent asking what to check. Since agents ask, the server needs no
// list of them, and a lost message costs only the time until the next.
type Hello struct {
	Location string `json:"location"`
	// Agent is new for each run of the process.
	Agent string `json:"agent"`
	// Release is the version of the agent's program.
	Release string `json:"release,omitempty"`
	// N counts the agent's hellos, and comes back in the answer.
	N int64 `json:"n"`
	// Version is that of the services which the agent has.
	Version string `json:"version,omitempty"`
	// Yield asks not to take the location from another agent, however silent.
	Yield bool `json:"yield,omitempty"`
	// Leaving gives the location up.
	Leaving bool `json:"leaving,omitempty"`
}

// Check says why no agent would send this hello.
func (h Hello) Check() error {
	if len(h.Release) > maxReleaseBytes || !isWord(h.Release) {
		return errors.New("a release is at most 100 printable ASCII characters")
	}
	return errors.Join(CheckLocation(h.Location), monitor.CheckName(h.Agent))
}

// Answer is a server's reply to a Hello.
type Answer struct {
	N int64 `json:"n"`
	// Epoch is zero while another agent holds the location.
	Epoch   int64  `json:"epoch"`
	Version string `json:"version,omitempty"`
	// Unchanged leaves out the services, since Version is the hello's.
	Unchanged bool           `json:"unchanged,omitempty"`
	Services  []Service      `json:"services,omitempty"`
	Allow     []netip.Prefix `json:"allow,omitempty"`
}

// Service adds what a service's own JSON leaves out.
type Service struct {
	monitor.Service
	Restricted bool  `json:"restricted"`
	Version    int64 `json:"version"`
}
