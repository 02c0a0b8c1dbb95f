package alerting

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const stuckAfter = 5 * time.Minute

// Patience is how long a delivery to a channel may wait before others are told.
func Patience(c *monitor.Channel) time.Duration { return stuckAfter + groupWait(c) }

func groupWait(c *monitor.Channel) time.Duration {
	if c == nil || c.GroupWait == nil {
		return 0
	}
	return c.GroupWait.Std()
}

// Delivery is one event in the outbox, for one channel.
type Delivery struct {
	ID      int64
	Channel string
	Event   monitor.Event
	Parked  bool
	// Holders are all the channels for which the event has been queued.
	Holders []string
	// End is the delivery of the event that ended this bad news, if one has and is still
	// kept. It is for the same channel, if there is such a one.
	End *Delivery
}

// FindEnd picks the delivery's End from those of its subject's events that end bad
// news, which are in the order of their sequence.
func (d Delivery) FindEnd(ends []Delivery) (end *Delivery) {
	first := sort.Search(len(ends), func(i int) bool { return ends[i].Event.Sequence > d.Event.Sequence })
	for i := first; i < len(ends) && ends[i].Event.Sequence == ends[first].Event.Sequence; i++ {
		if end == nil || ends[i].Channel == d.Channel {
			end = &ends[i]
		}
	}
	return end
}

// Line is a subject's events for one channel, which arrive in order.
type Line struct{ Subject, Channel string }

// forward gives what a channel has not taken to its fallback, or to its stand-ins if
// it is gone.
func (d *decision) forward(stuck []Delivery) {
	r := redelivery{decision: d}
	for _, delivery := range stuck {
		channels := d.substitutes(delivery)
		switch gone := d.Catalog.Channels[delivery.Channel] == nil && delivery.Channel != monitor.BrokerChannel; {
		case gone && len(channels) > 0:
			d.out.Forward = append(d.out.Forward, delivery.ID)
		case gone && !delivery.Parked:
			d.out.Park = append(d.out.Park, delivery.ID)
		}
		// A shared alert is its own channel's.
		delivery.Event.Shared = monitor.SharedAlert{}
		if delivery.End != nil {
			delivery.End = new(*delivery.End)
			delivery.End.Event.Shared = monitor.SharedAlert{}
		}
		for _, channel := range without(channels, delivery.Holders) {
			if r.append(delivery.Event, channel) {
				r.follow(delivery, channel)
			}
		}
	}
	r.finish()
}

func (d *decision) substitutes(delivery Delivery) []string {
	event := delivery.Event
	var channels []string
	switch own := d.Catalog.Channels[delivery.Channel]; {
	case delivery.Channel == monitor.BrokerChannel, event.IsAside():
	case own != nil:
		channels = d.Catalog.Reachable([]string{own.Fallback}, d.Now)
	case event.Problem != "":
		channels = d.noticeChannels()
	case d.service(event.Service) != nil:
		channels = d.service(event.Service).standIns(delivery.Channel)
	}
	return exceptAbout(channels, event.Problem, event.About)
}

// resend queues deliveries again where they stand in their lines.
func (d *decision) resend(deliveries []Delivery) {
	r := redelivery{decision: d}
	requeued := map[int64]Delivery{}
	for _, delivery := range deliveries {
		requeued[delivery.ID] = delivery
		if end := delivery.End; !delivery.Event.Ends() && !delivery.Event.IsAside() && end != nil && end.Parked && end.Channel == delivery.Channel && end.ID > delivery.ID {
			requeued[end.ID] = *end
		}
	}
	d.out.Requeue = slices.Sorted(maps.Keys(requeued))
	for _, id := range d.out.Requeue {
		r.note(requeued[id].Event, requeued[id].Channel)
	}
	for _, delivery := range deliveries {
		if end := delivery.End; end == nil || end.ID < delivery.ID || requeued[end.ID].Channel != delivery.Channel || end.Event.Shared.Continues || delivery.Event.IsAside() {
			r.follow(delivery, delivery.Channel)
		}
	}
	r.finish()
}

