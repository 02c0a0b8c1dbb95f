package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const startTarget = 5 * time.Second

// start times a first start, on an empty database, as the targets see it.
func (b *bench) start(ctx context.Context) error {
	f := fleet{services: b.scaled(1000), interval: time.Minute}
	err := onEachEngine(func(b *bench, ctx context.Context, e *engine) error {
		if err := b.targets.reset(); err != nil {
			return err
		}
		return e.with(ctx, func(db *database) error {
			return b.serve(ctx, db, f, func(d *daemon) error {
				err := until(d.ctx, "all are checked", func() (bool, error) {
					seen, err := b.targets.visits()
					return seen.Paths >= f.services, err
				})
				if took := time.Since(d.started); err == nil {
					b.table.judge(whole(f.services)+" services are all checked after", e.name, fmt.Sprintf("%.1f s", took.Seconds()), "≤ 5 s", took <= startTarget)
				}
				return err
			})
		})
	})(b, ctx)
	err = errors.Join(err, onEachEngine((*bench).firstStart)(b, ctx))
	if err != nil || b.gatus == "" {
		return err
	}

	if err := b.targets.reset(); err != nil {
		return err
	}
	return b.engines[0].with(ctx, func(db *database) error {
		return b.serveGatus(ctx, db, f, b.targets.plainURL, gatusKeeps, func(d *daemon) error {
			if err := pause(d.ctx, time.Until(d.started.Add(startTarget))); err != nil {
				return err
			}
			seen, err := b.targets.visits()
			if err == nil {
				b.table.note(fmt.Sprintf("of those, checked after %.0f s", time.Since(d.started).Seconds()), "Gatus, "+db.name, whole(seen.Paths))
			}
			return err
		})
	})
}

// firstStart times how long many services take to be stored, with PostgreSQL 3 ms away.
func (b *bench) firstStart(ctx context.Context, e *engine) error {
	f := fleet{services: b.scaled(loadServices), interval: time.Minute}
	return e.with(ctx, func(db *database) error {
		return db.from(3*time.Millisecond, func(far *database, _ *distance) error {
			return b.serveFrom(ctx, far, f, "/healthz", func(d *daemon) error {
				healthy := time.Since(d.started)
				err := until(d.ctx, "it is ready", func() (bool, error) { return second(d.get("/readyz", "")) == nil, nil })
				if ready := time.Since(d.started); err == nil {
					b.table.judge("a first start of "+whole(f.services)+" services: /healthz and /readyz after", choose(e, e.name, e.name+" 3 ms away"),
						fmt.Sprintf("%.1f s, %.1f s", healthy.Seconds(), ready.Seconds()), "≤ 1 s, 5 s", healthy <= time.Second && ready <= startTarget)
				}
				return err
			})
		})
	})
}
