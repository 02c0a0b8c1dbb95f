package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

// inflict breaks something, waits, and mends it.
func (w *world) inflict(ctx context.Context, f *fault) error {
	f.began = time.Now()
	mend, err := w.strike(ctx, f)
	if err != nil {
		return err
	}
	if !backoff.Sleep(ctx, f.length) {
		return context.Cause(ctx)
	}
	err = mend(ctx)
	f.ended = time.Now()
	return err
}

func (w *world) strike(ctx context.Context, f *fault) (mend func(context.Context) error, _ error) {
	switch f.kind {
	case postgresStop:
		return w.postgres.Primary.Start, w.postgres.Primary.Stop()
	case postgresCrash:
		return w.postgres.Primary.Start, w.postgres.Primary.Kill()
	case failover:
		return w.postgres.Promote, w.postgres.Primary.Kill()
	case massOutage:
		return upset(w.crowd, harness.Fails), nil
	case rabbitStop:
		return w.rabbit.Start, w.rabbit.Stop()
	case rabbitCrash:
		return w.rabbit.Start, w.rabbit.Kill()
	case receiverFails:
		return upset(w.receiver, harness.Fails), nil
	case receiverHangs:
		return upset(w.receiver, harness.Hangs), nil
	case receiverDrops:
		return upset(w.receiver, harness.Drops), nil
	default:
		return w.strikeProcess(ctx, f)
	}
}

func upset(endpoint interface{ Set(harness.Behaviour) }, b harness.Behaviour) func(context.Context) error {
	endpoint.Set(b)
	return func(context.Context) error {
		endpoint.Set(harness.Works)
		return nil
	}
}

func (w *world) strikeProcess(ctx context.Context, f *fault) (mend func(context.Context) error, err error) {
	if err := w.allRunning(); err != nil {
		return nil, err
	}
	victim := w.running[f.victim]
	switch f.kind {
	case freeze:
		return func(context.Context) error { return victim.Signal(syscall.SIGCONT) }, victim.Signal(syscall.SIGSTOP)
	case terminate:
		err = stop(ctx, victim)
	case kill:
		err = victim.Kill()
	default:
		for _, instance := range w.running {
			err = errors.Join(err, instance.Kill())
		}
	}
	return func(ctx context.Context) (err error) {
		for i, instance := range w.running {
			listen := instance.Address
			if f.moves && i == f.victim {
				listen = harness.AnyPort
			}
			if i == f.victim || f.kind == killAll {
				err = errors.Join(err, w.serve(ctx, i, listen))
			}
		}
		return err
	}, err
}

func stop(ctx context.Context, instance *harness.Instance) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := instance.Stop(ctx); err != nil {
		return fmt.Errorf("%w\n%s", err, instance.Log())
	}
	return nil
}

func (w *world) allRunning() error {
	for _, instance := range w.running {
		if instance.Ended() {
			return fmt.Errorf("an instance ended by itself:\n%s", instance.Log())
		}
	}
	return nil
}

// flap has a target fail and recover until ctx ends. Some spells are too short
// to open or to close an incident.
func flap(ctx context.Context, target *harness.Target, random *rand.Rand) {
	defer target.Set(harness.Works)
	spell := span{0.5, 7}
	for backoff.Sleep(ctx, spell.draw(random)) {
		target.Set(harness.Fails)
		backoff.Sleep(ctx, spell.draw(random))
		target.Set(harness.Works)
	}
}
