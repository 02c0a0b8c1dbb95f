package store

import (
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// reviewAtOnce lets checks be stored, and the first steps be sent, while thousands escalate.
const reviewAtOnce = 1000

// Review acts on what time alone has changed, such as the end of a silence, and returns
// the services whose next check some alert waits for.
func (s *Store) Review(ctx context.Context) (checkNow []string, _ error) {
	waiting, err := loadStates(ctx, s.read, selectStates+`WHERE waiting AND (review_at IS NULL OR review_at <= {now})`)
	if err != nil || len(waiting) == 0 {
		return nil, err
	}
	effects, err := s.preview(ctx, waiting, alerting.Inputs{Review: sortedKeys(waiting)})
	if err != nil || len(effects.States) == 0 {
		return effects.CheckNow, err
	}
	for some := range slices.Chunk(effects.States, reviewAtOnce) {
		var changing alerting.Inputs
		for _, state := range some {
			changing.Review = append(changing.Review, state.Service)
		}
		if err := s.decideAlone(ctx, changing); err != nil {
			return effects.CheckNow, err
		}
	}
	return effects.CheckNow, nil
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
