package simulation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

type happening struct {
	weight int
	happen func(*world)
}

var happenings = []happening{
	{12, (*world).changeTarget}, {4, (*world).changeReceiver}, {2, (*world).changeAgent},
	{2, (*world).silence}, {1, (*world).planWindow}, {2, (*world).acknowledge},
	{2, (*world).changeChannels}, {1, (*world).pauseOrResume}, {1, (*world).archiveOrRestore}, {1, (*world).changeKind},
	{1, (*world).renameChannel}, {1, (*world).deleteChannel}, {1, (*world).readdressChannel},
	{2, (*world).sendAgain}, {1, (*world).restart},
	{1, (*world).changeRoute}, {1, (*world).relabel}, {1, (*world).override},
}

func (w *world) pick(all []happening) func(*world) {
	total := 0
	for _, h := range all {
		total += h.weight
	}
	n := w.rand.IntN(total)
	for ; n >= all[0].weight; all = all[1:] {
		n -= all[0].weight
	}
	return all[0].happen
}

func (w *world) changeTarget() {
	name := oneOf(w, w.names...)
	t := w.targets[name]
	t.condition = oneOf(w, healthy, healthy, failing, failing, failing, flaky, cutOff, expiring)
	t.certificateEnds = cmp.Or(t.certificateEnds, w.now.Add(7*monitor.Day+20*tick))
	w.note("%s is %s", name, t.condition)
}

func (w *world) changeReceiver() {
	channel := oneOf(w, w.channelNames()...)
	w.receiverOf(channel).mood = oneOf(w, accepting, accepting, absent, rejecting)
	w.note("%s is %s", channel, w.receiverOf(channel).mood)
}

func (w *world) changeAgent() {
	location := oneOf(w, remote...)
	w.away[location] = !w.away[location]
	w.note("%s is away: %t", location, w.away[location])
}

// holdLength ends early in the still part, or outlasts it.
func (w *world) holdLength() time.Duration { return oneOf(w, tick/2, 5*tick/2, 7*tick/2, time.Hour) }

func (w *world) silence() {
	held, length := []string{oneOf(w, w.names...)}, w.holdLength()
	target := alerting.Target{Service: held[0]}
	if w.chance(4) {
		target, held = alerting.Target{Group: "all"}, w.names
	}
	w.note("%v is silenced for %s", target, length)
	w.db.silences[target] = w.now.Add(length)
	w.decide(alerting.Inputs{Held: held})
}

func (w *world) planWindow() {
	window := &monitor.Window{Services: []string{oneOf(w, w.names...)}, Start: w.now.Add(time.Second), Duration: monitor.Duration(w.holdLength())}
	w.note("%v is in maintenance for %s", window.Services, window.Duration)
	w.edit(func(c *monitor.Catalog) { c.Windows = append(slices.Clip(c.Windows), window) })
}

func (w *world) acknowledge() {
	name := oneOf(w, w.names...)
	if outage := w.db.states[name].Outage; outage != nil {
		w.note("%s is acknowledged", name)
		if !outage.Acknowledged() {
			w.db.acknowledged[outage.Incident] = w.now.Add(cmp.Or(w.db.catalog.Services[name].Alert.AcknowledgeFor.Std(), monitor.Day))
		}
		w.decide(alerting.Inputs{Acknowledgements: []alerting.Acknowledgement{{Service: name, Incident: outage.Incident, By: "ann"}}})
	}
}

func (w *world) editService(change func(*monitor.Service)) {
	svc := *w.db.catalog.Services[oneOf(w, w.names...)]
	change(&svc)
	w.note("%s now alerts %v, paused: %t, archived: %t, a job: %t", svc.Name, svc.Alert.Channels, svc.Paused, svc.Meta.Archived, svc.Heartbeat != nil)
	w.edit(func(c *monitor.Catalog) { c.Services[svc.Name] = &svc })
}

func (w *world) changeChannels() {
	w.editService(func(svc *monitor.Service) { svc.Alert.Channels = w.someChannels() })
}

func (w *world) pauseOrResume() {
	w.editService(func(svc *monitor.Service) { svc.Paused = !svc.Paused })
}

func (w *world) archiveOrRestore() {
	w.editService(func(svc *monitor.Service) { svc.Meta.Archived = !svc.Meta.Archived })
}

