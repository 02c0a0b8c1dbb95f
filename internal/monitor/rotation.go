package monitor

import "time"

// Rotation is people who are on call in turn. Each member is a channel.
type Rotation struct {
	Name    string   `json:"name"    yaml:"-"`
	Members []string `json:"members" yaml:"members"`
	// Start begins the first member's shift. They are on call before it too, so that somebody always is.
	Start time.Time `json:"start" yaml:"start"`
	// Shift follows the wall clock of Timezone if it is whole days, and is elapsed time if not.
	Shift    Duration `json:"shift"              yaml:"shift"`
	Timezone string   `json:"timezone,omitempty" yaml:"timezone,omitempty"`

	Meta Meta `json:"-" yaml:"-"`
}

// Override puts a channel on call in a rotation for a time. Of two at once, the newer counts.
type Override struct {
	Name      string    `json:"name"`
	Rotation  string    `json:"rotation" yaml:"rotation"`
	Member    string    `json:"member" yaml:"member"`
	From      time.Time `json:"from" yaml:"from"`
	Until     time.Time `json:"until" yaml:"until"`
	CreatedAt time.Time `json:"createdAt"`

	Meta Meta `json:"-"`
}

// Shift is a stretch of time in which one member is on call.
type Shift struct {
	Member   string
	Until    time.Time
	Override bool
}

// shiftAt is who is on call at t by the rotation alone.
func (r *Rotation) shiftAt(t time.Time) Shift {
	n := max(int64(t.Sub(r.Start)/r.Shift.Std()), 0)
	// A change of the clocks puts that estimate off by one shift at most.
	for n > 0 && r.handOver(n).After(t) {
		n--
	}
	if !r.handOver(n + 1).After(t) {
		n++
	}
	return Shift{Member: r.Members[n%int64(len(r.Members))], Until: r.handOver(n + 1)}
}

// handOver is when the nth shift begins, from 0.
func (r *Rotation) handOver(n int64) time.Time {
	shift := r.Shift.Std()
	zone, err := LoadZone(r.Timezone)
	if shift%Day != 0 || err != nil {
		return r.Start.Add(time.Duration(n) * shift).UTC()
	}
	return OnClock(wallClock(r.Start, zone).AddDate(0, 0, int(n)*int(shift/Day)), zone).UTC()
}

// OnCall is who is on call in a rotation at t, until that may next change.
func (c *Catalog) OnCall(r *Rotation, t time.Time) Shift {
	shift := r.shiftAt(t)
	var newer time.Time // the next start of an override that would count before the others
	for _, o := range c.OverridesOf(r.Name) {
		switch {
		case !o.Until.After(t) || c.Channels[o.Member] == nil:
		case !o.From.After(t):
			shift, newer = Shift{o.Member, o.Until, true}, time.Time{}
		case newer.IsZero() || o.From.Before(newer):
			newer = o.From
		}
	}
	shift.Until = Span{t, shift.Until}.Within(t, newer).To
	return shift
}
