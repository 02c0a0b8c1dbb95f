package fence

import (
	"fmt"
	"regexp"

	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

// A command can also come as data, in an argument or by way of a table, to code that runs strings as
// SQL. Nothing shows which string that code will run. So an experiment may have such code, or data
// that reads as a forbidden command, but not both.

var commandLike = regexp.MustCompile(`(?is)^\s*(alter|create|drop|grant|revoke|comment)\s.*\b(database|system|tablespace)\b`)

// AllowsArgument reports whether a value may be bound to a statement.
func (f *Fence) AllowsArgument(value []byte) bool {
	if !commandLike.Match(value) {
		return true
	}
	err := f.noteData(string(value))
	f.keep(err)
	return err == nil
}

func (f *Fence) noteData(text string) error {
	if !commandLike.MatchString(text) {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, st := range sqltext.Split(text) {
		if cause := f.judge(clause{words: st.Words}); cause != "" {
			f.asData = fmt.Errorf("%w (it came as data, and the experiment runs strings as SQL)", refuse(st.Text, cause))
		}
	}
	if f.runsStrings {
		return f.asData
	}
	return nil
}

func (f *Fence) noteRunsStrings() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.runsStrings = true
	return f.asData
}
