package alerting

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Notices are tocsin's own problems.
type Notices struct {
	// Standing is keyed by Notice.Subject.
	Standing map[string]*monitor.Notice
	// Sequence is that of the last event of any notice.
	Sequence int64
}

func (n Notices) clone() Notices {
	clone := Notices{Sequence: n.Sequence, Standing: make(map[string]*monitor.Notice, len(n.Standing))}
	for subject, notice := range n.Standing {
		clone.Standing[subject] = &monitor.Notice{Problem: notice.Problem, About: notice.About, Reason: notice.Reason, Episode: *notice.Clone()}
	}
	return clone
}

// Troubles are the facts that notices are about, beside the snapshot's catalog and locations.
type Troubles struct {
	Backlogs []monitor.Backlog
	// ConfigFault says why some instance does not run the config that it has on disk.
	ConfigFault string
}

func (d *decision) reviewNotices(t Troubles) {
	found := d.findProblems(t)
	for _, subject := range slices.Sorted(maps.Keys(d.Notices.Standing)) {
		notice := d.Notices.Standing[subject]
		undecided := notice.Problem == monitor.LocationProblem && d.contactWith(notice.About) == awaited
		if found[subject] == nil && !undecided {
			d.resolve(notice)
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(found)) {
		d.raise(found[subject])
	}
}

func (d *decision) findProblems(t Troubles) map[string]*monitor.Notice {
	found := map[string]*monitor.Notice{}
	add := func(problem monitor.Problem, about, reason string) {
		notice := &monitor.Notice{Problem: problem, About: about, Reason: reason}
		if found[notice.Subject()] == nil {
			found[notice.Subject()] = notice
		}
	}
	for name, users := range d.Catalog.MissingChannels() {
		by := users[0]
		if len(users) > 1 {
			by = fmt.Sprintf("%s and %d more", by, len(users)-1)
		}
		add(monitor.ChannelProblem, name, fmt.Sprintf("the channel %s no longer exists, and is named by %s", name, by))
	}
	for _, b := range t.Backlogs {
		if b.Parked > 0 {
			add(monitor.ChannelProblem, b.Channel, fmt.Sprintf("the channel %s has parked alerts: send them again or discard them", b.Channel))
		} else if b.Oldest >= Patience(d.Catalog.Channels[b.Channel]) {
			add(monitor.ChannelProblem, b.Channel, fmt.Sprintf("an alert has waited over %s for the channel %s", monitor.Duration(stuckAfter), b.Channel))
		}
	}
	for location := range d.Catalog.RemoteLocations() {
		if d.contactWith(location) == silent {
			add(monitor.LocationProblem, location, fmt.Sprintf("the location %s is silent: no agent checks from there", location))
		}
	}
	if t.ConfigFault != "" {
		add(monitor.ConfigProblem, "", t.ConfigFault)
	}
	return found
}

// raise announces a new notice, and one that stands to the channels that are new.
func (d *decision) raise(found *monitor.Notice) {
	notice := d.Notices.Standing[found.Subject()]
	if notice == nil {
		notice = found
		notice.Since, notice.ToldAt = d.Now, d.Now
		notice.Announcement = new(d.noticeEvent(monitor.ProblemRaised, notice, notice.Reason))
		d.Notices.Standing[notice.Subject()] = notice
	}
	notice.Reason = found.Reason
	if untold := without(exceptAbout(d.noticeChannels(), notice.Problem, notice.About), notice.Told); len(untold) > 0 {
		notice.Told = union(notice.Told, untold)
		d.dispatch(*notice.Announcement, union(untold)...)
	}
}

func (d *decision) resolve(notice *monitor.Notice) {
	delete(d.Notices.Standing, notice.Subject())
	channels := d.Catalog.Existing(notice.Told)
	if len(channels) < len(notice.Told) {
		channels = union(channels, exceptAbout(d.noticeChannels(), notice.Problem, notice.About))
	}
	event := d.noticeEvent(monitor.ProblemResolved, notice, "")
	event.Until = d.Now
	d.dispatch(event, channels...)
}

func (d *decision) noticeEvent(kind monitor.EventType, notice *monitor.Notice, reason string) monitor.Event {
	d.Notices.Sequence++
	return monitor.Event{
		ID: d.NewEventID(), Type: kind, At: d.Now, Problem: notice.Problem, About: notice.About,
		Sequence: d.Notices.Sequence, Reason: reason, Since: notice.Since,
	}
}

// exceptAbout leaves out the channel that a notice is about.
func exceptAbout(channels []string, problem monitor.Problem, about string) []string {
	if problem != monitor.ChannelProblem {
		return channels
	}
	return without(channels, []string{about})
}
