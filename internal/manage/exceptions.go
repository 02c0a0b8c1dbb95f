package manage

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// exceptions are the brief states of the services that are not simply up. Nearly all are,
// so a list of any length reads little.
type exceptions struct {
	states   map[string]*monitor.State
	revision int64
	// readAt is when the reading began, and cost how long it took.
	readAt time.Time
	cost   time.Duration
}

// manyExceptions are more than every request should read for itself.
const manyExceptions = 1000

// exceptions shares a reading among those who waited for it. One that was costly also
// serves those who come within ten times its cost.
// It is at least as new as the catalog, or a service added since would pass for up.
func (m *Manager) exceptions(ctx context.Context, catalog *monitor.Catalog) (exceptions, error) {
	asked := time.Now()
	m.reading.Lock()
	defer m.reading.Unlock()
	last := m.lastExceptions
	costly := len(last.states) > manyExceptions && last.revision >= catalog.Revision
	if last.readAt.After(asked) || costly && asked.Sub(last.readAt) < min(10*last.cost, 5*time.Second) {
		return last, nil
	}
	e := exceptions{states: map[string]*monitor.State{}, revision: catalog.Revision, readAt: time.Now()}
	if err := m.store.Briefs(ctx, store.NotSimplyUp, func(state *monitor.State) { e.states[state.Service] = new(*state) }); err != nil {
		return e, err
	}
	e.cost = time.Since(e.readAt)
	m.lastExceptions = e
	return e, nil
}

func (e exceptions) statusOf(svc *monitor.Service) monitor.Status {
	state := e.states[svc.Name]
	if state == nil {
		return monitor.Up
	}
	status, _ := state.Current(svc, e.readAt)
	return status
}
