package schedule

import (
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// tick is the grain of the schedule. Checks in one tick share a wake-up, which
// at low rates costs more than a check does.
const tick = 50 * time.Millisecond

// nextSlot is the service's first slot after t. Slots are an interval apart, at
// an offset that follows from the name alone: so services are spread over their
// interval, and every instance finds the same slots.
func nextSlot(svc *monitor.Service, t time.Time) time.Time {
	every := svc.Every()
	since := t.UnixNano() - int64(offset(svc.Name, every))
	return t.Add(every - time.Duration(since%int64(every)))
}

// SlotAt is the service's latest slot at t.
func SlotAt(svc *monitor.Service, t time.Time) time.Time { return nextSlot(svc, t).Add(-svc.Every()) }

// offset is the service's own place in a span, on a tick.
func offset(name string, span time.Duration) time.Duration {
	ticks := uint64(max(span/tick, 1))
	// The low bits choose the shard; using them here too would bunch an instance's checks.
	return time.Duration(monitor.Hash(name)/monitor.Shards%ticks) * tick
}

// dueQueue is a heap of entries, the soonest first.
type dueQueue []*entry

func (a dueQueue) Len() int           { return len(a) }
func (a dueQueue) Less(i, j int) bool { return a[i].due.Before(a[j].due) }

func (a dueQueue) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].index, a[j].index = i, j
}

func (a *dueQueue) Push(x any) {
	e := x.(*entry)
	e.index = len(*a)
	*a = append(*a, e)
}

func (a *dueQueue) Pop() any {
	last := len(*a) - 1
	e := (*a)[last]
	(*a)[last], *a = nil, (*a)[:last]
	return e
}
