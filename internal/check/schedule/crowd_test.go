package schedule

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestShortOfCPUFewerChecksStartButEveryServiceGetsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		var jobs []Job
		for i := range 1000 {
			jobs = append(jobs, job(fmt.Sprint("s", i), time.Second, "1ms"))
		}
		// checksIn returns the fewest and the most checks that a service got.
		checksIn := func(d time.Duration) (fewest, most int) {
			r.mu.Lock()
			clear(r.results)
			r.mu.Unlock()
			r.after(d, "")
			fewest = len(jobs)
			for _, j := range jobs {
				n := len(r.after(0, j.Service.Name))
				fewest, most = min(fewest, n), max(most, n)
			}
			return fewest, most
		}
		r.short.Store(true)
		r.assign(jobs...)
		if fewest, most := checksIn(10 * time.Second); fewest < 2 || most > 7 {
			t.Errorf("short of CPU, services got %d to %d checks in 10 slots", fewest, most)
		}
		r.short.Store(false)
		checksIn(2 * time.Second)
		if fewest, most := checksIn(5 * time.Second); fewest != 5 || most != 5 {
			t.Errorf("afterwards, services got %d to %d checks in 5 slots", fewest, most)
		}
	})
}

func TestGoroutinesThatWaitForACoreAreACrowdAndBlockedOnesAreNot(t *testing.T) {
	var over atomic.Bool
	var started, ended sync.WaitGroup
	begin := make(chan struct{})
	for range 4 * crowd * runtime.GOMAXPROCS(0) {
		started.Add(1)
		ended.Go(func() {
			started.Done()
			for <-begin; !over.Load(); {
				runtime.Gosched()
			}
		})
	}
	if started.Wait(); cpuIsCrowded() {
		t.Error("blocked goroutines count as a crowd")
	}
	if close(begin); !cpuIsCrowded() {
		t.Error("busy goroutines do not count as a crowd")
	}
	over.Store(true)
	ended.Wait()
}
