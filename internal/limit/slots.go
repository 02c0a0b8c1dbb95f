package limit

import (
	"fmt"
	"sync"
	"time"
)

// Slots bounds how many of something each caller has going at a time.
type Slots struct {
	each int
	what string

	mu    sync.Mutex
	taken map[string]int
}

// NewSlots gives each caller so many of what, a plural noun.
func NewSlots(each int, what string) *Slots {
	return &Slots{each: each, what: what, taken: map[string]int{}}
}

// Take uses one of the caller's slots until release is called, or returns an *Error.
func (s *Slots) Take(caller string) (release func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[caller] >= s.each {
		return nil, &Error{RetryAfter: 5 * time.Second, Cause: fmt.Sprintf("you have %d %s running, which is the limit", s.each, s.what)}
	}
	s.taken[caller]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.taken[caller]--
		if s.taken[caller] == 0 {
			delete(s.taken, caller)
		}
	}, nil
}
