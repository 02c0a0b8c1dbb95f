package manage

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/plan"
)

// PreviewLength is how much of the past the editor replays.
const PreviewLength = 30 * monitor.Day

// Plan tells an admin what a config would change. It leaves a core to the checks.
func (m *Manager) Plan(ctx context.Context, p auth.Principal, request plan.Request) (*plan.Plan, error) {
	if err := needAdmin(p); err != nil {
		return nil, err
	}
	release, err := m.paces.exports.Take(p.Subject)
	if err != nil {
		return nil, err
	}
	defer release()
	made, err := plan.Make(ctx, m.store, request, min(max(runtime.GOMAXPROCS(0)-1, 1), 3))
	if errors.Is(err, plan.ErrMalformed) {
		return nil, invalid("", "%v", err)
	}
	return made, err
}

// PreviewService tells an owner what a draft of their service would have sent lately.
func (m *Manager) PreviewService(ctx context.Context, p auth.Principal, draft *monitor.Service) (plan.ReplayedService, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return plan.ReplayedService{}, err
	}
	stored := s.Services[draft.Name]
	if err := mayEdit(stored, s.role(draft.Name), AnyVersion); err != nil {
		return plan.ReplayedService{}, err
	}
	svc, err := s.prepare(draft, stored)
	if err := cmp.Or(err, m.trials.Take(p.Subject)); err != nil {
		return plan.ReplayedService{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, maxTrial)
	defer cancel()
	return plan.Preview(ctx, m.store, s.Catalog, svc, PreviewLength)
}
