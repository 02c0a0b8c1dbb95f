package monitor

import "time"

// DeliveryState is how far an event has come on one channel.
type DeliveryState string

// The states of a delivery. A parked one waits for a person to send it again.
const (
	DeliveryPending   DeliveryState = "pending"
	DeliveryDelivered DeliveryState = "delivered"
	DeliveryParked    DeliveryState = "parked"
	// DeliveryForwarded went to other channels, since its own is gone.
	DeliveryForwarded DeliveryState = "forwarded"
	// DeliveryDiscarded was given up by a person, or is a reminder that is no longer wanted.
	DeliveryDiscarded DeliveryState = "discarded"
)

// Dispatch is an event, and the channels to queue it for.
type Dispatch struct {
	Event    Event
	Channels []string
}

// Delivery is one event on its way to one channel.
type Delivery struct {
	ID      int64
	Channel string
	Event   Event
	State   DeliveryState
	// AttemptCount includes attempts that a crash cut short, and those too old to keep.
	AttemptCount int
	// QueuedAt is when it was queued, or last sent again.
	QueuedAt time.Time
	// NextAttemptAt is zero unless the delivery is pending.
	NextAttemptAt time.Time
	// SettledAt is when it was delivered or parked, and zero while it is pending.
	SettledAt time.Time
	// Attempts are the latest ones, oldest first.
	Attempts []Attempt
}

// Attempt is one try at a delivery.
type Attempt struct {
	Number   int
	At       time.Time
	Duration time.Duration
	// Error is empty if the attempt delivered. It holds no secret.
	Error string
}

// Backlog counts what a channel has not been given.
type Backlog struct {
	Channel         string
	Pending, Parked int
	// Oldest is how long the oldest pending delivery has waited.
	Oldest time.Duration
}
