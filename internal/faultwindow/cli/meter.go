package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/hunt"
)

const eraseLine = "\r\x1b[K"

// meter follows a long run: on one line of a terminal, or with a line now and
// then in a log. It draws no bar, because an exploration learns its size as it goes.
type meter struct {
	w           io.Writer
	terminal    bool
	start, next time.Time
	violations  int
}

func newMeter(w io.Writer) *meter {
	m := &meter{w: w, start: time.Now()}
	if file, ok := w.(*os.File); ok {
		m.terminal = term.IsTerminal(int(file.Fd()))
	}
	m.next = m.start.Add(m.interval())
	return m
}

func (m *meter) interval() time.Duration {
	if m.terminal {
		return 200 * time.Millisecond
	}
	return 5 * time.Second
}

func (m *meter) show(p experiment.Progress) {
	if p.Last.Outcome == history.Violated {
		m.violations++
	}
	line := fmt.Sprintf("%d run, %d violated", p.Schedules, m.violations)
	if p.Pending > 0 {
		line += fmt.Sprintf(", at least %d to go", p.Pending)
	}
	if !time.Now().Before(m.next) {
		m.print(line)
	}
}

func (m *meter) showHunt(p hunt.Progress) {
	switch {
	case p.Total == 0:
		m.print(p.Doing)
	case p.Done == 0:
		m.print(fmt.Sprintf("%d pairs to try", p.Total))
	case !time.Now().Before(m.next):
		m.print(fmt.Sprintf("%d of %d pairs, %d found, about %s left", p.Done, p.Total, p.Findings, p.Left.Round(time.Second)))
	}
}

func (m *meter) print(line string) {
	m.next = time.Now().Add(m.interval())
	line = fmt.Sprint(time.Since(m.start).Round(time.Second), ": ", line)
	if m.terminal {
		fmt.Fprint(m.w, eraseLine+line)
	} else {
		fmt.Fprintln(m.w, line)
	}
}

func (m *meter) clear() {
	if m.terminal {
		fmt.Fprint(m.w, eraseLine)
	}
}
