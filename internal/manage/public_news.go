package manage

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// PublicIncident leaves out the reason, and a note its author.
type PublicIncident struct {
	ID                 int64
	Service, Label     string
	StartedAt, EndedAt time.Time
	// Down is set once it has ended, and RevisedAt once a note has been deleted.
	Down      time.Duration
	RevisedAt time.Time
	// Unwatched is set if it ended with the checks, and not with a recovery.
	Unwatched bool
	// Notes are newest first.
	Notes []PublicNote
}

// PublicNote is what someone wrote for the status page.
type PublicNote struct {
	ID   int64
	Text string
	At   time.Time
}

// Extent is how much of a page's news is wanted.
type Extent struct {
	Since time.Time
	// Ongoing bounds the outages that go on, and Others each other list.
	Ongoing, Others int
}

// Incidents returns the latest of the services that are down, and of those that have ended.
func (p *Public) Incidents(ctx context.Context, extent Extent) (ongoing, past []PublicIncident, _ error) {
	open, err := p.store.LatestIncidents(ctx, time.Time{}, p.has, extent.Ongoing)
	if err != nil {
		return nil, nil, err
	}
	ended, err := p.store.LatestIncidents(ctx, extent.Since, p.has, extent.Others)
	if err != nil {
		return nil, nil, err
	}
	var ids []int64
	all := slices.Concat(open, ended)
	all = slices.DeleteFunc(all, func(i monitor.Incident) bool {
		seen := slices.Contains(ids, i.ID) // It may have ended between the two looks.
		ids = append(ids, i.ID)
		return seen
	})
	notes, err := p.store.PublicNotes(ctx, ids, noteBytesShown)
	for _, i := range all {
		svc := p.Named(i.Service)
		shown := PublicIncident{ID: i.ID, Service: i.Service, Label: svc.Label, StartedAt: i.StartedAt, EndedAt: i.EndedAt, Unwatched: i.Unwatched, RevisedAt: i.RevisedAt}
		for _, n := range slices.Backward(notes[i.ID]) {
			shown.Notes = append(shown.Notes, PublicNote{n.ID, n.Text, n.CreatedAt})
		}
		// The lists go by the same states as the rows, although those were read a moment before.
		switch state := p.found.states[i.Service]; {
		case svc.Outage && (i.EndedAt.IsZero() || i.EndedAt.After(p.found.readAt)):
			shown.EndedAt = time.Time{}
			ongoing = append(ongoing, shown)
		case !i.EndedAt.IsZero() && i.Spent != nil:
			shown.Down = i.Spent.Down
			past = append(past, shown)
		case p.catalog.Services[i.Service].Paused && state != nil:
			measured, err := p.store.UptimeOver(ctx, i.Service, []monitor.Span{i.Span()})
			if err != nil {
				return nil, nil, err
			}
			shown.EndedAt, shown.Unwatched, shown.Down = state.Since, true, measured.Down
			past = append(past, shown)
		}
	}
	return ongoing, past, err
}

// PublicWindow is an occurrence of a maintenance window.
type PublicWindow struct {
	// Key is the same each time that the occurrence is shown.
	Key string
	Occurrence
	// Services has the labels of the first that it covers, and is empty if it covers all.
	// Others counts the rest. Names has the names of those first ones, also if it covers all.
	Services, Names []string
	Others          int
}

// PublicClock is the layout of a time in a feed or a mail.
const PublicClock = "2006-01-02 15:04 UTC"

// Describe says when it is, and what it covers.
func (w PublicWindow) Describe() string {
	services := cmp.Or(strings.Join(w.Services, ", "), "All services")
	if w.Others > 0 {
		services += fmt.Sprintf(" and %d more", w.Others)
	}
	return fmt.Sprintf("%s to %s: %s", w.Start.UTC().Format(PublicClock), w.End.UTC().Format(PublicClock), services)
}

