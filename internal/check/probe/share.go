package probe

import (
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/tocsin/tocsin/internal/limit"
)

// share is what all the checks of one member may hold of the process at a time. They
// queue for it before they queue with anybody else's, so they delay only each other.
type share struct {
	checks, bodies *semaphore.Weighted
	core           sync.Mutex
}

// shares has a *share for each member. Descriptors, memory and cores are the process's, and so is this.
var shares sync.Map

// shareOf returns nil for a service that no member has made.
func shareOf(member string) *share {
	if member == "" {
		return nil
	}
	own, _ := shares.LoadOrStore(member, &share{
		checks: semaphore.NewWeighted(int64(limit.DescriptorShare())),
		bodies: semaphore.NewWeighted(copiesOfBody * mostBody),
	})
	return own.(*share)
}
