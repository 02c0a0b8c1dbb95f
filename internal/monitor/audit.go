package monitor

import "time"

// AuditEntry records one change. It is stored in the transaction that makes the change.
type AuditEntry struct {
	ID int64
	At time.Time
	By Actor
	// Action is what was done, such as "changed", to the thing of a Kind, such as "service", with a Name.
	Action, Kind, Name string
	// Service is the one that the change belongs to, if any. Its members may know of the entry.
	Service string
	Changes []Difference
}
