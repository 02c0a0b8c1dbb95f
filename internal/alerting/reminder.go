package alerting

import (
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

func remindsAt(def *monitor.Service, state *monitor.State, at time.Time) bool {
	every := def.Alert.RemindEvery.Std()
	if every == 0 || !state.Outage.Announced() || state.Status != monitor.Down {
		return false
	}
	if def.Heartbeat == nil {
		// A probe that starts a moment sooner in its slot than the one that alerted
		// would otherwise put the reminder off by a whole interval.
		every -= min(every/10, time.Second/2)
	}
	return at.Sub(state.Outage.ToldAt).Abs() >= every
}

// remind is remind-every's reminder, for the service's own channels and those that routes have told.
func (s *service) remind(at time.Time) {
	s.dropReminders(s.def.Name)
	s.state.Outage.ToldAt = at
	s.sendReminder(at, union(s.audience(), s.routed(s.state.Outage)))
}

// remindSome leaves alone the reminders that wait for other channels.
func (s *service) remindSome(channels []string) {
	replaced := append(slices.Clip(channels), monitor.BrokerChannel)
	for _, channel := range replaced {
		s.out.Replaced = append(s.out.Replaced, Line{s.def.Name, channel})
	}
	for _, i := range s.reminders[s.def.Name] {
		s.out.Dispatches[i].Channels = without(s.out.Dispatches[i].Channels, replaced)
	}
	s.sendReminder(s.Now, channels)
}

func (s *service) sendReminder(at time.Time, channels []string) {
	s.noteArrivals()
	if s.reminders == nil {
		s.reminders = map[string][]int{}
	}
	s.reminders[s.def.Name] = append(s.reminders[s.def.Name], len(s.out.Dispatches))
	s.publish(s.event(monitor.ServiceReminder, s.state.Outage, s.state.Reason, at), channels)
}

// dropReminders withdraws a service's reminders, also those that this decision has made.
func (d *decision) dropReminders(name string) {
	d.out.DropReminders = append(d.out.DropReminders, name)
	for _, i := range d.reminders[name] {
		d.out.Dispatches[i].Channels = nil
	}
}
