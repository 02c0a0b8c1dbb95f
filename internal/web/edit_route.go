package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

func editRoute(v *visit) error {
	var draft *routeDraft
	blank := &monitor.Route{Steps: []monitor.RouteStep{{}}}
	e, stored, err := collectionEditor(v, v.manage.Routes(), blank, "/on-call", func() *monitor.Route { return draft.route() })
	if err != nil {
		return err
	}
	rotations, channels, err := v.targets()
	if err != nil {
		return err
	}
	matches, err := v.matchOffer()
	if err != nil {
		return err
	}
	title, targets := "Add a route", slices.Concat(rotations, channels)
	if v.name() != "" {
		title = "Edit the route " + stored.Name
		e.Remove = &removal{"/routes/" + stored.Name + "/delete", "Delete", "Delete this route? Whoever it has told of an outage still hears of the end."}
	}
	draft = routeDraftOf(stored)
	if v.posted() {
		e.reshaped = draft.arrangeSteps(v.r.PostForm)
	}
	e.frame, e.Form = v.frame("on-call", title), draft.form(matches, targets)
	e.stored = func() *form.Form { return routeDraftOf(stored).form(matches, targets) }
	save := e.save
	e.save = func(version int64) error {
		if len(draft.events) == 0 {
			return atField("events", "choose at least one")
		}
		return save(version)
	}
	return v.edit(e)
}

func deleteRoute(v *visit) error {
	return v.removed(v.manage.Routes().Delete(v.ctx, v.who, v.name(), manage.AnyVersion), "/on-call", "The route is deleted.")
}

// When a route applies.
const anyTime, someHours = "always", "hours"

type routeDraft struct {
	monitor.Route
	events   []string
	applies  string
	hours    monitor.Hours
	from, to *time.Duration
}

func routeDraftOf(r *monitor.Route) *routeDraft {
	d := &routeDraft{Route: *r, applies: anyTime}
	d.Steps = slices.Clone(r.Steps)
	for _, kind := range monitor.RouteEvents() {
		if r.Asks(kind) {
			d.events = append(d.events, string(kind))
		}
	}
	if r.Hours == nil {
		return d
	}
	// What is stored has been checked, so it can be read.
	from, _ := monitor.ParseClock(r.Hours.From)
	to, _ := monitor.ParseClock(r.Hours.To)
	d.applies, d.from, d.to, d.hours.Timezone = someHours, &from, &to, cmp.Or(r.Hours.Timezone, "UTC")
	for _, text := range r.Hours.Days {
		day, _ := monitor.ParseWeekday(text)
		d.hours.Days = append(d.hours.Days, strings.ToUpper(day.String()[:3]))
	}
	return d
}

func (d *routeDraft) route() *monitor.Route {
	r := d.Route
	r.Events, r.Hours = nil, nil
	for _, kind := range d.events {
		r.Events = append(r.Events, monitor.RouteEvent(kind))
	}
	if d.applies == someHours {
		clock := func(since *time.Duration) string {
			return time.Time{}.Add(*cmp.Or(since, new(time.Duration))).Format("15:04")
		}
		r.Hours = &monitor.Hours{From: clock(d.from), To: clock(d.to), Timezone: d.hours.Timezone}
		for _, day := range d.hours.Days {
			r.Hours.Days = append(r.Hours.Days, strings.ToLower(day))
		}
	}
	return &r
}

func (d *routeDraft) form(matches matchOffer, targets []form.Option) *form.Form {
	sections := []*form.Section{
		{Fields: fields{
			nameField(&d.Name).Example("payments"),
			form.Choices("events", "Tell when a service", &d.events, []form.Option{
				{Value: "down", Label: "Is down"}, {Value: "degraded", Label: "Is degraded"},
				{Value: "maintenance", Label: "Starts or ends maintenance"}, {Value: "acknowledged", Label: "Is acknowledged"},
			}),
		}},
		matches.section(&d.Match),
	}
	for i := range d.Steps {
		step := &d.Steps[i]
		section := &form.Section{Title: fmt.Sprint("Step ", i+1), Anchor: stepAnchor(i), Fields: fields{
			form.Choices(stepKey(i)+"to", "Tell", &step.To, targets).Example("There is no channel yet: add one under Channels first."),
			form.Duration(stepKey(i)+"after", "After", &step.After).Example("at once").Explain("Counted from the first alert, such as 10m. It is skipped once someone has acknowledged."),
		}}
		for _, field := range section.Fields {
			field.Part = section.Title
		}
		if len(d.Steps) > 1 {
			section.Buttons = []form.Button{{Name: arrangeKey, Value: fmt.Sprint("remove ", i), Label: "Remove", Anchor: "steps"}}
		}
		sections = append(sections, section)
	}
	return &form.Form{Sections: append(sections,
		&form.Section{
			Title: "If nobody acknowledges", Anchor: "steps",
			Buttons: []form.Button{{Name: arrangeKey, Value: "add", Label: "Add a step", Anchor: stepAnchor(len(d.Steps))}},
			Fields:  fields{form.Duration("repeat-every", "Start again every", &d.RepeatEvery).Example("never").Explain("Such as 30m.")},
		},
		&form.Section{Title: "Hours", Fields: fields{
			form.Choice("applies", "It applies", &d.applies, form.Option{Value: anyTime, Label: "At any time"}, form.Option{Value: someHours, Label: "Only at some hours"}).
				Full().Explain("Outside its hours bad news waits, and is sent when they begin if it still holds."),
		}},
		&form.Section{When: "applies=" + someHours, Fields: fields{
			form.Choices("hours.days", "On", &d.hours.Days, weekdays).Explain("With none, every day."),
			form.Clock("hours.from", "From", &d.from),
			form.Clock("hours.to", "To", &d.to).Explain("An earlier time is on the next day."),
			form.Zone("hours.timezone", "Time zone", &d.hours.Timezone),
		}},
	)}
}

// arrangeSteps gives the draft as many steps as were sent, after adding or removing one if a
// button asked for that. It reports whether one did.
func (d *routeDraft) arrangeSteps(sent url.Values) (asked bool) {
	rows := arrange(cutSteps(sent, "after"), sent.Get(arrangeKey), url.Values{"after": {""}})
	d.Steps = make([]monitor.RouteStep, len(rows))
	putSteps(sent, rows)
	return sent.Has(arrangeKey)
}

// matchOffer is what a match can choose from.
type matchOffer struct{ groups, services []form.Option }

func (v *visit) matchOffer() (matchOffer, error) {
	offer, err := v.windowOffer()
	return matchOffer{offer.groups, offer.services}, err
}

func (o matchOffer) section(m *monitor.Match) *form.Section {
	services := form.Choices("match.services", "Services", &m.Services, o.services).Example("There is no service.")
	if len(o.services) > mostTicks/10 {
		services = form.List("match.services", "Services", &m.Services).Code().Full().Explain("Their names, with commas between.")
	}
	return &form.Section{Title: "Which services", Hint: "All that you fill in must hold. With nothing, it is every service.", Fields: fields{
		form.Pairs("match.labels", "With these labels", &m.Labels).Example("team: payments").Explain("One on each line."),
		form.Choices("match.groups", "In one of these groups", &m.Groups, o.groups).Example("There is no group."),
		services,
	}}
}
