package plan

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/tocsin/tocsin/internal/monitor"
)

// maxLines bounds each list in a text, so that a plan fits a comment on a pull request. The JSON has all.
const maxLines = 100

// WriteText writes the plan for a terminal.
func (p *Plan) WriteText(w io.Writer) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	p.writeChanges(table)
	for _, warning := range p.Warnings[:min(len(p.Warnings), maxLines)] {
		fmt.Fprintln(table, "warning:", oneLine(warning))
	}
	if len(p.Unset) > 0 {
		fmt.Fprintln(table, "not compared:", oneLine(strings.Join(p.Unset, " ")))
	}
	if p.Replay != nil {
		p.Replay.write(table)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(w, trailingSpaces.ReplaceAllString(text.String(), ""))
	return err
}

var trailingSpaces, backticks = regexp.MustCompile(`(?m) +$`), regexp.MustCompile("`+")

// WriteMarkdown puts the text in a block of code, where nothing in it is markup or a mention.
func (p *Plan) WriteMarkdown(w io.Writer) error {
	const maxComment = 60_000
	var text strings.Builder
	if err := p.WriteText(&text); err != nil {
		return err
	}
	body, fence := text.String(), "```"
	if len(body) > maxComment {
		body = body[:strings.LastIndex(body[:maxComment], "\n")+1] + "… cut short: `tocsin plan` has all\n"
	}
	for _, run := range backticks.FindAllString(body, -1) {
		fence = max(fence, run+"`")
	}
	summary := fmt.Sprintf("Services: %d added, %d changed, %d removed.", len(p.Added), len(p.Changed), len(p.Removed))
	if p.Replay != nil {
		summary += " **" + strings.ToUpper(p.Replay.headline()[:1]) + p.Replay.headline()[1:] + ".**"
	}
	_, err := fmt.Fprintf(w, "### tocsin plan\n\n%s\n\n%sdiff\n%s%[2]s\n", summary, fence, body)
	return err
}

func (p *Plan) writeChanges(w io.Writer) {
	lines := 0
	line := func(sign, name string, changes []monitor.Difference, notes []string) {
		var parts []string
		for _, d := range changes {
			parts = append(parts, strings.TrimPrefix(d.String(), "alert."))
		}
		fmt.Fprintf(w, "%s %s\t%s\n", sign, name, oneLine(strings.Join(append(parts, notes...), "; ")))
		lines++
	}
	for i, services := range [][]ServiceChange{p.Changed, p.Removed, p.Added, p.Rerouted} {
		sign := "~-+~"[i : i+1]
		// A removal with a note is one of a service that is down.
		services = slices.SortedStableFunc(slices.Values(services), func(a, b ServiceChange) int { return min(len(b.Notes), 1) - min(len(a.Notes), 1) })
		for _, c := range services[:min(len(services), maxLines)] {
			line(sign, c.Service, c.Changes, c.Notes)
		}
		if more := len(services) - maxLines; more > 0 {
			fmt.Fprintf(w, "%s and %d more\t\n", sign, more)
		}
	}
	for _, o := range p.Others {
		line(map[string]string{added: "+", changed: "~", removed: "-"}[o.Action], strings.TrimSpace(o.Kind+" "+o.Name), o.Changes, nil)
	}
	if lines == 0 {
		fmt.Fprintln(w, "nothing changes")
	}
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

func (r *Replayed) headline() string {
	if !r.From.Before(r.To) {
		return "no history could be replayed"
	}
	length := r.To.Sub(r.From)
	over := "over the last " + monitor.Duration(length.Round(time.Second)).String()
	if length >= 2*monitor.Day-time.Hour {
		over = fmt.Sprintf("over the last %d days", length.Round(monitor.Day)/monitor.Day)
	}
	pages := fmt.Sprintf("%s %d", count(r.Before, "page becomes", "pages become"), r.After)
	if r.Before == r.After {
		pages = count(r.After, "page", "pages") + ", as before"
	}
	// The counts leave these out, and must not pass for the whole.
	if left := len(slices.DeleteFunc(slices.Clone(r.Services), func(l ReplayedService) bool { return l.Replayed })); left > 0 {
		pages += "; " + count(left, "service is", "services are") + " not replayed"
	}
	return over + ": " + pages
}

func (r *Replayed) write(w io.Writer) {
	fmt.Fprintf(w, "\n%s\n", r.headline())
	lines := 0
	for _, replayed := range []bool{true, false} {
		for _, l := range r.Services {
			if effects := l.Effects(); l.Replayed == replayed && len(effects) > 0 {
				if lines++; lines <= maxLines {
					fmt.Fprintf(w, "  %s\t%s\n", l.Service, oneLine(strings.Join(effects, "; ")))
				}
			}
		}
	}
	if lines > maxLines {
		fmt.Fprintf(w, "  and %d more\n", lines-maxLines)
	}
}

// Effects says in words how the service's past would have differed, and what could not be replayed.
func (l ReplayedService) Effects() (parts []string) {
	say := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	if len(l.Longest) > 0 {
		say(true, "%s unannounced (the longest %s, on %s)", count(l.Missed, "outage goes", "outages go"),
			seconds(l.Longest[0].Seconds), l.Longest[0].StartedAt.UTC().Format("2006-01-02 15:04 UTC"))
	}
	say(l.Merged > 0, "%s part of the one before", count(l.Merged, "outage becomes", "outages become"))
	more := l.After - (l.Before - l.Missed - l.Merged)
	say(more > 0, "%s announced", count(more, "more is", "more are"))
	say(l.Later.Count > 0, "%s later", l.Later)
	say(l.Sooner.Count > 0, "%s sooner", l.Sooner)
	for _, t := range l.Told {
		say(t.Before != t.After, "%s is told of %d, not %d", t.Channel, t.After, t.Before)
	}
	for _, why := range l.NotReplayed {
		say(true, "not replayed: %s", why)
	}
	return parts
}

func (m Moved) String() string {
	by := seconds(m.MostSeconds)
	if m.LeastSeconds != m.MostSeconds {
		by = seconds(m.LeastSeconds) + " to " + by
	}
	return count(m.Count, "is", "are") + " announced " + by
}

func seconds(n float64) string { return monitor.Duration(n * float64(time.Second)).String() }

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
