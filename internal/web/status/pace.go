package status

import (
	"context"
	"net/http"
	"time"
)

// Anyone can ask for these routes, so together they get only so much of the machine. An
// answer costs a unit, and another for each unitBytes that it has.
const (
	paceUnits = 1500
	unitBytes = 16 << 10
	// longestTurn is how long a request may have to wait before it is refused.
	longestTurn = 10 * time.Second
)

func (s *Pages) awaitTurn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longestTurn)
	defer cancel()
	if s.pace.Wait(ctx) != nil {
		return refusal{http.StatusTooManyRequests, "Too many are asking. Try again in a moment."}
	}
	return nil
}

// charge has later requests wait for an answer that was large.
func (s *Pages) charge(bytes int) {
	s.pace.ReserveN(time.Now(), min(bytes/unitBytes, s.pace.Burst()))
}

type counted struct {
	http.ResponseWriter
	bytes int
}

func (c *counted) Write(p []byte) (int, error) {
	c.bytes += len(p)
	return c.ResponseWriter.Write(p)
}
