package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tocsin/tocsin/faultwindow/history"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	styleSource string
)

// shownRows is how many rows of an answer a card shows before it folds them.
const shownRows = 5

// page is the timeline laid out on a grid. Its first row has the actors' names
// and its first column the steps' numbers.
type page struct {
	Run
	Alone  bool // it is the only run of its file
	Took   time.Duration
	Cards  []card
	Arrows []arrow
	Waits  []wait
	// LastRow is for how each actor ended.
	LastRow int
}

// card shows a step. One that waited has two: what it asked, and later its answer.
type card struct {
	history.Step
	Row, Column     int
	Asks, Answers   bool
	Shown, Unlisted [][]string
	Others          history.History // in place of its own step, those that conflict with nothing
}

// arrow runs between the middles of two lanes, given in per cent of the width.
type arrow struct {
	Row      int
	From, To float64
	Label    string
	Frees    bool
}

// wait is the stretch of a lane in which its actor is blocked.
type wait struct{ Column, FromRow, ToRow int }

// WriteHTML writes the runs as a page with no script and no outside resource. Without a Summary, there must be one.
func (s Suite) WriteHTML(w io.Writer) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"column": func(lane int) int { return lane + 2 },
		"middle": func(a arrow) float64 { return (a.From + a.To) / 2 },
		"join":   strings.Join,
		"trim":   trimLines,
		"window": describeWindow,
		"number": func(index int) int { return index + 1 },
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	var pages []*page
	for _, r := range s.Runs {
		p := &page{Run: r, Alone: s.Summary == "", Took: r.Duration.Round(time.Millisecond), LastRow: 2}
		p.layOut()
		pages = append(pages, p)
	}
	return t.Execute(w, struct {
		Suite
		Style template.CSS
		Pages []*page
	}{s, template.CSS(styleSource), pages}) //nolint:gosec // The style sheet is our own.
}

// trimLines keeps the indentation of the first line, which may be part of a table.
func trimLines(text string) string {
	return strings.TrimLeft(strings.TrimRightFunc(text, unicode.IsSpace), "\r\n")
}

func describeWindow(fault history.Fault) string {
	return map[history.Fault]string{
		history.BeforeCommit:  "The server never got this.",
		history.AfterCommit:   "The server's answer never arrived.",
		history.BeforePublish: "The broker never got this message.",
		history.BeforeConfirm: "The broker took the message, and its confirm never arrived.",
		history.BeforeRequest: "The service never got this.",
		history.AfterRequest:  "The service carried it out, and its answer never arrived.",
		history.BeforeAck:     "The broker never got this, so the message returns to its queue.",
	}[fault]
}

func (p *page) layOut() {
	var blocked []card
	folds := p.Folds() > 0
	for _, step := range p.History {
		if folds && step.Folded && !slices.ContainsFunc(blocked, func(c card) bool { return c.ResumedAfter == step.Number }) {
			p.fold(step)
			continue
		}
		c := p.addCard(step, true, len(step.WaitedFor) == 0)
		for _, holder := range step.WaitedFor {
			p.addArrow(step.Actor, holder, step.Actor+" waits for "+holder, false)
		}
		if !c.Answers {
			blocked = append(blocked, c)
		}
		blocked = slices.DeleteFunc(blocked, func(c card) bool {
			if c.ResumedAfter != step.Number {
				return false
			}
			if slices.Contains(c.WaitedFor, step.Actor) {
				p.addArrow(step.Actor, c.Actor, step.Actor+" lets "+c.Actor+" go on", true)
			}
			p.Waits = append(p.Waits, wait{c.Column, c.Row, p.LastRow})
			p.addCard(c.Step, false, true)
			return true
		})
	}
	for _, c := range blocked {
		p.Waits = append(p.Waits, wait{c.Column, c.Row, p.LastRow})
	}
}

// fold adds a step to the card that holds its actor's run of such steps.
func (p *page) fold(step history.Step) {
	last := len(p.Cards) - 1
	if last < 0 || p.Cards[last].Others == nil || p.Cards[last].Actor != step.Actor {
		p.addCard(step, false, false)
		last++
	}
	p.Cards[last].Others = append(p.Cards[last].Others, step)
}

func (p *page) addCard(step history.Step, asks, answers bool) card {
	shown := min(len(step.Rows), shownRows)
	c := card{Step: step, Row: p.LastRow, Column: p.lane(step.Actor) + 2, Asks: asks, Answers: answers, Shown: step.Rows[:shown], Unlisted: step.Rows[shown:]}
	p.Cards = append(p.Cards, c)
	p.LastRow++
	return c
}

func (p *page) addArrow(from, to, label string, frees bool) {
	if p.lane(from) < 0 || p.lane(to) < 0 || from == to {
		return
	}
	middle := func(actor string) float64 { return 100 * (float64(p.lane(actor)) + 0.5) / float64(len(p.Actors)) }
	p.Arrows = append(p.Arrows, arrow{p.LastRow, middle(from), middle(to), label, frees})
	p.LastRow++
}

func (p *page) lane(actor string) int {
	return slices.IndexFunc(p.Actors, func(a history.ActorResult) bool { return a.Actor == actor })
}
