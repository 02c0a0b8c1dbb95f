package manage

import (
	"cmp"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/monitor"
)

// maxSilences bounds a member's silences in force, since each batch with a failed check reads all.
const maxSilences = 1000

// leastWindowGap bounds how many occurrences a member's window has, since every figure lists them.
const leastWindowGap = 10 * time.Minute

// paces bound how fast one member may use the database's writer and fill its disk.
type paces struct {
	// Every change of a window is kept, and read again for every figure, so those come slower.
	changes, windows *limit.Limiter
	exports          *limit.Slots
	// A post may be mailed to thousands. Anyone can subscribe, so that is counted by client, and for all.
	posts, subscribing, allSubscribing *limit.Limiter
}

func newPaces() paces {
	return paces{
		changes: limit.New(2000, 200*time.Millisecond),
		windows: limit.New(300, time.Minute),
		exports: limit.NewSlots(3, "exports"),

		posts: limit.New(60, time.Minute), subscribing: limit.New(10, 6*time.Minute), allSubscribing: limit.New(100, 200*time.Millisecond),
	}
}

// pace takes one of a member's turns. An admin has no limit.
func pace(turns *limit.Limiter, p auth.Principal) error {
	if p.Admin {
		return nil
	}
	return turns.Take(p.Subject)
}

// actor is the caller as the author of a change to a service or a window.
func (m *Manager) actor(p auth.Principal) monitor.Actor {
	actor := p.Actor()
	if !p.Admin {
		actor.Quota = cmp.Or(m.config().Quota, monitor.DefaultQuota())
	}
	return actor
}
