package manage

import (
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Rights tells beforehand what would be refused, so that a page does not offer it.
type Rights struct{ scope *accessScope }

// Rights returns the caller's, as they are now.
func (m *Manager) Rights(ctx context.Context, p auth.Principal) (Rights, error) {
	s, err := m.scope(ctx, p)
	return Rights{s}, err
}

// ChangesWindow reports whether the caller may edit and delete a window.
func (r Rights) ChangesWindow(name string) bool {
	return slices.ContainsFunc(r.scope.Windows, func(w *monitor.Window) bool {
		return w.Name == name && r.scope.mayChangeWindow(w, AnyVersion) == nil
	})
}

// EndsSilence reports whether the caller may end a silence.
func (r Rights) EndsSilence(silence monitor.Silence) bool { return r.scope.maySilence(silence) == nil }
