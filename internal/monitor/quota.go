package monitor

import "fmt"

// Quota is how much the services and windows that one member has made may take together.
type Quota struct {
	// Services counts those that are not archived.
	Services        int `yaml:"services"`
	ChecksPerSecond int `yaml:"checks-per-second"`
	Windows         int `yaml:"windows"`
	// Megabytes is the size of the definitions. It counts the archived ones, which are never deleted.
	Megabytes int `yaml:"megabytes"`
}

// DefaultQuota is that of a config which sets none.
func DefaultQuota() Quota {
	return Quota{Services: 500, ChecksPerSecond: 100, Windows: 100, Megabytes: 16}
}

// leastBytes is what a definition counts for however short it is, since it has a state and a history too.
const leastBytes = 2000

// Usage is what counts against a Quota.
type Usage struct {
	services, windows, bytes int
	// checks is per million seconds, so that the sum does not depend on its order.
	checks int64
}

// AddService counts a service whose definition has so many bytes.
func (u *Usage) AddService(s *Service, bytes int) {
	u.bytes += max(bytes, leastBytes)
	if s.Meta.Archived {
		return
	}
	u.services++
	if s.Heartbeat == nil && !s.Paused {
		u.checks += int64(len(s.CheckedFrom())) * 1e12 / max(s.Every().Microseconds(), 1)
	}
}

// AddWindow counts a window whose definition has so many bytes.
func (u *Usage) AddWindow(bytes int) {
	u.bytes += max(bytes, leastBytes)
	u.windows++
}

// QuotaError refuses a change that would take a member past their quota.
type QuotaError struct {
	Key   string
	Limit int
	What  string
}

func (e *QuotaError) Error() string {
	return fmt.Sprintf("the quota is used up: what one member has made may have at most %d %s; an admin can raise %s", e.Limit, e.What, e.Key)
}

// Check refuses a change that ends past the quota. One that takes no more than before
// passes, so that somebody who is over it can work their way back.
func (q Quota) Check(before, after Usage) error {
	switch {
	case after.services > max(q.Services, before.services):
		return &QuotaError{"limits.services-per-member", q.Services, "services"}
	case after.checks > max(int64(q.ChecksPerSecond)*1e6, before.checks):
		return &QuotaError{"quota.checks-per-second", q.ChecksPerSecond, "checks a second"}
	case after.windows > max(q.Windows, before.windows):
		return &QuotaError{"quota.windows", q.Windows, "maintenance windows"}
	case after.bytes > max(q.Megabytes*1e6, before.bytes):
		return &QuotaError{"quota.megabytes", q.Megabytes, "MB of definitions, archived ones included"}
	default:
		return nil
	}
}
