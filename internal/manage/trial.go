package manage

import (
	"cmp"
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/monitor"
)

// maxTrial bounds a test, for which someone is waiting.
const maxTrial = 30 * time.Second

// TestService checks a draft once from this instance, exactly as it would be checked
// if the caller saved it, and stores nothing. A draft with only a name stands for
// the stored service.
func (m *Manager) TestService(ctx context.Context, p auth.Principal, draft *monitor.Service) (monitor.Result, *monitor.Evidence, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return monitor.Result{}, nil, err
	}
	svc, err := s.toTry(*draft, &m.config().Defaults)
	if err != nil {
		return monitor.Result{}, nil, err
	}
	if svc.URL == "" {
		return monitor.Result{}, nil, invalid("url", "only a service with a url can be tested")
	}
	if err := m.trials.Take(p.Subject); err != nil {
		return monitor.Result{}, nil, err
	}
	bounded := *svc
	bounded.Timeout = monitor.Duration(min(svc.Deadline(), maxTrial))
	check, err := probe.New(&bounded, m.policy())
	if err != nil {
		return monitor.Result{}, nil, invalid("", "%v", err)
	}
	defer check.Close()
	result, evidence := check.Inspect(ctx)
	return result, evidence, nil
}

func (s *accessScope) toTry(draft monitor.Service, defaults *monitor.Service) (*monitor.Service, error) {
	if draft.Name != "" && draft.URL == "" && draft.Heartbeat == nil {
		return s.need(draft.Name, monitor.Owner)
	}
	// A test may borrow the secrets of a service only as an edit of it could.
	stored, err := s.need(draft.Name, monitor.Owner)
	if err == nil && !stored.Meta.Archived && Changeable(stored.Meta, AnyVersion) == nil {
		return s.prepare(&draft, stored)
	}
	draft.Name = cmp.Or(draft.Name, "test")
	return s.prepare(withDefaults(&draft, defaults), nil)
}

func (m *Manager) policy() probe.Policy { return probe.Policy{Allow: m.config().Network.Allow} }
