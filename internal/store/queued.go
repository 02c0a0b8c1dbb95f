package store

// Queued receives after this process has committed events to the outbox, so that
// its relay need not wait for its next poll. It is meant for one reader.
func (s *Store) Queued() <-chan struct{} { return s.queued }

func (s *Store) signalQueued() {
	select {
	case s.queued <- struct{}{}:
	default:
	}
}
