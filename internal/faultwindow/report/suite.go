package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// A Suite is several runs, with one verdict.
type Suite struct {
	// Verdict is Held if each run passed, and otherwise that of the worst one.
	Verdict history.Outcome `json:"verdict"`
	Runs    []Run           `json:"experiments"`
	Notes   []string        `json:"notes,omitempty"`

	Command string `json:"-"`
	Title   string `json:"-"`
	Summary string `json:"-"` // one sentence
}

// NewSuite sums runs up.
func NewSuite(command, title string, runs []Run) Suite {
	s := Suite{Verdict: history.Held, Runs: runs, Command: command, Title: title}
	worse := []history.Outcome{history.Held, history.Incomplete, history.Violated, history.Broken}
	passed := 0
	for _, r := range runs {
		verdict := r.Verdict
		if r.Passed() {
			verdict, passed = history.Held, passed+1
		} else if verdict == history.Held { // an expectation was violated
			verdict = history.Violated
		}
		s.Verdict = worse[max(slices.Index(worse, s.Verdict), slices.Index(worse, verdict))]
	}
	s.Summary = fmt.Sprintf("%d of %d experiments passed", passed, len(runs))
	return s
}

// Single is the suite of one run, with that run's own verdict.
func Single(r Run) Suite {
	return Suite{Verdict: r.Verdict, Runs: []Run{r}, Command: r.Command, Title: r.File}
}

// Text has the whole report of each run that did not pass, and then a line for each run.
func (s Suite) Text() string {
	var b strings.Builder
	for _, r := range s.Runs {
		if !r.Passed() {
			fmt.Fprintf(&b, "%s: %s\n", r.File, r.Text())
		}
	}
	for _, r := range s.Runs {
		fmt.Fprintf(&b, "%s %s: %s\n", map[bool]string{true: "ok  ", false: "FAIL"}[r.Passed()], r.File, r.Headline())
	}
	for _, note := range s.Notes {
		fmt.Fprintf(&b, "note: %s\n", note)
	}
	return b.String() + s.Summary + "\n"
}
