// Package report presents the result of a run of the faultwindow command: as
// text, as JUnit XML, and as one HTML file that needs nothing else.
package report

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// Run is a result, with how it came about. It encodes to the output of --json.
type Run struct {
	history.Result
	// Saved names the files that hold the failing histories of a stress run.
	Saved []string `json:"saved,omitempty"`

	// Expect is the outcome that the file calls a pass, if that is not Held.
	Expect history.Outcome `json:"expect,omitempty"`
	File   string          `json:"file,omitempty"`
	// Title names the run among others, if its file does not.
	Title string `json:"-"`

	Command  string        `json:"-"` // explore, sample, replay or stress
	Duration time.Duration `json:"-"`
}

// Unfinished reports whether a search ended before it had a verdict on all that was asked.
func (r Run) Unfinished() bool { return r.Verdict == history.Incomplete }

// Passed reports whether the verdict is the one that the file expects.
func (r Run) Passed() bool { return r.Verdict == cmp.Or(r.Expect, history.Held) }

// Headline is the verdict on one line.
func (r Run) Headline() string {
	line, _, _ := strings.Cut(r.Text(), "\n")
	return line
}

var plainWord = regexp.MustCompile(`^[\w./][\w./-]*$`)

// Again is the command that shows the failure once more, if there is one.
func (r Run) Again() string {
	file := r.File
	if !plainWord.MatchString(file) {
		file = "'" + strings.ReplaceAll(file, "'", `'\''`) + "'"
	}
	switch {
	case r.Outcome == history.Held:
		return ""
	case r.Token != "":
		return fmt.Sprintf("faultwindow replay %s %s", file, r.Token)
	case r.Command == "stress" && r.Outcome == history.Violated:
		return fmt.Sprintf("faultwindow stress %s --runs %d --seed %d", file, r.Schedules, r.Seed)
	}
	return ""
}

// Text is the report for a terminal.
func (r Run) Text() string {
	text := r.String()
	if r.Expect != "" && r.Passed() {
		text = "as expected, " + text
	} else if r.Expect != "" {
		text = fmt.Sprintf("expected to be %s, but %s", r.Expect, text)
	}
	if r.Command == "replay" && r.Outcome == history.Held {
		text += "\n" + r.Timeline()
	}
	if len(r.Saved) > 0 {
		text += fmt.Sprintf("\nfailing histories saved: %d, the first as %s\n", len(r.Saved), r.Saved[0])
	}
	if again := r.Again(); again != "" {
		text += "\nto see it again: " + again + "\n"
	}
	return text
}
