package history

import (
	"fmt"
	"strings"
)

// An Outcome is the verdict on an experiment.
type Outcome string

// The three outcomes.
const (
	Held     Outcome = "held"     // the check passed after every schedule that ran
	Violated Outcome = "violated" // the check said no
	Broken   Outcome = "broken"   // the experiment could not be carried out, and proves nothing
)

// Incomplete is the Verdict of an experiment that held as far as it got, short of what was asked.
const Incomplete Outcome = "incomplete"

// An ActorResult is how an actor ended.
type ActorResult struct {
	Actor      string `json:"actor"`
	Err        error  `json:"-"`               // what it returned
	Error      string `json:"error,omitempty"` // the text of Err
	ExitStatus int    `json:"exit_status,omitempty"`
	HTTPStatus int    `json:"http_status,omitempty"`
	Output     string `json:"output,omitempty"` // standard output, or the body of the response
	Log        string `json:"log,omitempty"`    // standard error: shown on failure, never compared
	Faulted    bool   `json:"faulted,omitempty"`
	Restarts   int    `json:"restarts,omitempty"`
	Stopped    bool   `json:"stopped,omitempty"`    // it was still running when the schedule ended
	StoppedAt  string `json:"stopped_at,omitempty"` // where, such as "waiting for a message"
}

// A Schedule is one run of the actors.
type Schedule struct {
	Outcome Outcome       `json:"outcome"`
	Reason  string        `json:"reason,omitempty"`  // what the check said, or what broke
	Pattern string        `json:"pattern,omitempty"` // of a violation, such as "both read stock before either updated it"
	Token   string        `json:"token,omitempty"`   // replays it; a stress run has none
	History History       `json:"history,omitempty"`
	Actors  []ActorResult `json:"actors,omitempty"` // in the order of the timeline's columns

	// Full makes Timeline show every step, and shorten no list.
	Full bool `json:"-"`
}

// Actor returns the result of the named actor, or the zero value if there is none.
func (s Schedule) Actor(name string) ActorResult {
	for _, a := range s.Actors {
		if a.Actor == name {
			return a
		}
	}
	return ActorResult{}
}

// A Result is the verdict on a whole experiment. Its Schedule is the one that broke, or else the
// first that violated the check, or else the last that ran.
type Result struct {
	Schedule

	// Verdict is the Outcome, or Incomplete. It is the field to act on.
	Verdict Outcome `json:"verdict"`

	Schedules  int `json:"schedules"`  // how many ran
	Violations int `json:"violations"` // how many of those the check refused

	// Complete is true when nothing that was asked for is left to run: every schedule of an
	// exploration, or the one of a script or replay. Random and stress runs are never complete.
	Complete bool `json:"complete"`

	// Reduced is set if steps that commute were tried in one order only.
	Reduced bool `json:"reduced,omitempty"`

	// MaxSwitches is the bound that was asked for, if it left any schedule out.
	MaxSwitches *int `json:"max_switches,omitempty"`

	// ServerOrdered counts the schedules in which several waiters woke at once, so that the
	// server chose who went first.
	ServerOrdered int `json:"server_ordered,omitempty"`

	Seed  uint64   `json:"seed,omitempty"`  // of random and stress runs
	Notes []string `json:"notes,omitempty"` // what limits the verdict, such as a spent budget
}

// String is the report for a terminal: the verdict, its notes and, unless it held, the timeline.
func (r Result) String() string {
	var b strings.Builder
	switch {
	case r.Outcome == Held && r.Complete && r.MaxSwitches != nil:
		switches := strings.Replace(count(*r.MaxSwitches, "switch"), "hs", "hes", 1)
		fmt.Fprintf(&b, "held in every schedule with at most %s (%d)\n", switches, r.Schedules)
	case r.Outcome == Held && r.Complete && r.Reduced && r.Schedules == 1:
		b.WriteString("held in every schedule (1), since no two steps conflict\n")
	case r.Outcome == Held && r.Complete && r.Schedules == 1: // as after a script, which says nothing of other orders
		b.WriteString("held in this one schedule\n")
	case r.Outcome == Held && r.Complete:
		fmt.Fprintf(&b, "held in every schedule (%d)\n", r.Schedules)
	case r.Outcome == Held:
		fmt.Fprintf(&b, "held in the %s that ran; others remain\n", count(r.Schedules, "schedule"))
	case r.Outcome == Violated && r.Schedules == 1:
		fmt.Fprintf(&b, "violated: %s\n", r.Reason)
	case r.Outcome == Violated:
		fmt.Fprintf(&b, "violated in %d of %s run: %s\n", r.Violations, count(r.Schedules, "schedule"), r.Reason)
	default:
		fmt.Fprintf(&b, "broken: %s\n", r.Reason)
	}
	if r.Pattern != "" {
		fmt.Fprintf(&b, "pattern: %s\n", printable(r.Pattern))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "note: %s\n", note)
	}
	for _, a := range r.Actors {
		if a.StoppedAt != "" && r.Outcome == Held {
			fmt.Fprintf(&b, "note: in the last schedule, %s was stopped %s\n", printable(a.Actor), printable(a.StoppedAt))
		}
	}
	if timeline := r.Timeline(); r.Outcome != Held && timeline != "" {
		b.WriteString("\n" + timeline)
	}
	return b.String()
}

func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
