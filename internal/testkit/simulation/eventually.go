package simulation

import (
	"slices"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// This file has the promises that hold once things have had their time.

// checkAllIsTold runs when the world has stood still.
func (w *world) checkAllIsTold() {
	w.checkMaintenanceIsTold()
	for _, name := range w.names {
		svc := w.db.catalog.Services[name]
		if !isWatched(svc) {
			continue
		}
		for _, location := range svc.Locations {
			if w.away[location] && w.db.notices.Standing["@location/"+location] == nil {
				w.fail("no notice says that %s is silent", location)
			}
		}
		switch down, known := w.isDown(svc); {
		case !known || w.isMuted(svc, w.now):
		case down:
			w.checkOutageIsHeard(svc)
		case w.db.states[name].Outage != nil:
			w.fail("%s has an incident, and is not down", name)
		case w.targets[name].condition == expiring && svc.Heartbeat == nil && len(svc.DependsOn) == 0:
			w.checkChannelsHeard(svc, func(e monitor.Event) bool {
				return e.Type == monitor.ServiceDegraded && w.targets[name].certificateEnds.Sub(e.At) <= 7*monitor.Day
			})
		}
	}
	for subject, notice := range w.db.notices.Standing {
		for _, channel := range w.db.catalog.Notices {
			r := w.receiverOf(channel)
			waits := len(w.db.where(func(d *delivery) bool {
				return d.Event.Subject() == subject && d.Channel == channel && d.isUndelivered()
			})) > 0
			if r != nil && channel != notice.About && !waits && r.lastWord[subject].Type != monitor.ProblemRaised {
				w.fail("%s has not heard of %s", channel, subject)
			}
		}
	}
}

// isDown says whether the locations that can be heard must find the service down.
func (w *world) isDown(svc *monitor.Service) (down, known bool) {
	heard := slices.DeleteFunc(slices.Clone(svc.CheckedFrom()), func(location string) bool { return w.away[location] })
	switch condition := w.targets[svc.Name].condition; {
	case len(heard) == 0:
		return false, false
	case condition == flaky:
		return true, svc.Alert.OutOf > 0
	case condition == cutOff:
		return len(heard) == 1 && heard[0] == svc.CheckedFrom()[0], true
	default:
		return condition == failing, true
	}
}

func (w *world) checkOutageIsHeard(svc *monitor.Service) {
	outage := w.db.states[svc.Name].Outage
	switch {
	case outage == nil:
		w.fail("%s is down, and has no incident", svc.Name)
	case w.now.Sub(outage.Since) < still/2*tick:
		w.fail("the incident of %s has closed and opened again, while nothing changed", svc.Name)
	case !w.parentAccountsFor(svc):
		w.checkStepsAreTaken(svc, outage.Incident)
		w.checkChannelsHeard(svc, func(e monitor.Event) bool { return e.Incident == outage.Incident && !e.Ends() })
	}
}

// parentAccountsFor is true if a service that svc needs is in trouble, and people know.
func (w *world) parentAccountsFor(svc *monitor.Service) bool {
	return slices.ContainsFunc(svc.DependsOn, func(name string) bool {
		parent, state := w.db.catalog.Services[name], w.db.states[name]
		if down, known := w.isDown(parent); !isWatched(parent) || known && !down {
			return false
		}
		for _, channel := range w.channelNames() {
			if last, heard := w.receiverOf(channel).lastWord[name]; heard && !last.Ends() {
				return true
			}
			if w.db.notices.Standing["@channel/"+channel] != nil {
				return true
			}
		}
		flaps := w.targets[name].condition == flaky
		return flaps && len(parent.Alert.Channels)+len(w.db.catalog.RoutesFor(parent, monitor.OnDown)) > 0 || w.isMuted(parent, w.now) || state.Outage != nil && w.isAcknowledged(state.Outage.Incident) || w.parentAccountsFor(parent)
	})
}

// checkChannelsHeard wants each channel of the service to have the news. If one cannot,
// a notice must say so, and whoever stands in for it must have the news.
func (w *world) checkChannelsHeard(svc *monitor.Service, isNews func(monitor.Event) bool) {
	hasIt := func(channel string) bool { return isNews(w.receiverOf(channel).lastWord[svc.Name]) }
	troubled := func(channel string) bool {
		return w.receiverOf(channel).mood != accepting || w.db.notices.Standing["@channel/"+channel] != nil
	}
	for _, channel := range svc.Alert.Channels {
		c := w.db.catalog.Channels[channel]
		if c != nil && hasIt(channel) {
			continue
		}
		waits := w.db.where(func(d *delivery) bool {
			return d.Channel == channel && d.state == monitor.DeliveryPending && isNews(d.Event) && w.now.Sub(d.queuedAt) <= alerting.Patience(c)
		})
		if len(waits) > 0 && (w.targets[svc.Name].condition == expiring || len(svc.DependsOn) > 0) {
			continue // This news was due late.
		}
		if w.db.notices.Standing["@channel/"+channel] == nil {
			w.fail("%s has not heard of %s, and no notice says so", channel, svc.Name)
		}
		standIns := w.db.catalog.Notices
		if c != nil {
			standIns = []string{c.Fallback}
		}
		for _, standIn := range w.db.catalog.Existing(standIns) {
			if !hasIt(standIn) && !troubled(standIn) {
				w.fail("%s has not heard of %s in the place of %s", standIn, svc.Name, channel)
			}
		}
	}
}

// checkAllIsOver runs when everything has been mended.
func (w *world) checkAllIsOver() {
	w.checkMaintenanceIsTold()
	for _, incident := range w.db.incidents {
		if incident.EndedAt.IsZero() {
			w.fail("the incident of %s never closed", incident.Service)
		}
	}
	for subject, notice := range w.db.notices.Standing {
		if notice.Problem != monitor.ChannelProblem || w.db.catalog.Channels[notice.About] != nil {
			w.fail("the notice %s was never resolved", subject)
		}
	}
	for _, channel := range w.channelNames() {
		for subject, last := range w.receiverOf(channel).lastWord {
			if !last.Ends() && w.db.notices.Standing[subject] == nil {
				w.fail("the last word of %s on %s is %s", channel, subject, last.Type)
			}
		}
	}
}
