package watchdog

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tocsin/tocsin/internal/deliver/relay"
	"github.com/tocsin/tocsin/internal/store"
)

// Health looks at the whole path of an alert.
type Health struct {
	Store *store.Store
	// Storing says why this instance's results are not being stored.
	Storing func() error
	// Unheard is a problem of tocsin's own that no channel is told of.
	Unheard func() error
	Relay   *relay.Relay
}

// Check says why an outage would now go unnoticed or unreported.
func (h Health) Check(ctx context.Context) error {
	if err := cmp.Or(h.Storing(), h.Unheard()); err != nil {
		return err
	}
	if err := h.Relay.Healthy(ctx); err != nil {
		return err
	}
	catalog, err := h.Store.Catalog(ctx)
	if err != nil {
		return err
	}
	states, err := h.Store.States(ctx)
	if err != nil {
		return err
	}
	for name, svc := range catalog.Services {
		if !svc.IsProbedFrom(svc.CheckedFrom()[0]) {
			continue
		}
		if state := states[name]; state != nil && time.Since(state.CheckedAt) < svc.Validity() {
			return nil
		}
		err = errors.New("no service has a recent check")
	}
	return err
}
