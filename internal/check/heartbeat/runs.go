package heartbeat

import (
	"cmp"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// maxRuns is how many unfinished runs of a job are remembered.
const maxRuns = 100

// runLimit is how long a run may take, and zero if any time will do.
func runLimit(h *monitor.Heartbeat) time.Duration { return cmp.Or(h.MaxRuntime, h.Grace).Std() }

// start returns t for a job that says it has begun a run.
func start(t store.Timer, svc *monitor.Service, id string, now time.Time) store.Timer {
	if _, repeated := startOf(t.Runs, id); repeated && id != "" {
		return t
	}
	t.Runs = append(slices.Clone(t.Runs), store.Run{ID: id, StartedAt: now.UnixMicro()})
	if len(t.Runs) > maxRuns {
		t.Runs = slices.Delete(t.Runs, 1, 2) // The oldest has the first deadline.
	}
	if !t.Late {
		t.LookAt = earlier(t.LookAt, expect(t, svc.Heartbeat).deadline)
	}
	return t
}

// finish returns t for a job that has reported the outcome of a run. An outcome with no
// id could be that of any run, and so ends them all.
func finish(t store.Timer, svc *monitor.Service, id string, now time.Time) store.Timer {
	limit := cmp.Or(runLimit(svc.Heartbeat), monitor.LongestRun)
	next := restart(t, svc, svc.Heartbeat.CountsFrom(now))
	for _, run := range t.Runs {
		// One that has been blamed may never end, and must not keep the job down for good.
		blamed := t.Late && now.Sub(run.Start()) >= limit
		if id != "" && run.ID != id && !blamed {
			next.Runs = append(next.Runs, run)
		}
	}
	next.LookAt = expect(next, svc.Heartbeat).deadline
	return next
}

// startOf finds the latest run with this id.
func startOf(runs []store.Run, id string) (_ time.Time, ok bool) {
	for _, run := range slices.Backward(runs) {
		if run.ID == id {
			return run.Start(), true
		}
	}
	return time.Time{}, false
}
