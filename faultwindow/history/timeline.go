package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// The shape of a timeline.
const (
	timelineWidth = 116
	minColumn     = 24
	maxLines      = 6   // of one text in one cell
	foldFrom      = 11  // steps; a shorter schedule is best read whole,
	worthFolding  = 5   // unless so many of its steps can be folded
	maxShownRows  = 3   // of a query's answer
	maxShownSteps = 200 // half from the start, half from the end
	maxShownLog   = 20  // last lines of a failed actor's output
)

// An entry is some lines in one actor's column.
type entry struct {
	label, actor string
	texts        []string
}

// Folds is how many steps a timeline only counts.
func (s Schedule) Folds() int {
	n := len(s.History.filter(func(step Step) bool { return step.Folded }))
	if s.Full || len(s.History) < foldFrom && n < worthFolding {
		return 0
	}
	return n
}

// Timeline draws the schedule for a terminal, with one column for each actor. If it folds some
// steps, it gives each of the others one line.
func (s Schedule) Timeline() string {
	busy, folded := map[string]bool{}, s.Folds()
	for _, step := range s.History {
		if folded == 0 || !step.Folded {
			busy[step.Actor] = true
		}
	}
	limit := max(timelineWidth/max(len(busy), min(len(s.Actors), 2), 1)-3, minColumn)
	entries := s.entries(limit, folded)
	if len(entries) == 0 {
		return ""
	}
	widths := map[string]int{}
	for _, a := range s.Actors {
		widths[a.Actor] = uniseg.StringWidth(a.Actor)
	}
	for i, e := range entries {
		var lines []string
		for _, text := range e.texts {
			lines = append(lines, wrap(text, limit)...)
		}
		for _, line := range lines {
			widths[e.actor] = max(widths[e.actor], uniseg.StringWidth(line))
		}
		entries[i].texts = lines
	}
	var b strings.Builder
	row := func(label string, cell func(actor string) string) {
		line := fmt.Sprintf("%3s", label)
		for _, a := range s.Actors {
			text := cell(a.Actor)
			line += " │ " + text + strings.Repeat(" ", max(widths[a.Actor]-uniseg.StringWidth(text), 0))
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	row("", printable)
	row("", func(actor string) string { return strings.Repeat("─", widths[actor]) })
	ends, endLines := map[string][]string{}, 0
	for _, e := range entries {
		if e.label == "end" && folded > 0 {
			ends[e.actor], endLines = e.texts, max(endLines, len(e.texts))
			continue
		}
		for _, line := range e.texts {
			row(e.label, func(actor string) string { return map[string]string{e.actor: line}[actor] })
			e.label = ""
		}
	}
	for i, label := 0, "end"; i < endLines; i, label = i+1, "" {
		row(label, func(actor string) string { return append(ends[actor], make([]string, endLines)...)[i] })
	}
	if folded > 0 {
		fmt.Fprintf(&b, "    and %s that conflict with nothing\n", count(folded, "step"))
	}
	for _, a := range s.Actors {
		if log := strings.TrimSpace(a.Output + "\n" + a.Log); a.Error != "" && log != "" {
			lines := strings.Split(log, "\n")
			fmt.Fprintf(&b, "\noutput of %s:\n", printable(a.Actor))
			for _, line := range lines[max(len(lines)-maxShownLog, 0):] {
				fmt.Fprintf(&b, "    %.300s\n", printable(line))
			}
		}
	}
	return b.String()
}

func (s Schedule) entries(width, folded int) (entries []entry) {
	resumed := map[int][]entry{}
	levels := map[string]string{} // an actor's isolation level is shown when it changes
	for _, step := range s.History {
		if folded > 0 && (step.Folded || len(step.WaitedFor) == 0 && step.Fault == "" && step.Error == "") {
			if !step.Folded {
				entries = append(entries, entry{fmt.Sprint(step.Number), step.Actor, []string{step.oneLine(width)}})
			}
			entries = append(entries, resumed[step.Number]...)
			continue
		}
		if !s.Full {
			step = step.shortened()
		}
		e := entry{fmt.Sprint(step.Number), step.Actor, []string{step.Text()}}
		if step.Call.Body != "" {
			e.texts = append(e.texts, "  with "+step.Call.Body)
		}
		if len(step.Args) > 0 {
			e.texts = append(e.texts, "  with "+strings.Join(step.Args, ", "))
		}
		if step.Together {
			e.texts = append(e.texts, fmt.Sprintf("  at the same time as step %d", step.Number-1))
		}
		if level := step.Isolation; level != "" && level != cmp.Or(levels[step.Actor], "read committed") {
			e.texts, levels[step.Actor] = append(e.texts, "  under "+level), level
		}
		if len(step.WaitedFor) > 0 {
			e.texts = append(e.texts, "  … waits for "+strings.Join(step.WaitedFor, ", "))
			later := entry{"", step.Actor, append([]string{fmt.Sprintf("… step %d resumes", step.Number)}, step.answer()...)}
			resumed[step.ResumedAfter] = append(resumed[step.ResumedAfter], later)
		} else {
			e.texts = append(e.texts, step.answer()...)
		}
		entries = append(append(entries, e), resumed[step.Number]...)
	}
	if n := len(entries); n > maxShownSteps && !s.Full {
		gap := entry{"⋮", entries[maxShownSteps/2].actor, []string{count(n-maxShownSteps, "step") + " not shown"}}
		entries = slices.Replace(entries, maxShownSteps/2, n-maxShownSteps/2, gap)
	}
	for _, a := range s.Actors {
		var texts []string
		if a.Restarts > 0 {
			texts = append(texts, "after "+count(a.Restarts, "restart"))
		}
		if a.StoppedAt != "" {
			texts = append(texts, "stopped "+a.StoppedAt)
		}
		if a.HTTPStatus != 0 {
			texts = append(texts, fmt.Sprintf("HTTP %d", a.HTTPStatus))
		}
		if a.Error != "" {
			texts = append(texts, "failed: "+a.Error)
		} else if output := strings.TrimSpace(a.Output); output != "" {
			texts = append(texts, "output: "+output)
		}
		if len(texts) > 0 && folded > 0 && a.Error == "" {
			texts = []string{cut(strings.Join(texts, ", "), width)}
		}
		if len(texts) > 0 {
			entries = append(entries, entry{"end", a.Actor, texts})
		}
	}
	return entries
}

// answer says what came of a step.
func (s Step) answer() []string {
	var lines []string
	add := func(when bool, text string) {
		if when {
			lines = append(lines, "  "+text)
		}
	}
	for _, row := range s.Rows[:min(len(s.Rows), maxShownRows)] {
		add(true, "→ "+strings.Join(row, ", "))
	}
	add(len(s.Rows) > maxShownRows, "→ "+count(max(s.Affected, int64(len(s.Rows))), "row")+" in all")
	add(len(s.Rows) == 0 && strings.ContainsAny(s.Tag, "0123456789"), "→ "+count(s.Affected, "row"))
	add(s.Tag == "ROLLBACK" && s.Matches("commit"), "→ rolled back")
	add(s.Call.Status != 0, strings.TrimSpace(fmt.Sprintf("→ %d %s", s.Call.Status, s.Call.Reply)))
	add(s.Error != "", "→ "+strings.TrimSpace(s.SQLState+" "+s.Error))
	add(s.Message.Redelivered && (s.Kind == Deliver || s.Kind == Get), "→ redelivered")
	add(s.Empty, "→ empty")
	add(s.Unrouted, "→ reached no queue")
	add(s.Confirmed, "→ confirmed")
	add(s.Requeued, "→ requeued")
	add(s.Fault == Kill && s.Unsent, "✂ killed before this step")
	add(s.Fault == Kill && !s.Unsent, "✂ killed before it heard the answer")
	add(s.Fault != "" && s.Fault != Kill, "✂ "+string(s.Fault)+": connection cut")
	return lines
}

// printable keeps data from moving the cursor or colouring the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// wrap breaks text into lines of at most width cells, at spaces where it can.
func wrap(text string, width int) []string {
	var lines []string
	line, state := "", -1
	for rest := printable(text); rest != ""; {
		var cluster string
		cluster, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if uniseg.StringWidth(line+cluster) > width {
			if len(lines) == maxLines-1 {
				return append(lines, line+"…")
			}
			cut := strings.LastIndexByte(line+cluster, ' ')
			if cut < len(line)/2 {
				cut = len(line)
			}
			lines, line, cluster = append(lines, line[:cut]), "    "+strings.TrimLeft(line[cut:]+cluster, " "), ""
		}
		line += cluster
	}
	return append(lines, line)
}
