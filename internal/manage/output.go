package manage

import (
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

// JobOutput lists a job's latest pings that had a body, newest first. A job may print
// anything, so only an owner gets the bodies themselves.
func (m *Manager) JobOutput(ctx context.Context, p auth.Principal, name string) ([]monitor.Output, error) {
	s, err := m.scopeOf(ctx, p, name)
	if err != nil {
		return nil, err
	}
	if _, err := s.need(name, monitor.Viewer); err != nil {
		return nil, err
	}
	kept, err := m.store.JobOutput(ctx, name)
	if s.role(name) != monitor.Owner {
		for i := range kept {
			kept[i].Body = ""
		}
	}
	return kept, err
}