// redelivery sends old events so that each line still ends on the present state.
type redelivery struct {
	*decision
	lines []Line
	// queued has the events that each line is given, in the order of their arrival.
	queued map[Line][]monitor.Event
}

func (r *redelivery) note(event monitor.Event, channel string) {
	if event.IsAside() {
		return
	}
	l := Line{event.Subject(), channel}
	if r.queued == nil {
		r.queued = map[Line][]monitor.Event{}
	}
	if r.queued[l] == nil {
		r.lines = append(r.lines, l)
	}
	r.queued[l] = append(r.queued[l], event)
}

// append adds an event to the end of a line, unless it has just been added.
func (r *redelivery) append(event monitor.Event, channel string) bool {
	if slices.ContainsFunc(r.queued[Line{event.Subject(), channel}], func(e monitor.Event) bool { return e.ID == event.ID }) {
		return false
	}
	r.repeat(event, channel)
	return true
}

func (r *redelivery) repeat(event monitor.Event, channel string) {
	r.note(event, channel)
	r.dispatch(event, channel)
}

// follow sends the end after bad news that is over.
func (r *redelivery) follow(delivery Delivery, channel string) {
	event := delivery.Event
	switch {
	case event.Ends(), event.Type == monitor.ServiceAcknowledged:
	case event.IsAside():
		r.restateMaintenance(event, channel)
	case delivery.End != nil:
		r.repeat(delivery.End.Event, channel)
	case r.episodeOf(event) == nil:
		// A delivered end is forgotten after a time, and a parked event never is.
		end := event
		end.ID, end.Type, end.Reason, end.Sequence = event.ID+"_end", monitor.ServiceUp, "", event.Sequence+1
		if event.Problem != "" {
			end.Type = monitor.ProblemResolved
		}
		r.repeat(end, channel)
	}
}

// restateMaintenance follows an old start or end of maintenance with what holds now.
func (r *redelivery) restateMaintenance(event monitor.Event, channel string) {
	switch s := r.service(event.Service); {
	case s != nil && s.state.Maintenance != nil && slices.Contains(s.state.Maintenance.Told, channel):
		if present := *s.state.Maintenance.Announcement; present.ID != event.ID {
			r.dispatch(present, channel)
		}
	case event.Type == monitor.MaintenanceStarted:
		event.ID, event.Type, event.Until = event.ID+"_end", monitor.MaintenanceEnded, earlier(event.Until, r.Now)
		r.dispatch(event, channel)
	}
}

// finish ends each line whose subject has bad news now on that news, and sees to it
// that the line gets its end.
func (r *redelivery) finish() {
	for _, l := range r.lines {
		last := r.queued[l][len(r.queued[l])-1]
		episode := r.episodeOf(last)
		if episode == nil {
			continue
		}
		upToDate := endsOn(r.queued[l], episode, l.Channel)
		if l.Channel != monitor.BrokerChannel {
			episode.Told = union(episode.Told, []string{l.Channel})
		}
		if upToDate {
			continue
		}
		if last.Problem != "" {
			r.repeat(*episode.Announcement, l.Channel)
		} else {
			r.repeat(r.service(last.Service).announcement(), l.Channel)
		}
	}
}

// endsOn reports whether a channel's last word is the episode, once it has had these events.
// A reminder does not count, since it may yet be withdrawn.
func endsOn(events []monitor.Event, episode *monitor.Episode, channel string) bool {
	for _, event := range slices.Backward(events) {
		if event.Type != monitor.ServiceReminder {
			return episode.Announcement != nil && event.Sequence >= episode.Announcement.Sequence
		}
	}
	return channel == monitor.BrokerChannel || slices.Contains(episode.Told, channel)
}

// episodeOf is the present bad news of an event's subject, or nil.
func (d *decision) episodeOf(event monitor.Event) *monitor.Episode {
	if notice := d.Notices.Standing[event.Subject()]; notice != nil {
		return &notice.Episode
	}
	if s := d.service(event.Service); s != nil {
		return s.announced()
	}
	return nil
}
