package idle

import (
	"runtime/metrics"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

// Silence returns how much of a tick in which nothing came counts as an actor's silence. None does
// while its process has a runnable thread. Goroutines cannot be told apart, so for a Go function a
// part does while any of them wants to run.
func Silence(tick time.Duration, p experiment.Process) time.Duration {
	if p != nil {
		if p.Runnable() {
			return 0
		}
		return tick
	}
	runnable := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	if metrics.Read(runnable); runnable[0].Value.Uint64() > 0 {
		return tick / 4
	}
	return tick
}
