package monitor

import "time"

// Correction makes a span of a service's past count as maintenance. Its checks stay as they are.
type Correction struct {
	ID      int64
	Service string
	Span
	Reason, CreatedBy string
	CreatedAt         time.Time
}
