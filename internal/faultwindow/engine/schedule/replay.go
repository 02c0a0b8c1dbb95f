package schedule

import (
	"fmt"
	"slices"
)

// Replay runs the schedule of a token. It needs nothing that a search has learned.
func Replay(text string) (Plan, error) {
	t, err := parseToken(text)
	if err != nil {
		return Plan{}, err
	}
	if t.script {
		return Plan{Mode: Loose, token: t, drive: func(r *run) error { return r.roam(r.playScript) }}, nil
	}
	return Plan{token: t, drive: (*run).replay}, nil
}

func misfit(format string, args ...any) error {
	return StrayError{fmt.Errorf("the token no longer fits the code: %s; explore again", fmt.Sprintf(format, args...))}
}

func (r *run) actorOf(c Choice) (*actor, error) {
	if c.actor >= len(r.actors) {
		return nil, misfit("it names %d actors, and there are %d", c.actor+1, len(r.actors))
	}
	return r.actors[c.actor], nil
}

func (r *run) replay() error {
	for _, m := range r.token.moves {
		if m.actor != world {
			if err := r.awaitChoice(m.Choice); err != nil {
				return err
			}
		}
		if err := r.take(m.Choice, nil); err != nil {
			return err
		}
	}
	if err := r.end(); err != nil {
		return err
	}
	for _, o := range r.offers() {
		// A worker may be at any point of a round that it has done before.
		known := slices.ContainsFunc(r.marks, func(m mark) bool { return m.actor == o.actor && m.label == o.label })
		if a := r.actors[o.actor]; !a.Worker || !known && r.token.labels == nil {
			return misfit("it ends after step %d, and %s goes on", len(r.history), a.Name)
		}
	}
	if r.digest != r.token.digest {
		return misfit("the actors take as many steps as they did, but other ones")
	}
	return nil
}

// awaitChoice waits until a choice can be made. A timer may have yet to send its step.
func (r *run) awaitChoice(c Choice) error {
	a, err := r.actorOf(c)
	if err != nil {
		return err
	}
	var (
		o  offer
		ok bool
	)
	if _, err := r.waitUntil(r.exp.Timeouts.Lock, func() bool {
		o, ok = r.offerFor(c)
		return ok || len(a.flights) > 0 || a.retired
	}); err != nil {
		return err
	}
	switch {
	case !ok && (len(a.flights) == 0 || !a.flights[0].op.Timed):
		return misfit("step %d is for %s, but %s", len(r.history)+1, a.Name, a.describeHalt())
	case c.fault != "" && (!ok || !r.hasWindow(o, c)):
		return misfit("step %d has no window %s", len(r.history)+1, c.fault)
	}
	return nil
}

func (r *run) hasWindow(o offer, c Choice) bool {
	return slices.ContainsFunc(r.windows(o), func(w Choice) bool { return w.fault == c.fault && w.after == c.after })
}

// playScript takes the next step of a script token once it has come. What the script does not name passes.
func (r *run) playScript(offers []offer) (bool, error) {
	t, patience := r.token, r.exp.Timeouts.Patience
	find := func(is func(o offer, tag uint32) bool) (offer, bool) {
		if i := slices.IndexFunc(offers, func(o offer) bool { return is(o, tagOf(o.label, 0)) }); i >= 0 {
			return offers[i], true
		}
		return offer{}, false
	}
	named := func(actor int, tag uint32) bool {
		return slices.ContainsFunc(t.rest(), func(m move) bool { return m.step == tag && (actor == nobody || m.actor == actor) })
	}
	if o, ok := find(func(_ offer, tag uint32) bool { return !named(nobody, tag) }); ok {
		return true, r.take(o.Choice, nil)
	}
	if len(t.rest()) == 0 {
		return false, nil
	}
	next := t.rest()[0]
	if next.actor == world {
		t.played++
		r.calm.stir()
		return true, r.take(next.Choice, nil)
	}
	a, err := r.actorOf(next.Choice)
	if err != nil {
		return false, err
	}
	if o, ok := find(func(o offer, tag uint32) bool { return o.actor == next.actor && tag == next.step }); ok {
		slot := len(r.history)
		o.fault, o.after = next.fault, next.after
		err := r.take(o.Choice, nil)
		// A poll may come too early, and find nothing.
		if err == nil && (!next.writes || r.marks[slot].wrote || len(a.flights) > 0) {
			t.played++
			r.calm.stir()
		}
		return true, err
	}
	// The actor may be held at a step that the script has for another.
	if o, ok := find(func(o offer, tag uint32) bool {
		return o.actor == next.actor && (!named(o.actor, tag) || o.op != nil && o.op.Ends)
	}); ok && (r.calm.quiet >= patience/2 || !a.Worker) {
		return true, r.take(o.Choice, nil)
	}
	if r.calm.quiet >= 3*patience || a.retired || !r.exp.HasWorkers() && r.exp.App == nil {
		return false, misfit("step %d of its script never came from %s", t.played+1, a.Name)
	}
	return false, nil
}