// Maintenance returns the next occurrence of each window that covers a public service, and
// the latest that have taken place.
func (p *Public) Maintenance(ctx context.Context, extent Extent) (planned, past []PublicWindow, _ error) {
	known, err := p.store.Past(ctx, nil, extent.Since)
	if err != nil || len(known.WindowEras) == 0 {
		return nil, nil, err
	}
	byGroup, present := map[string][]string{}, map[string]*monitor.Window{}
	for _, svc := range p.Services {
		byGroup[svc.Group] = append(byGroup[svc.Group], svc.Name)
	}
	for _, w := range p.catalog.Windows {
		present[w.Name] = w
	}
	lastOf := map[string]PublicWindow{}
	for _, w := range known.WindowEras {
		shown, covers := p.showWindow(w.Window, byGroup)
		if !covers {
			continue
		}
		shown.Title = publicTitle(w.Window, present[w.Name])
		at := func(start, end time.Time) PublicWindow {
			shown.Start, shown.End = start, end
			shown.Key = fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, w.Name, start.Unix())))
			return shown
		}
		if start, end, ok := w.Next(p.At); ok && w.Until.IsZero() && start.Sub(p.At) <= PlannedAhead {
			planned = append(planned, at(start, end))
		}
		// An occurrence that goes on through an edit has not ended with it.
		resumedFrom := w.Since
		if cut, found := lastOf[w.Name]; found && cut.End.Equal(w.Since) && inProgress(w.Window, w.Since) {
			resumedFrom = cut.Start
			past = slices.DeleteFunc(past, func(other PublicWindow) bool { return other.Key == cut.Key })
		}
		for _, span := range w.Latest(monitor.Span{From: extent.Since, To: p.At}.Within(w.Since, w.Until), pastOfEachShown) {
			if span.From.Equal(w.Since) {
				span.From = resumedFrom
			}
			if span.To.Before(p.At) {
				lastOf[w.Name] = at(span.From, span.To)
				past = append(past, lastOf[w.Name])
			}
		}
	}
	slices.SortStableFunc(planned, func(a, b PublicWindow) int { return a.Start.Compare(b.Start) })
	slices.SortStableFunc(past, func(a, b PublicWindow) int { return b.Start.Compare(a.Start) })
	return planned[:min(len(planned), extent.Others)], past[:min(len(past), extent.Others)], nil
}

func inProgress(w *monitor.Window, at time.Time) bool {
	start, _, ok := w.Next(at)
	return ok && !start.After(at)
}

// publicTitle is what to call a window as it was then. A title that its planner has since
// taken back, or replaced, is gone from the past too. present is nil for a deleted window.
func publicTitle(then, present *monitor.Window) string {
	present = cmp.Or(present, then)
	if !then.Public || !present.Public || present.Title != then.Title {
		return "Maintenance"
	}
	return cmp.Or(then.Title, "Maintenance")
}

func (p *Public) showWindow(w *monitor.Window, byGroup map[string][]string) (shown PublicWindow, covers bool) {
	private := func(name string) bool { return !p.has(name) }
	lists := [][]string{slices.DeleteFunc(slices.Clone(w.Services), func(name string) bool {
		return private(name) || slices.Contains(w.Groups, p.catalog.Services[name].Group)
	})}
	for _, group := range w.Groups {
		lists = append(lists, byGroup[group])
	}
	if len(w.Services)+len(w.Groups) == 0 {
		lists = slices.Collect(maps.Values(byGroup))
	}
	total := 0
	for _, names := range lists {
		total += len(names)
		for _, name := range names[:min(len(names), namesShown-len(shown.Services))] {
			shown.Services, shown.Names = append(shown.Services, p.catalog.Services[name].Label()), append(shown.Names, name)
		}
	}
	shown.Others = total - len(shown.Services)
	if total == len(p.Services) && total > 1 {
		shown.Services, shown.Others = nil, 0
	}
	return shown, total > 0
}
