package plan

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// Preview replays one service as it is stored, and as a draft of it would be.
func Preview(ctx context.Context, s *store.Store, running *monitor.Catalog, draft *monitor.Service, length time.Duration) (ReplayedService, error) {
	stored := running.Services[draft.Name]
	family := map[string]*monitor.Service{}
	for todo := slices.Concat(stored.DependsOn, draft.DependsOn); len(todo) > 0; todo = todo[1:] {
		if parent := running.Services[todo[0]]; parent != nil && family[parent.Name] == nil {
			family[parent.Name], todo = parent, append(todo, parent.DependsOn...)
		}
	}
	with := func(svc *monitor.Service) *monitor.Catalog {
		c := withServices(running, maps.Clone(family))
		c.Services[svc.Name] = svc
		return c
	}
	before, after := with(stored), with(draft)
	r, err := new(Plan).replay(ctx, s, running, before, after, length, 1)
	if err != nil {
		return ReplayedService{}, err
	}
	if i := slices.IndexFunc(r.Services, func(l ReplayedService) bool { return l.Service == draft.Name }); i >= 0 {
		return r.Services[i], nil
	}
	return ReplayedService{Service: draft.Name, Replayed: true}, nil
}
