package schedule

import (
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// calm is how a loose run tells that the workers have nothing left to do: for the long wait nobody
// has said anything new, and no table has changed but for its clock readings.
type calm struct {
	quiet                         time.Duration // since the last news, without the time that a process spent working in silence
	stirredAt, changedAt, ticking time.Time
	glancedAt                     time.Time
	seen, asked                   map[string]bool
	digest                        uint32
}

// restlessFor is how many long waits a table may keep changing, as a heartbeat's counter does.
const restlessFor = 5

func (c *calm) stir() {
	now := time.Now()
	c.quiet, c.stirredAt, c.ticking = 0, now, now
}

// ask lets a worker with nothing to do finish a long round, such as one of many tenants.
func (c *calm) ask(question string, idle bool) {
	const maxRound = 2000
	if idle && len(c.asked) < maxRound && firstTime(&c.asked, question) {
		c.changedAt = time.Now()
	}
}

func firstTime(set *map[string]bool, key string) bool {
	if *set == nil {
		*set = map[string]bool{}
	}
	known := (*set)[key]
	(*set)[key] = true
	return !known
}

// hear takes note that an actor, or the app for it, has sent something.
func (r *run) hear(a *actor, source, label string) {
	a.heardAt, a.direct = time.Now(), a.direct || source != gate.Shared
	if firstTime(&r.calm.seen, source+"\x00"+label) {
		r.calm.stir()
	}
}

// roam runs a loose schedule. It calls move again and again, which reports whether it took a step.
func (r *run) roam(move func(offers []offer) (bool, error)) error {
	for {
		if err := r.settle(); err != nil {
			return err
		}
		r.tick()
		offers := r.offers()
		moved, err := move(offers)
		if err != nil {
			return err
		}
		if moved && !r.learning { // until it is learned, a heartbeat is a step that never ends
			continue
		}
		pending := slices.IndexFunc(r.actors, func(a *actor) bool { return !a.Worker && !a.retired })
		switch limit := r.exp.Timeouts.Actor; {
		case len(offers) > 0 && !r.learning || r.token != nil && len(r.token.rest()) > 0:
		case r.isCalm():
			c, ok, err := r.timeMove()
			if err == nil && ok {
				err = r.take(c, nil)
				r.calm.stir()
			}
			if r.noteStops(); err != nil || !ok && pending < 0 {
				return err
			}
			if !ok && time.Since(r.calm.stirredAt) > limit {
				return experiment.Timeout("actor", limit, "%s", r.actors[pending].describeHalt())
			}
		}
		if !moved {
			r.wait(5 * time.Millisecond)
		}
	}
}

func (r *run) tick() {
	c, limits := &r.calm, r.exp.Timeouts
	elapsed := time.Since(c.ticking)
	if elapsed < 10*time.Millisecond {
		return
	}
	c.ticking = time.Now()
	working := slices.ContainsFunc(r.actors, func(a *actor) bool {
		p := r.processOf(a)
		return a.running && p != nil && time.Since(a.heardAt) > 10*limits.Quiet && p.Runnable()
	})
	if !working || time.Since(c.stirredAt) > limits.Actor {
		c.quiet += elapsed
	}
}

// isStill reports whether no more steps are to be expected unless one is released.
func (r *run) isStill() bool { return !r.exp.HasWorkers() || r.calm.quiet >= r.exp.Timeouts.Patience }

func (r *run) isCalm() bool {
	c, patience := &r.calm, r.exp.Timeouts.Patience
	if !r.exp.HasWorkers() && r.exp.App == nil {
		return true
	}
	if time.Since(c.glancedAt) >= patience/8 {
		r.glance()
	}
	atWork := slices.ContainsFunc(r.actors, func(a *actor) bool {
		subscribed, owing := r.consuming(a)
		// A poller may sleep for longer than the wait, so it has to look once more.
		polls := a.running && !subscribed && !a.listening && (a.heardAt.Before(c.changedAt) || a.heardAt.Before(c.stirredAt.Add(-time.Millisecond)))
		return polls || owing || r.inTransaction(a, a.source)
	})
	return c.quiet >= patience && !atWork && time.Since(c.changedAt) >= patience || c.quiet >= restlessFor*patience
}

func (r *run) glance() {
	c := &r.calm
	first := c.glancedAt.IsZero()
	c.glancedAt = time.Now()
	tables, err := r.lane.Database.Glance(r.ctx)
	if err != nil {
		return // a table is locked or hidden, so the other signs have to do
	}
	var digest uint32
	background := r.guesses.Summary().Touched
	for _, t := range tables {
		for _, row := range t.Rows {
			if !background[t.Name] {
				digest += crc32.ChecksumIEEE([]byte(idle.MaskClocks(strings.Join(row, "\x00"))))
			}
		}
	}
	if digest != c.digest && !first {
		c.changedAt = time.Now()
	}
	c.digest = digest
}
