package alerting

import (
	"cmp"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// dependencyVerdict is what a parent, a service that another depends on, means for
// the other's bad news.
type dependencyVerdict int

const (
	parentIsFine dependencyVerdict = iota
	// parentHolds is failing, and somebody knows of it or is about to.
	parentHolds
	// parentUnheard is failing, and nobody would be told.
	parentUnheard
	// parentUnchecked was last checked before the dependent failed.
	parentUnchecked
	// parentRecovered did so after the dependent was last checked.
	parentRecovered
)

func (s *service) dependencyVerdict(name string, at time.Time) dependencyVerdict {
	parent, state := s.parent(s.def, name)
	if parent == nil {
		return parentIsFine
	}
	failedAt := s.state.Since
	if s.state.Outage != nil {
		failedAt = s.state.Outage.Since
	}
	status, _ := state.Current(parent, at)
	switch back := answeringSince(state); {
	case isFailing(parent, state, at):
		if !s.isAudible(s.def) || s.accountedFor(parent, state, at) ||
			s.isAudible(parent) && at.Sub(failedAt).Abs() < TimeToOpen(parent) {
			return parentHolds
		}
		return parentUnheard
	// A job cannot be asked again, and its next run may be a day away.
	case status.IsUp() && back.After(s.state.CheckedAt) && (s.def.Heartbeat == nil || at.Sub(back) < s.def.Every()):
		return parentRecovered
	// The wait is bounded, so a service that nobody checks hides no outage.
	case parent.Heartbeat == nil && state.CheckedAt.Before(s.state.Since) && at.Sub(failedAt).Abs() < parent.Validity():
		return parentUnchecked
	default:
		return parentIsFine
	}
}

// parent returns nil for one that can hold nothing back.
func (d *decision) parent(dependent *monitor.Service, name string) (*monitor.Service, *monitor.State) {
	def, state := d.Catalog.Services[name], cmp.Or(d.States[name], d.Holds.Parents[name])
	if s := d.services[name]; s != nil {
		state = s.state
	}
	// Two edits at once, or a restore, can close a circle that each alone would not.
	// Its services would then hold back each other's alerts for ever.
	if def == nil || state == nil || def.Paused || def.Meta.Archived || d.Catalog.InCircle(dependent.Name, name) {
		return nil, nil
	}
	return def, state
}

func isFailing(def *monitor.Service, state *monitor.State, at time.Time) bool {
	status, _ := state.Current(def, at)
	return status == monitor.Down || status != monitor.Unknown && state.Outage != nil
}

// accountedFor reports whether somebody hears of a failing service, has put it on
// hold, or does so of one that it depends on.
func (d *decision) accountedFor(def *monitor.Service, state *monitor.State, at time.Time) bool {
	outage, audible := state.Outage, d.isAudible(def)
	switch {
	case d.isMuted(def, at):
		return true
	case outage != nil && (outage.Acknowledged() || len(d.Catalog.Existing(outage.Told)) > 0):
		return true
	case audible:
		// If it is held back in turn, that is by a service which is accounted for.
		return outage != nil && state.Status == monitor.Down
	}
	if answer, known := d.accounted[def.Name]; known {
		return answer
	}
	answer := slices.ContainsFunc(def.DependsOn, func(name string) bool {
		parent, state := d.parent(def, name)
		return parent != nil && isFailing(parent, state, at) && d.accountedFor(parent, state, at)
	})
	if d.accounted == nil {
		d.accounted = map[string]bool{}
	}
	d.accounted[def.Name] = answer
	return answer
}

// TimeToOpen is the longest that a service takes from failing to its incident.
func TimeToOpen(def *monitor.Service) time.Duration {
	failures, _ := def.Thresholds()
	return time.Duration(max(failures, def.Alert.OutOf)+1)*def.Every() + def.Deadline()
}

// answeringSince is Since, except that going between up and degraded is no recovery.
func answeringSince(state *monitor.State) time.Time {
	var streak int64
	for _, l := range state.Locations {
		if !l.Down {
			streak = max(streak, l.StreakAt)
		}
	}
	return fromMicros(min(streak, state.Since.UnixMicro()))
}
