package relay

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/store"
)

// rationFor is how long after its last pause a channel is taken to be at its rate limit.
const rationFor = 2 * time.Minute

// A ration shares out what a receiver at its rate limit takes. The members who made the
// services take turns, so that one whose services flap cannot use it all up.
type ration struct {
	mu    sync.Mutex
	until time.Time
	// served is the member whose delivery last went first.
	served string
}

func (r *Relay) rationOf(channel string) *ration {
	found, _ := r.rations.LoadOrStore(channel, &ration{})
	return found.(*ration)
}

func (r *ration) begin(pause time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.until = time.Now().Add(pause + rationFor)
}

func (r *ration) isOn() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Before(r.until)
}

func (r *ration) serve(member string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.served = member
}

// order puts each member's oldest delivery before anyone's second, and begins with the
// member after the one last served. It reports whether there are several members.
func (r *ration) order(claimed []store.Claimed, memberOf func(store.Claimed) string) (shared bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	place, counts := map[int64]int{}, map[string]int{}
	for _, d := range claimed {
		member := memberOf(d)
		place[d.ID] = 2 * counts[member]
		if counts[member]++; member <= r.served {
			place[d.ID]++
		}
	}
	slices.SortFunc(claimed, func(a, b store.Claimed) int {
		return cmp.Or(cmp.Compare(place[a.ID], place[b.ID]), cmp.Compare(memberOf(a), memberOf(b)))
	})
	return len(counts) > 1
}
