// Package hub is a server's side of agents: it gives out assignments and stores results,
// by whichever way they travel.
package hub

import (
	"errors"
	"fmt"
)

// ErrForeignLocation refuses a message about a location that is not the sender's.
var ErrForeignLocation = errors.New("the sender may not speak for the location")

// Sender is who sent a message, as the transport has established it. What the message
// says of itself does not count. The zero Sender speaks for no location.
type Sender struct {
	Location string
	// Server is set for the servers' own login, which speaks for every location.
	Server bool
}

func (s Sender) check(location string) error {
	if s.Server || s.Location == location {
		return nil
	}
	return fmt.Errorf("%w %s", ErrForeignLocation, location)
}
