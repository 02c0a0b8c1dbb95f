package engine

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

// A choice is whose step goes next, and with which fault. To choose an actor that waits for a lock
// is to let its lock_timeout run out.
type choice struct {
	actor int
	fault history.Fault
}

// A decision is a choice, and the circumstances in which it was made.
type decision struct {
	choice
	options []choice // without a fault first
	digest  uint32   // of the steps before it
}

// next returns the step that an actor could take now.
func (r *run) next(a *actor) (step history.Step, windows []history.Fault, ok bool) {
	switch {
	case a.flight != nil || a.parked():
	case len(a.held) > 0:
		return a.held[0].Step, a.held[0].Windows, true
	case a.idle && r.broker != nil:
		step, ok = r.broker.NextDelivery(a.source)
	}
	return step, nil, ok
}

// options lists the choices there are. With none, the schedule is over.
func (r *run) options() ([]choice, error) {
	for confirmed := false; ; {
		if err := r.checkSingleFile(); err != nil {
			return nil, err
		}
		var plain, faulty []choice
		for _, a := range r.actors {
			_, windows, ok := r.next(a)
			if ok {
				plain = append(plain, choice{actor: a.index})
			}
			for _, fault := range windows {
				if r.faults < r.exp.MaxFaults && slices.Contains(r.exp.Faults, fault) {
					faulty = append(faulty, choice{a.index, fault})
				}
			}
		}
		if len(plain) > 0 {
			return append(plain, faulty...), nil
		}
		var err error
		blocked := slices.IndexFunc(r.actors, func(a *actor) bool { return a.flight != nil && (!a.Worker || a.flight.op.Timed) })
		waiting := slices.IndexFunc(r.actors, func(a *actor) bool { return a.idle && !a.Worker })
		idle := slices.IndexFunc(r.actors, func(a *actor) bool { return a.idle })
		switch {
		case blocked >= 0 && r.actors[blocked].flight.op.Timed:
			return []choice{{actor: blocked}}, nil
		case blocked >= 0:
			return nil, fmt.Errorf("%s, and no actor can go on", r.actors[blocked].describeWait())
		case waiting >= 0:
			err = r.awaitStir(r.actors[waiting])
		case idle >= 0 && !confirmed: // nothing would notice a mistake after this
			confirmed, err = true, r.waitQuiet(r.actors[idle])
		default:
			return nil, nil
		}
		if err == nil {
			err = r.settle()
		}
		if err != nil {
			return nil, err
		}
	}
}

// awaitStir waits for an actor that has to return, when no other can help it along.
func (r *run) awaitStir(a *actor) error {
	limit := r.exp.Timeouts.Actor
	for began := time.Now(); a.idle; {
		if _, _, ok := r.next(a); ok {
			break
		}
		if time.Since(began) > limit {
			return timeout("actor", limit, "%s waits for a message that nobody will send; an actor that need not return must be a worker", a.Name)
		}
		r.wait(limit - time.Since(began))
		if err := r.collect(); errors.Is(err, errLate) {
			r.failure = nil // nothing happened meanwhile, so nothing was decided wrongly
		} else if err != nil {
			return err
		}
	}
	return nil
}

// take makes a choice, and waits for all that follows from it.
func (r *run) take(c choice, options []choice) (err error) {
	r.trail = append(r.trail, decision{c, options, r.digest})
	if c.fault != "" {
		r.faults++
	}
	a, slot := r.actors[c.actor], len(r.history)
	if a.flight != nil {
		err = r.outwait(a, "lock", r.exp.Timeouts.Lock)
	} else {
		err = r.release(a, c.fault)
	}
	if err == nil {
		err = r.settle()
	}
	for _, step := range r.history[slot:] {
		shape := sqltext.Shape(step.SQL)
		if step.SQL == "" {
			shape = string(step.Kind)
		}
		r.digest = crc32.Update(r.digest, crc32.IEEETable, []byte(step.Actor+":"+shape+";"))
	}
	return err
}

// finish runs the schedule to its end, with pick making each choice.
func (r *run) finish(pick func(options []choice) choice) error {
	for {
		options, err := r.options()
		if err != nil || len(options) == 0 {
			return err
		}
		if err := r.take(pick(options), options); err != nil {
			return err
		}
	}
}

// defaultChoice is the choice without a switch or a fault, if there is one.
func (r *run) defaultChoice(options []choice) choice {
	if n := len(r.trail); n > 0 {
		if same := (choice{actor: r.trail[n-1].actor}); slices.Contains(options, same) {
			return same
		}
	}
	return options[0]
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
