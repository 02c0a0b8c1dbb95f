package hunt

import (
	"fmt"
	"strings"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/report"
)

// A Kind is the harm that a finding does.
type Kind string

// The kinds of finding.
const (
	WrongData   Kind = "wrong data"
	Crash       Kind = "half done or done twice"
	Deadlock    Kind = "deadlock"
	ServerError Kind = "server error"
)

// kinds is the order of a report.
var kinds = []Kind{WrongData, Crash, Deadlock, ServerError}

// Result encodes to the output of --json.
type Result struct {
	Verdict  history.Outcome `json:"verdict"`
	Reason   string          `json:"reason,omitempty"` // why it is broken
	Findings []Finding       `json:"findings"`

	Requests  int       `json:"requests"`
	Shapes    int       `json:"shapes"`
	Pairs     int       `json:"pairs"` // that were raced
	Apart     int       `json:"apart"` // pairs that do not both succeed and conflict in any state that was tried
	Schedules int       `json:"schedules"`
	Untried   []Untried `json:"untried,omitempty"`
	Notes     []string  `json:"notes,omitempty"`
}

// A Finding is a race, as the run of its saved file showed it.
type Finding struct {
	Requests  []string `json:"requests"`
	Kind      Kind     `json:"kind"`
	Also      []string `json:"also,omitempty"`      // other pairs that show the same race
	Variables []string `json:"variables,omitempty"` // that the file needs
	report.Run
}

// Untried is a pair on which there is no verdict.
type Untried struct {
	Requests []string `json:"requests"`
	Cause    string   `json:"cause"`
}

// conclude gives the verdict, and takes the secrets out of what is reported.
func (h *hunter) conclude() {
	r, hider := &h.result, h.secrets().Hider()
	hide := func(texts []string) {
		for i := range texts {
			texts[i] = hider(texts[i])
		}
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		hide(f.Requests)
		hide(f.Also)
		f.Title = fmt.Sprintf("%s: %s", f.Kind, strings.Join(f.Requests, " × "))
		if len(f.Also) > 0 {
			f.Notes = append(f.Notes, "the same race shows in "+strings.Join(f.Also, "; "))
		}
		if len(f.Variables) > 0 {
			f.Notes = append(f.Notes, "its file needs these variables, with the values that the client sent: "+strings.Join(f.Variables, ", "))
		}
	}
	for i := range r.Untried {
		hide(r.Untried[i].Requests)
		r.Untried[i].Cause = hider(r.Untried[i].Cause)
	}
	switch hide(r.Notes); {
	case len(r.Findings) > 0:
		r.Verdict = history.Violated
	case len(r.Untried) > 0:
		r.Verdict = history.Incomplete
	default:
		r.Verdict = history.Held
	}
}

// Suite is the result as the reports show it.
func (r Result) Suite(file string) report.Suite {
	s := report.Suite{Verdict: r.Verdict, Command: "hunt", Title: file, Notes: r.Notes}
	for _, f := range r.Findings {
		s.Runs = append(s.Runs, f.Run)
	}
	s.Summary = fmt.Sprintf("%s in %s, from %s of %s", count(len(r.Findings), "finding"), count(r.Pairs, "pair"), count(r.Requests, "request"), count(r.Shapes, "shape"))
	if r.Verdict == history.Broken {
		s.Summary = r.Reason
	}
	var causes []string
	pairs := map[string][]string{}
	for _, u := range r.Untried {
		if pairs[u.Cause] == nil {
			causes = append(causes, u.Cause)
		}
		pairs[u.Cause] = append(pairs[u.Cause], strings.Join(u.Requests, " × "))
	}
	for _, cause := range causes {
		which := pairs[cause][0]
		if n := len(pairs[cause]); n > 1 {
			which = fmt.Sprintf("%d pairs, such as %s", n, which)
		}
		s.Notes = append(s.Notes, fmt.Sprintf("no verdict on %s: %s", which, cause))
	}
	if len(r.Untried) > 0 {
		s.Summary += fmt.Sprintf("; %s could not be tried", count(len(r.Untried), "pair"))
	}
	return s
}

// Text is the report for a terminal.
func (r Result) Text() string {
	var b strings.Builder
	for i, f := range r.Findings {
		fmt.Fprintf(&b, "%d. %s\n%s\n", i+1, f.Title, f.Text())
	}
	s := r.Suite("")
	for _, note := range s.Notes {
		fmt.Fprintf(&b, "note: %s\n", note)
	}
	fmt.Fprintln(&b, s.Summary)
	for i, f := range r.Findings {
		fmt.Fprintf(&b, "%3d. %s\n", i+1, f.Title)
	}
	return b.String()
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
