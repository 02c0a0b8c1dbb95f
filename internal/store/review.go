package store

import (
	"context"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Review acts on what time alone has changed, such as the end of a silence, and returns
// the services whose next check some alert waits for.
func (s *Store) Review(ctx context.Context) (checkNow []string, _ error) {
	waiting, err := loadStates(ctx, s.read, selectStates+`WHERE waiting`)
	if err != nil || len(waiting) == 0 {
		return nil, err
	}
	effects, err := s.preview(ctx, waiting, alerting.Inputs{Review: sortedKeys(waiting)})
	if err != nil || len(effects.States) == 0 {
		return effects.CheckNow, err
	}
	var changing alerting.Inputs
	for _, state := range effects.States {
		changing.Review = append(changing.Review, state.Service)
	}
	return effects.CheckNow, s.decideAlone(ctx, changing)
}

// preview decides without locks and writes nothing. An outage may be held for days,
// and most looks at it change nothing.
func (s *Store) preview(ctx context.Context, states map[string]*monitor.State, in alerting.Inputs) (alerting.Effects, error) {
	snapshot, err := s.snapshot(ctx, s.read, alerting.Snapshot{States: states}, &in, "")
	if err != nil {
		return alerting.Effects{}, err
	}
	return alerting.Decide(snapshot, in), nil
}
