package web

import (
	"cmp"
	"strings"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

func editRotation(v *visit) error {
	var draft monitor.Rotation
	blank := &monitor.Rotation{Shift: monitor.Duration(7 * monitor.Day)}
	e, stored, err := collectionEditor(v, v.manage.Rotations(), blank, "/on-call", func() *monitor.Rotation { return &draft })
	if err != nil {
		return err
	}
	_, channels, err := v.targets()
	if err != nil {
		return err
	}
	title, shown := "Add a rotation", *stored
	if v.name() != "" {
		// The browser fills an empty zone with its own, which would move the hand-overs.
		title, shown.Timezone = "Edit the rotation "+stored.Name, cmp.Or(stored.Timezone, "UTC")
		e.Remove = &removal{"/rotations/" + stored.Name + "/delete", "Delete", "Delete this rotation, with its overrides?"}
	}
	draft = shown
	e.frame, e.Form = v.frame("on-call", title), rotationForm(&draft, channels)
	e.stored = func() *form.Form { return rotationForm(&shown, channels) }
	return v.edit(e)
}

func rotationForm(r *monitor.Rotation, channels []form.Option) *form.Form {
	hint := "Each person is a channel, and there is none yet: add one for each under Channels first."
	if len(channels) > 0 {
		var names []string
		for _, c := range channels[:min(len(channels), 30)] {
			names = append(names, c.Value)
		}
		hint = "One channel for each person, with commas between, in the order of their shifts. There are: " + strings.Join(names, ", ") + "."
	}
	return &form.Form{Sections: []*form.Section{{Fields: fields{
		nameField(&r.Name).Example("primary"),
		form.Duration("shift", "A shift lasts", &r.Shift).Require().Explain("Such as 12h, 1d or 7d. Whole days keep their time of day when the clocks change."),
		form.List("members", "Members", &r.Members).Code().Full().Require().Explain(hint),
		form.Zone("timezone", "Time zone", &r.Timezone),
		form.Time("start", "The first member's shift begins", &r.Start, &r.Timezone).Require().Explain("They are on call before that, too."),
	}}}}
}

func deleteRotation(v *visit) error {
	return v.removed(v.manage.Rotations().Delete(v.ctx, v.who, v.name(), manage.AnyVersion), "/on-call", "The rotation is deleted.")
}

func addOverride(v *visit) error {
	rotation, err := v.manage.Rotations().Get(v.ctx, v.who, v.name())
	if err != nil {
		return err
	}
	_, channels, err := v.targets()
	if err != nil {
		return err
	}
	o, zone := monitor.Override{Rotation: rotation.Name}, rotation.Timezone
	e := &editor{Back: "/on-call", frame: v.frame("on-call", "Stand in for someone in "+rotation.Name)}
	e.Form = &form.Form{Sections: []*form.Section{{Fields: fields{
		form.Choice("member", "Who is on call", &o.Member, channels...).Full(),
		form.Zone("timezone", "Time zone", &zone).Full(),
		form.Time("from", "From", &o.From, &zone).Explain("Leave it empty for now."),
		form.Time("until", "Until", &o.Until, &zone).Require(),
	}}}}
	e.save = func(int64) error {
		if _, err := v.manage.AddOverride(v.ctx, v.who, o); err != nil {
			return err
		}
		return v.done(nil, "/on-call", "The override is added.")
	}
	return v.edit(e)
}

func deleteOverride(v *visit) error {
	return v.removed(v.manage.DeleteOverride(v.ctx, v.who, v.name(), v.r.PathValue("id")), "/on-call", "The override is deleted.")
}
