package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/monitor"
)

// rig is a scheduler on the test's clock. A service's body says how long its
// check takes, unless it times out first.
type rig struct {
	*Scheduler
	stop    func()
	short   atomic.Bool // of CPU
	mu      sync.Mutex
	results map[string][]monitor.Result
}

type timedCheck struct{ *monitor.Service }

func (c timedCheck) Check(ctx context.Context) (monitor.Result, []monitor.Observation) {
	began := time.Now()
	takes, _ := time.ParseDuration(c.Body)
	select {
	case <-time.After(min(takes, c.Deadline())):
	case <-ctx.Done():
	}
	return monitor.Result{Service: c.Name, Status: monitor.Up, CheckedAt: began, Duration: time.Since(began)}, nil
}

func (timedCheck) Close() {}

func startRig(t *testing.T) *rig {
	r := &rig{results: map[string][]monitor.Result{}}
	r.Scheduler = New(func(_ context.Context, result monitor.Result) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.results[result.Service] = append(r.results[result.Service], result)
	}, nil)
	r.compile = func(svc *monitor.Service, _ probe.Policy) (checker, error) {
		if svc.Body == "" {
			return nil, errors.New("no such kind")
		}
		return timedCheck{svc}, nil
	}
	r.crowded = r.short.Load
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
	t.Cleanup(r.stop)
	return r
}

func job(name string, every time.Duration, takes string) Job {
	return Job{Service: &monitor.Service{Name: name, Interval: monitor.Duration(every), Body: takes}, Epoch: 1}
}

func (r *rig) assign(jobs ...Job) { r.Assign(Assignment{Jobs: jobs, Opening: true}) }

// after lets the test's clock run, and returns a service's results so far.
func (r *rig) after(d time.Duration, name string) []monitor.Result {
	time.Sleep(d)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.results[name])
}

func TestEveryServiceIsCheckedSoonAndThenSpreadOverItsInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := startRig(t), time.Now()
		var jobs []Job
		for i := range 1200 {
			jobs = append(jobs, job(fmt.Sprint("service-", i), time.Minute, "5ms"))
		}
		r.assign(jobs...)
		r.after(3*time.Minute, "")
		r.stop()
		var perSecond [60]int
		for _, j := range jobs {
			results := r.results[j.Service.Name]
			first, gap := results[0].CheckedAt.Sub(start), results[1].CheckedAt.Sub(results[0].CheckedAt)
			if first > firstCheckWithin || gap < 30*time.Second || gap > 90*time.Second {
				t.Fatalf("%s is first checked after %v, and again %v later", j.Service.Name, first, gap)
			}
			perSecond[results[1].CheckedAt.Second()]++
		}
		if least, most := slices.Min(perSecond[:]), slices.Max(perSecond[:]); least < 8 || most > 35 {
			t.Errorf("a second has from %d to %d checks, want about 20", least, most)
		}
	})
}

func TestChecksDoNotDriftAndAHangingOneDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		jobs := []Job{job("steady", 10*time.Second, "3s")}
		for i := range 2 * spareWorkers {
			jobs = append(jobs, job(fmt.Sprint("hangs-", i), 10*time.Second, "1h"))
		}
		r.assign(jobs...)
		r.after(5*time.Minute, "")
		for _, j := range jobs {
			name := j.Service.Name
			results := r.after(0, name)[1:]
			if len(results) < 27 {
				t.Fatalf("%s has %d checks in five minutes", name, len(results))
			}
			for i, result := range results {
				if want := results[0].Slot.Add(time.Duration(i) * 10 * time.Second); !result.Slot.Equal(want) || !result.CheckedAt.Equal(want) {
					t.Fatalf("check %d of %s began at %v for %v, want %v", i, name, result.CheckedAt, result.Slot, want)
				}
			}
		}
	})
}

func TestAServiceNeverOverlapsItselfEvenWhenEditedOrReassigned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		for version := range int64(10) {
			j := job("slow", time.Second, "2600ms")
			j.Service.Meta.Version = version / 2
			if version%3 == 0 {
				r.assign()
			}
			r.assign(j)
			r.after(4100*time.Millisecond, "")
		}
		results := r.after(0, "slow")
		for i, result := range results[1:] {
			if last := results[i]; result.CheckedAt.Before(last.CheckedAt.Add(last.Duration)) || !result.Order.Follows(last.Order) {
				t.Fatalf("%+v does not follow %+v", result, last)
			}
		}
		if len(results) < 12 {
			t.Errorf("only %d checks in 41 s", len(results))
		}
	})
}

func TestOnlyAnEditOrCheckNowBringsACheckForward(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		j := job("api", 24*time.Hour, "1ms")
		steps := []struct {
			do   func()
			want int
		}{
			{func() { r.assign(j) }, 1},
			{func() { r.assign(j) }, 1},
			{func() { r.CheckNow("api") }, 2},
			{func() { j = job("api", 24*time.Hour, "2ms"); j.Service.Meta.Version++; r.assign(j) }, 3},
		}
		for i, step := range steps {
			step.do()
			if got := r.after(firstCheckWithin, "api"); len(got) != step.want || !got[len(got)-1].Opening {
				t.Fatalf("after step %d there are %d checks, want %d opening ones", i, len(got), step.want)
			}
		}
		r.assign()
		if got := r.after(48*time.Hour, "api"); len(got) != 3 {
			t.Errorf("a removed service has %d checks, want 3", len(got))
		}
	})
}

func TestAnHeirFindsTheSameSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, heir, j := startRig(t), startRig(t), job("api", 10*time.Second, "1ms")
		first.assign(j)
		first.after(33*time.Second, "")
		heir.Assign(Assignment{Jobs: []Job{j}})
		theirs := first.after(time.Minute, "api")
		for _, ours := range heir.after(0, "api") {
			if ours.Opening || !slices.ContainsFunc(theirs, func(r monitor.Result) bool { return r.Slot.Equal(ours.Slot) }) {
				t.Errorf("%+v would be stored beside the former owner's", ours)
			}
		}
	})
}

func TestAShutdownWaitsForQuickChecksAndAbandonsHangingOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		r.assign(job("quick", time.Hour, "3s"), job("hangs", time.Hour, "1h"))
		r.after(time.Second, "")
		asked := time.Now()
		r.stop()
		if took := time.Since(asked); took != grace || len(r.results["quick"]) != 1 || len(r.results["hangs"]) != 0 {
			t.Errorf("stopping took %v and left %v", took, r.results)
		}
	})
}

func TestAServiceThatCannotBeCompiledIsUnknownAndSaysWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		r.assign(job("api", time.Hour, ""))
		if got := r.after(firstCheckWithin, "api"); len(got) != 1 || got[0].Status != monitor.Unknown || !strings.Contains(got[0].Reason, "no such kind") {
			t.Errorf("got %+v", got)
		}
	})
}
