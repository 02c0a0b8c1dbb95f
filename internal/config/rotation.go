package config

import "github.com/tocsin/tocsin/internal/monitor"

// CheckRotation lists what is wrong with a rotation that is to join the catalog.
func CheckRotation(rotation *monitor.Rotation, catalog *monitor.Catalog) []Problem {
	return newIndex(catalog).checkRotation(rotation)
}

func (x *index) checkRotation(r *monitor.Rotation) []Problem {
	p := oversized(r)
	if p != nil {
		return p
	}
	p.name(r.Name)
	p.room("rotations", len(x.Rotations), x.Rotations[r.Name] != nil)
	if x.Channels[r.Name] != nil {
		p.add("name", "a channel has this name")
	}
	if len(r.Members) == 0 {
		p.add("members", "name a channel for each person, in the order of their shifts")
	}
	for i, name := range r.Members { // Someone may have several shifts in a round.
		x.needMember(&p, item("members", i), name)
	}
	if r.Shift == 0 {
		p.add("shift", "this key is required: say how long each member is on call, such as 7d")
	}
	p.between("shift", r.Shift, second, maxInterval)
	_, err := monitor.LoadZone(r.Timezone)
	p.check("timezone", err)
	switch year := r.Start.UTC().Year(); {
	case r.Start.IsZero():
		p.add("start", `this key is required: say when the first member's shift begins, such as "2027-01-04 09:00"`)
	case year < 1970 || year > 2200:
		p.add("start", "use a year from 1970 to 2200")
	}
	return p
}

func (x *index) needMember(p *problems, key, name string) {
	if x.Rotations[name] != nil {
		p.add(key, "%s is a rotation, and a member is a channel", name)
	} else if x.Channels[name] == nil {
		p.add(key, "there is no channel %.60q%s", name, suggest(x, name, x.Channels))
	}
}

// maxOverrides bounds those of one rotation, with the ones that have ended and are still kept.
const maxOverrides = 1000

// CheckOverride lists what is wrong with a new override. Any channel can stand in.
func CheckOverride(o *monitor.Override, catalog *monitor.Catalog) []Problem {
	var p problems
	newIndex(catalog).needMember(&p, "member", o.Member)
	switch {
	case o.From.UTC().Year() < 1970:
		p.add("from", "use a year from 1970 on, or leave it out for now")
	case !o.Until.After(o.From):
		p.add("until", "an override ends after it begins")
	case !o.Until.After(o.CreatedAt):
		p.add("until", "this override would be over already")
	case o.Until.Sub(o.CreatedAt) > 2*maxInterval.Std():
		p.add("until", "an override ends within %s", 2*maxInterval)
	}
	if len(catalog.OverridesOf(o.Rotation)) >= maxOverrides {
		p.add("", "a rotation has at most %d overrides: delete one first", maxOverrides)
	}
	return p
}