func (w *world) changeKind() {
	w.editService(func(svc *monitor.Service) {
		svc.Locations, svc.Alert.AfterFailures, svc.Alert.AfterSuccesses, svc.Alert.OutOf = nil, 1, 1, 0
		if svc.Heartbeat == nil {
			svc.Heartbeat = &monitor.Heartbeat{}
		} else {
			svc.Heartbeat = nil
		}
	})
}

// renameChannel does so in the file, where a service from the pages may keep the old name.
func (w *world) renameChannel() {
	old := oneOf(w, w.ownChannels()...)
	renamed := *w.db.catalog.Channels[old]
	renamed.Name = fmt.Sprint(old, "-", len(w.db.outbox), "-", w.checks)
	if w.chance(2) {
		renamed.Webhook = w.newAddress()
	}
	w.note("%s is renamed %s, with the same address: %t", old, renamed.Name, renamed.Webhook == w.db.catalog.Channels[old].Webhook)
	replace := func(names []string) []string {
		names = slices.Clone(names)
		if i := slices.Index(names, old); i >= 0 {
			names[i] = renamed.Name
		}
		return names
	}
	w.edit(func(c *monitor.Catalog) {
		delete(c.Channels, old)
		c.Channels[renamed.Name], c.Notices = &renamed, replace(c.Notices)
		for _, name := range w.names {
			if svc := *c.Services[name]; !w.chance(4) {
				svc.Alert.Channels = replace(svc.Alert.Channels)
				c.Services[name] = &svc
			}
		}
	})
}

func (w *world) deleteChannel() {
	if names := w.ownChannels(); len(names) > 1 {
		name := oneOf(w, names...)
		w.note("%s is deleted", name)
		w.edit(func(c *monitor.Catalog) { delete(c.Channels, name) })
	}
}

func (w *world) readdressChannel() {
	mended := *w.db.catalog.Channels[oneOf(w, w.channelNames()...)]
	// The address is new, and the people behind it are the same.
	heard := w.receivers[mended.Webhook].lastWord
	mended.Webhook = w.newAddress()
	w.receivers[mended.Webhook].lastWord = heard
	w.note("%s gets a new address", mended.Name)
	w.edit(func(c *monitor.Catalog) { c.Channels[mended.Name] = &mended })
}

func (w *world) sendAgain() {
	if len(w.db.outbox) == 0 {
		return
	}
	if row := oneOf(w, w.db.outbox...); row.state != monitor.DeliveryPending && row.Event.Type != monitor.ServiceReminder {
		w.note("delivery %d is sent again", row.ID)
		w.decide(alerting.Inputs{Resend: w.db.trace([]*delivery{row})})
	}
}

// restart leaves only what the database keeps, after a time in which nobody listened.
func (w *world) restart() {
	w.now = w.now.Add(oneOf(w, 0, 4*tick))
	w.note("tocsin has restarted")
	w.db.locations.ListeningSince = w.now
	for name, old := range w.db.states {
		state := &monitor.State{Service: name, Status: old.Status, Since: old.Since, CheckedAt: old.CheckedAt, Waiting: old.Waiting, ReviewAt: old.ReviewAt, Duration: old.Duration}
		text, err := json.Marshal(old)
		if err := errors.Join(err, json.Unmarshal(text, state)); err != nil {
			w.fail("storing the state of %s: %v", name, err)
		}
		w.db.states[name] = state
	}
}

// mend heals every target, agent and receiver, ends every hold, and sends again what is parked.
func (w *world) mend() {
	w.note("everything is mended")
	clear(w.away)
	clear(w.db.silences)
	for _, t := range w.targets {
		t.condition = healthy
	}
	for _, r := range w.receivers {
		r.mood = accepting
	}
	w.edit(func(c *monitor.Catalog) {
		c.Windows = nil
		for _, name := range w.names {
			svc := *c.Services[name]
			svc.Paused = false
			c.Services[name] = &svc
		}
	})
	parked := w.db.where(func(d *delivery) bool { return d.state == monitor.DeliveryParked })
	if w.chance(2) { // From the top of the list, one by one.
		for _, row := range slices.Backward(parked) {
			if row.state == monitor.DeliveryParked {
				w.decide(alerting.Inputs{Resend: w.db.trace([]*delivery{row})})
				w.deliver()
			}
		}
	} else {
		w.decide(alerting.Inputs{Resend: w.db.trace(parked)})
	}
}
