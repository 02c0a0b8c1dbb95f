package web

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
	"github.com/tocsin/tocsin/internal/web/page"
)

func editWindow(v *visit) (err error) {
	e := &editor{Back: "/maintenance"}
	stored, title := &monitor.Window{Services: v.r.URL.Query()["service"]}, "Plan maintenance"
	if v.name() != "" {
		stored, err = v.manage.WindowToEdit(v.ctx, v.who, v.name())
		if err != nil {
			return err
		}
		e.meta = stored.Meta
		title, e.Version = "Edit "+page.Isolate(cmp.Or(stored.Title, "maintenance")), stored.Meta.Version
		e.Remove = &removal{"/maintenance/" + stored.Name + "/delete", "Delete", "Delete this window? Maintenance that has passed stays in the figures."}
	}
	offer, err := v.windowOffer()
	if err != nil {
		return err
	}
	draft := windowDraftOf(stored)
	e.frame, e.Form = v.frame("maintenance", title), draft.form(offer)
	e.stored = func() *form.Form { return windowDraftOf(stored).form(offer) }
	e.save = func(version int64) (err error) {
		if err := draft.check(stored, time.Now()); err != nil {
			return err
		}
		if v.name() == "" {
			_, err = v.manage.CreateWindow(v.ctx, v.who, draft.window())
		} else {
			_, err = v.manage.UpdateWindow(v.ctx, v.who, draft.window(), version)
		}
		if err != nil {
			return err
		}
		return v.done(nil, "/maintenance", "Saved.")
	}
	return v.edit(e)
}

// Past mostTicks services, their names are typed.
const mostTicks = 300

// windowOffer is what a window can cover.
type windowOffer struct {
	services, groups []form.Option
	holdsGroups      bool
}

func (v *visit) windowOffer() (windowOffer, error) {
	offer := windowOffer{holdsGroups: v.may().HoldGroups}
	owned, err := v.manage.Owned(v.ctx, v.who)
	for _, e := range owned {
		label := e.Label
		if e.Group != "" {
			label = page.Isolate(label) + " (" + page.Isolate(e.Group) + ")"
			offer.groups = append(offer.groups, form.Option{Value: e.Group, Label: e.Group})
		}
		offer.services = append(offer.services, form.Option{Value: e.Name, Label: label})
	}
	offer.groups = slices.Compact(offer.groups)
	return offer, err
}

// How a window recurs.
const (
	once   = "no"
	weekly = "weekly"
	byCron = "yes"
)

var (
	weekdays = []form.Option{
		{Value: "MON", Label: "Monday"}, {Value: "TUE", Label: "Tuesday"}, {Value: "WED", Label: "Wednesday"}, {Value: "THU", Label: "Thursday"},
		{Value: "FRI", Label: "Friday"}, {Value: "SAT", Label: "Saturday"}, {Value: "SUN", Label: "Sunday"},
	}
	weeklyCron = regexp.MustCompile(`^(\d\d?) (\d\d?) \* \* ((?:,?(?:MON|TUE|WED|THU|FRI|SAT|SUN))+)$`)
)

type windowDraft struct {
	monitor.Window
	repeats string
	days    []string
	// at is the time of day of a weekly window.
	at *time.Duration
}

func windowDraftOf(w *monitor.Window) *windowDraft {
	d := &windowDraft{Window: *w, repeats: once}
	if m := weeklyCron.FindStringSubmatch(w.Cron); m != nil {
		minute, _ := strconv.Atoi(m[1]) // Both are digits.
		hour, _ := strconv.Atoi(m[2])
		d.repeats, d.days, d.at = weekly, strings.Split(m[3], ","), new(time.Duration(hour*60+minute)*time.Minute)
	} else if w.Cron != "" {
		d.repeats = byCron
	}
	// The browser fills an empty zone with its own, which would move a stored window.
	if w.Name != "" {
		d.Timezone = cmp.Or(d.Timezone, "UTC")
	}
	return d
}

func (d *windowDraft) form(offer windowOffer) *form.Form {
	covers := fields{form.Choices("services", "Services", &d.Services, offer.services).Example("You own no service.")}
	if len(offer.services) > mostTicks {
		covers[0] = form.List("services", "Services", &d.Services).Code().Full().Explain("Their names, with commas between.")
	}
	if offer.holdsGroups {
		covers = append(covers, form.Choices("groups", "Whole groups", &d.Groups, offer.groups).Example("There is no group.").
			Explain("With neither services nor groups, it covers everything."))
	}
	return &form.Form{Sections: []*form.Section{
		{Fields: slices.Concat(
			fields{
				form.Text("title", "Title", &d.Title).Full().Example("Database upgrade").Explain("Admins read it, and members who see every service that it covers."),
				form.Tick("public", "Show the title to everyone, on the status page too", &d.Public).Full(),
			},
			covers,
			fields{
				form.Duration("duration", "Lasts", &d.Duration).Require().Example("1h"),
				form.Zone("timezone", "Time zone", &d.Timezone),
				form.Choice("repeats", "Happens", &d.repeats,
					form.Option{Value: once, Label: "Once"}, form.Option{Value: weekly, Label: "Every week"}, form.Option{Value: byCron, Label: "On a cron schedule"}).Full(),
			},
		)},
		{When: "repeats=" + once, Fields: fields{form.Time("start", "Starts", &d.Start, &d.Timezone)}},
		{When: "repeats=" + weekly, Fields: fields{form.Choices("days", "On", &d.days, weekdays), form.Clock("at", "Starts at", &d.at)}},
		{When: "repeats=" + byCron, Fields: fields{
			form.Text("cron", "Starts by this cron schedule", &d.Cron).Code().Example("0 2 * * SUN").Explain("Minute, hour, day, month and weekday."),
		}},
	}}
}

func (d *windowDraft) window() *monitor.Window {
	w := d.Window
	switch d.repeats {
	case weekly:
		w.Start, w.Cron = time.Time{}, fmt.Sprintf("%d %d * * %s", int(d.at.Minutes())%60, int(d.at.Hours()), strings.Join(d.days, ","))
	case byCron:
		w.Start = time.Time{}
	default:
		w.Cron = ""
	}
	return &w
}

// check refuses what is valid in a config, but can only be a slip when it is typed.
func (d *windowDraft) check(stored *monitor.Window, now time.Time) error {
	switch {
	case d.repeats == weekly && len(d.days) == 0:
		return atField("days", "choose at least one day")
	case d.repeats == weekly && d.at == nil:
		return atField("at", "give the time of day")
	case d.repeats == byCron && d.Cron == "":
		return atField("cron", "give a schedule, such as 0 2 * * SUN")
	}
	w := d.window()
	moved := !w.Start.Equal(stored.Start)
	switch gap := w.ShortestGap(now); {
	case d.repeats == once && w.Start.IsZero():
		return atField("start", "give a date and a time")
	case d.repeats == once && moved && !w.Start.Add(w.Duration.Std()).After(now):
		return atField("start", "this window would be over already, and maintenance is not added to the past")
	case gap > 0 && w.Duration.Std() > gap:
		return atField("duration", "it starts again after "+page.Span(gap)+", before it would have ended")
	default:
		return nil
	}
}

func atField(key, message string) error {
	return &manage.InvalidError{Problems: []manage.Problem{{Key: key, Message: message}}}
}
