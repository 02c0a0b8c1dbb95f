// Package manage is what signed-in people do with the monitor, together with the
// rules of who may do it. The API and the web pages are both thin layers over it,
// so that they cannot come to disagree.
package manage

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// AnyVersion lets a change replace whatever version is stored.
const AnyVersion = store.AnyVersion

// maxRetries bounds how often a change of AnyVersion starts again after losing a race.
const maxRetries = 20

// Manager has a method for each use case. Each takes who is asking.
type Manager struct {
	// UnstoredNotices, unless nil, returns those that the database cannot hold.
	UnstoredNotices func() []*monitor.Notice

	store  *store.Store
	auth   *auth.Authority
	config func() *config.Config
	log    *slog.Logger

	// trials bounds tests, which make the server call out at once, and members' new tokens.
	trials *limit.Limiter
	paces  paces

	// These are shared by all who list services, each under its lock.
	listing, reading, glancing sync.Mutex
	roster                     roster
	lastExceptions             exceptions
	glances                    map[string]Glance
}

// New returns a Manager. It calls config on each use, so that a reload takes effect at once.
func New(st *store.Store, authority *auth.Authority, config func() *config.Config, log *slog.Logger) *Manager {
	return &Manager{
		store: st, auth: authority, config: config, log: log,
		trials: limit.New(10, 3*time.Second), paces: newPaces(), glances: map[string]Glance{},
	}
}

// ExternalURL is where people reach the server, and empty if the config does not say.
func (m *Manager) ExternalURL() string { return m.config().ExternalURL }

// done ends a change to the thing of this name: it logs who made it, or says in
// our terms why the store did not.
func (m *Manager) done(ctx context.Context, p auth.Principal, action, what, name string, err error) error {
	if over, ok := errors.AsType[*monitor.QuotaError](err); ok {
		return refuse(ErrConflict, "%v", over)
	}
	switch {
	case err == nil:
		m.log.InfoContext(ctx, what+" "+action, "name", name, "by", p.Subject)
		return nil
	case errors.Is(err, store.ErrNotFound):
		return notFound(what)
	case errors.Is(err, store.ErrStale):
		return ErrStale
	case errors.Is(err, store.ErrIssuerRevoked):
		return refuse(ErrForbidden, "your token or session has just ended")
	case errors.Is(err, store.ErrExists):
		return refuse(ErrTaken, "the %s name %q is taken", what, name)
	default:
		return err
	}
}

// guarded runs a change that reads a definition, decides, and writes under the
// version that it read. What it decided on must still hold when it writes, even if
// the caller did not ask for a version: then it starts again instead of failing.
func guarded(version int64, change func() error) error {
	for range maxRetries {
		if err := change(); version != AnyVersion || !errors.Is(err, ErrStale) {
			return err
		}
	}
	return refuse(ErrConflict, "others keep changing this: try again")
}

// Changeable refuses a definition that is the file's, or not at the version that the caller read.
func Changeable(meta monitor.Meta, version int64) error {
	switch {
	case meta.Source == monitor.FromFile:
		return refuse(ErrConflict, "this comes from the config file, and is read-only here: change it in the file")
	case version != AnyVersion && version != meta.Version:
		return ErrStale
	default:
		return nil
	}
}
