package subscribers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	// lookBack is how long after its end an incident is still read, for a late note or update.
	lookBack = 7 * monitor.Day
	// mostRead bounds each list of incidents or maintenance.
	mostRead = 1000
)

// What a bulletin's key ends in, where another bulletin follows from that.
const planned, cancelled = "/planned", "/cancelled"

// news is one bulletin that a page gives rise to.
type news struct {
	monitor.Bulletin
	// standing is set for what is still so, and therefore news however long ago it began.
	standing bool
}

// newsOf lists what a page says, oldest first.
func newsOf(ctx context.Context, public *manage.Public) ([]news, error) {
	extent := manage.Extent{Since: public.At.Add(-lookBack), Ongoing: mostRead, Others: mostRead}
	unresolved, resolved, unwritten := public.Written(ctx, extent)
	ongoing, past, unread := public.Incidents(ctx, extent)
	coming, done, err := public.Maintenance(ctx, extent)
	var all []news
	for _, w := range slices.Concat(unresolved, resolved) {
		all = append(all, newsOfWritten(w)...)
	}
	for _, i := range slices.Concat(ongoing, past) {
		all = append(all, newsOfOutage(i)...)
	}
	for _, w := range slices.Concat(coming, done) {
		all = append(all, newsOfWindow(w, public.At))
	}
	slices.SortStableFunc(all, func(a, b news) int { return a.At.Compare(b.At) })
	return all, cmp.Or(unwritten, unread, err)
}

func clock(t time.Time) string { return t.UTC().Format(manage.PublicClock) }

func newsOfWritten(w manage.PublicWritten) (all []news) {
	var labels []string
	for _, svc := range w.Affected {
		labels = append(labels, svc.Label)
	}
	about := w.Impact.Word()
	if len(labels) > 0 {
		about += ": " + strings.Join(labels, ", ")
	}
	for i, u := range w.Updates {
		all = append(all, news{Bulletin: monitor.Bulletin{
			Key: fmt.Sprint("written/", w.ID, "/", i+1), At: u.At,
			Subject: u.Stage.Word() + ": " + w.Title, Text: u.Text + "\n\n" + clock(u.At) + ". " + about,
		}})
	}
	return all
}

func newsOfOutage(i manage.PublicIncident) []news {
	outage := monitor.Bulletin{
		Key: fmt.Sprint("outage/", i.ID, "/began"), At: i.StartedAt, Automatic: true,
		Subject: i.Label + " is down", Text: "Since " + clock(i.StartedAt) + ".",
	}
	if !i.EndedAt.IsZero() {
		outage.Key, outage.At = fmt.Sprint("outage/", i.ID, "/ended"), i.EndedAt
		outage.Subject, outage.Text = i.Label+" is up again", fmt.Sprintf("It was down from %s to %s.", clock(i.StartedAt), clock(i.EndedAt))
	}
	if i.Unwatched {
		// A pause leaves the incident open, so its end may be still to tell.
		outage.Key = fmt.Sprint("outage/", i.ID, "/unwatched")
		outage.Subject, outage.Text = i.Label+" is no longer checked", fmt.Sprintf("It was down from %s until its checks stopped, at %s.", clock(i.StartedAt), clock(i.EndedAt))
	}
	all := []news{{outage, i.EndedAt.IsZero()}}
	for _, n := range i.Notes {
		all = append(all, news{Bulletin: monitor.Bulletin{
			Key: fmt.Sprint("note/", n.ID), At: n.At, Subject: "Update on " + i.Label, Text: n.Text + "\n\n" + clock(n.At),
		}})
	}
	return all
}

func newsOfWindow(w manage.PublicWindow, now time.Time) news {
	b := monitor.Bulletin{Key: "maintenance/" + w.Key, At: w.Start, Automatic: true, Text: w.Describe()}
	switch {
	case w.Start.After(now):
		b.Key, b.Subject = b.Key+planned, "Planned: "+w.Title
	case w.End.After(now):
		b.Key, b.Subject = b.Key+"/began", "In progress: "+w.Title
	default:
		b.Key, b.Subject, b.At = b.Key+"/ended", "Completed: "+w.Title, w.End
	}
	return news{b, w.End.After(now)}
}

func cancelledKey(announced string) string { return strings.TrimSuffix(announced, planned) + cancelled }

// cancellation is the news that maintenance which was announced is no longer planned.
func cancellation(announced monitor.Bulletin) news {
	return news{monitor.Bulletin{
		Key: cancelledKey(announced.Key), At: announced.At, Automatic: true,
		Subject: "Cancelled: " + strings.TrimPrefix(announced.Subject, "Planned: "), Text: "It was planned for " + clock(announced.At) + ".",
	}, true}
}
