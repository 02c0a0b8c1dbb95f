package watchdog

import (
	"cmp"
	"context"
	"errors"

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
	probed := func(name string) bool {
		svc := catalog.Services[name]
		return svc != nil && svc.IsProbedFrom(svc.CheckedFrom()[0])
	}
	if recent, err := h.Store.AnyRecentCheck(ctx, probed); recent || err != nil {
		return err
	}
	for name := range catalog.Services {
		if probed(name) {
			return errors.New("no service has a recent check")
		}
	}
	return nil
}
