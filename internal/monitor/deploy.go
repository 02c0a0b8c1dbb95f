package monitor

import "time"

// DeployLease is how long a deploy holds alerts unless it is renewed. With a check and a
// delivery after it, one that was killed keeps nobody from being paged for a minute.
const DeployLease = 20 * time.Second

// Deploy is a release of some services, during which their alerts are held.
type Deploy struct {
	ID                 int64
	Services           []string
	Comment, CreatedBy string
	// RanAt is when the command ended, and the checks began to count. It is zero until then.
	StartedAt, RanAt time.Time
	// Until is the end of its lease, or its end.
	Until time.Time
	// Outcome is empty unless the deploy has said how it ended.
	Outcome DeployOutcome
}

// DeployOutcome is how a deploy ended.
type DeployOutcome string

// The outcomes.
const (
	DeployUp     DeployOutcome = "up"
	DeployDown   DeployOutcome = "down"
	DeployFailed DeployOutcome = "failed" // the command did
)
