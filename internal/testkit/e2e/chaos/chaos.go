// Package chaos breaks real tocsin processes, their servers and their receiver
// while targets flap, and then audits what was stored and sent. The calling
// program must have called harness.BecomeTocsin.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/testkit/e2e/audit"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

// patience bounds each wait. An event that takes longer counts as lost.
const patience = 2 * time.Minute

// Options describe a run. The seed fixes each part's series of faults and the
// flapping, but not where in its work a fault finds a process.
type Options struct {
	Seed   uint64
	Faults int
	// Crowd is how many services fail together in a mass outage.
	Crowd int
	// SQLite runs one instance on a file, in place of three on PostgreSQL.
	SQLite bool
	// Broker adds RabbitMQ, a queue of events, and a second agent, which goes through it.
	Broker bool
	// Progress gets a line for each fault. Logs, unless nil, gets every process's.
	Progress func(line string)
	Logs     io.Writer
}

func (o Options) instances() int {
	if o.SQLite {
		return 1
	}
	return 3
}

// Run returns an error if it could not be carried out, or if tocsin crashed.
func Run(ctx context.Context, o Options) (report Report, err error) {
	w := &world{Options: o}
	defer func() { err = errors.Join(err, w.close()) }()
	if err := w.start(ctx); err != nil {
		return report, err
	}
	began := time.Now()
	report.faults, err = w.storm(ctx)
	if err != nil {
		return report, err
	}
	err = w.audit(ctx, &report)
	report.took = time.Since(began)
	return report, err
}

// storm runs the lanes until they have had enough faults between them. A part
// that is slow to come back gets fewer, and does not prolong the run.
func (w *world) storm(ctx context.Context) (faults []*fault, _ error) {
	var flapping sync.WaitGroup
	defer flapping.Wait()
	// The group's context ends with its Wait, and the flapping with it.
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range w.services {
		if s.target != w.crowd {
			flapping.Go(func() { flap(ctx, s.target, newRandom(w.Seed, s.name)) })
		}
	}
	dealing, enough := context.WithCancel(ctx)
	defer enough()
	var mu sync.Mutex
	admit := func(f *fault) bool {
		mu.Lock()
		defer mu.Unlock()
		if len(faults) == w.Faults {
			enough()
			return false
		}
		faults = append(faults, f)
		w.Progress(fmt.Sprintf("%s %3d/%d %s for %s", time.Now().Format("15:04:05.000"), len(faults), w.Faults, f.kind, f.length))
		return true
	}
	for _, l := range plan(w.Options) {
		group.Go(func() error {
			for f := l.next(w.instances()); backoff.Sleep(dealing, f.pause) && admit(f); f = l.next(w.instances()) {
				if err := w.inflict(ctx, f); err != nil {
					return fmt.Errorf("%s: %w", f.kind, err)
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return faults, err
}

// audit waits until every service is up again, and then for what is still owed.
func (w *world) audit(ctx context.Context, report *Report) error {
	if err := errors.Join(w.allRunning(), w.directAgentRuns()); err != nil {
		return err
	}
	requests := map[string]int{}
	for _, s := range w.services {
		requests[s.name] = s.target.Requests()
	}
	calm := time.Now()
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, s := range w.services {
		if err := harness.Await(waiting, func() error { return w.recovered(waiting, s, calm) }); err != nil {
			return err
		}
	}
	if w.Broker {
		if err := w.agent.Stop(waiting); err != nil {
			return fmt.Errorf("stop the agent: %w\n%s", err, w.agent.Log())
		}
	}
	for {
		if err := w.compare(ctx, report, calm, requests); err != nil {
			return err
		}
		owed := audit.Has(report.Findings, audit.Lost) || audit.Has(report.Findings, audit.LostRow)
		if !owed || !backoff.Sleep(waiting, time.Second) {
			return context.Cause(ctx)
		}
	}
}

func (w *world) recovered(ctx context.Context, s service, after time.Time) error {
	rows, err := w.running[0].History(ctx, s.name)
	if err == nil && !(audit.Record{Rows: rows}).EndsUp(after) {
		return fmt.Errorf("%s has not been seen up since the last fault", s.name)
	}
	return err
}

// compare gets the number of requests that each service's target had got when the calm began.
func (w *world) compare(ctx context.Context, r *Report, calm time.Time, requests map[string]int) (err error) {
	r.Findings, r.local, r.Rows, r.Incidents, r.Escalations = nil, nil, 0, 0, 0
	r.webhooks = w.receiver.Arrivals()
	if w.Broker {
		r.published, err = w.subscriber.Arrivals()
		if err != nil {
			return err
		}
	}
	for _, s := range w.services {
		record, err := audit.Read(ctx, w.running[0], s.name)
		if err != nil {
			return err
		}
		r.Rows, r.Incidents = r.Rows+len(record.Rows), r.Incidents+len(record.Incidents)
		wrong, escalations, err := record.Steps(ctx, w.running[0], w.receiver, steps...)
		if err != nil {
			return err
		}
		r.add(wrong)
		r.Escalations += escalations
		switch s.location {
		case agentLocation:
			r.add(record.History(), record.Complete(s.target.Requests()))
		case directLocation:
			r.add(record.History(), record.CompleteUpTo(calm, requests[s.name]))
		default:
			r.local = append(r.local, record)
			r.add(record.History(w.restarts...))
		}
		if r.add(record.Alerts(r.webhooks)); w.Broker {
			r.add(record.Alerts(r.published))
		}
	}
	return nil
}
