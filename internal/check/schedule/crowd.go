package schedule

import (
	"runtime"
	runtimemetrics "runtime/metrics"
	"time"
)

// Short of CPU, checks start late or not at all. Started regardless, they would
// time out waiting for a core, so calling sound targets down, and would starve
// the goroutines that store results and renew leases. A limit on checks in flight
// cannot do this job, since hanging targets would use it up.
const (
	// stride is how many checks are started before the work in hand gets a turn.
	stride = 8
	// crowd is how many goroutines may wait for each core: a few milliseconds of work.
	crowd = 32
	// maxYields bounds the wait of a stride, as the crowd may be none of our checks.
	maxYields = 20
)

func cpuIsCrowded() bool {
	waiting := []runtimemetrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	runtimemetrics.Read(waiting)
	return waiting[0].Value.Uint64() > uint64(crowd*runtime.GOMAXPROCS(0))
}

// yieldCPU lets the checks that have started get on before more are.
func (s *Scheduler) yieldCPU() {
	runtime.Gosched()
	for i := 0; i < maxYields && s.crowded(); i++ {
		time.Sleep(time.Millisecond)
	}
}
