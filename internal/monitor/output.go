package monitor

import "time"

// Signal is what a job says with a ping.
type Signal string

// The signals. Only the last two are results.
const (
	SignalStart   Signal = "start"
	SignalLog     Signal = "log"
	SignalSuccess Signal = "success"
	SignalFailure Signal = "failure"
)

const (
	// MaxOutput is how many bytes are kept of the end of a ping's body.
	MaxOutput = 10 << 10
	// KeptOutputs is how many bodies of failures a job keeps, and as many of its other pings.
	KeptOutputs = 10
)

// Output is the body of a ping.
type Output struct {
	At     time.Time
	Signal Signal
	// Run is the id that the job gave its run, if any.
	Run  string
	Body string
}
