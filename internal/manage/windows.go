package manage

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Windows lists the maintenance windows that cover any of the caller's services.
// Each names only the services and groups that the caller knows of.
func (m *Manager) Windows(ctx context.Context, p auth.Principal) ([]*monitor.Window, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	var windows []*monitor.Window
	groups := s.groups()
	for _, w := range s.Windows {
		if shown := s.showWindow(w, groups); shown != nil {
			windows = append(windows, shown)
		}
	}
	return windows, nil
}

// Window returns one of what Windows lists.
func (m *Manager) Window(ctx context.Context, p auth.Principal, name string) (*monitor.Window, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	_, shown, err := s.window(name)
	return shown, err
}

// WindowToEdit is Window for a form. It refuses a caller who may not change the window.
func (m *Manager) WindowToEdit(ctx context.Context, p auth.Principal, name string) (*monitor.Window, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	stored, shown, err := s.window(name)
	if err != nil {
		return nil, err
	}
	return shown, s.mayChangeWindow(stored, AnyVersion)
}

// CreateWindow plans maintenance. A non-admin may do so for services that they own,
// and not for groups or for everything.
func (m *Manager) CreateWindow(ctx context.Context, p auth.Principal, draft *monitor.Window) (*monitor.Window, error) {
	if err := pace(m.paces.windows, p); err != nil {
		return nil, err
	}
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	named := *draft
	if named.Name == "" {
		named.Name = "window-" + strings.ToLower(rand.Text()[:10])
	}
	w, err := s.prepareWindow(named, nil)
	if err != nil {
		return nil, err
	}
	return w, m.done(ctx, p, "created", "maintenance window", w.Name, m.store.CreateWindow(ctx, m.actor(p), w))
}

// UpdateWindow replaces the window of the draft's name, if the caller could have created both.
func (m *Manager) UpdateWindow(ctx context.Context, p auth.Principal, draft *monitor.Window, version int64) (w *monitor.Window, err error) {
	err = m.changeWindow(ctx, p, draft.Name, version, func(s *accessScope, stored *monitor.Window) (err error) {
		edit := *draft
		// The caller was not shown the title, so leaving it out was no decision, and it is not theirs to publish.
		if edit.Title == "" && !s.readsTitle(stored) {
			edit.Title, edit.Public = stored.Title, false
		}
		w, err = s.prepareWindow(edit, stored.Services)
		if err != nil {
			return err
		}
		return m.done(ctx, p, "changed", "maintenance window", w.Name, m.store.UpdateWindow(ctx, m.actor(p), w, stored.Meta.Version))
	})
	if err != nil {
		return nil, err
	}
	shown := *w
	shown.Title = draft.Title
	return &shown, nil
}

// DeleteWindow removes a window that the caller could have created.
func (m *Manager) DeleteWindow(ctx context.Context, p auth.Principal, name string, version int64) error {
	return m.changeWindow(ctx, p, name, version, func(_ *accessScope, stored *monitor.Window) error {
		return m.done(ctx, p, "deleted", "maintenance window", name, m.store.DeleteWindow(ctx, m.actor(p), name, stored.Meta.Version))
	})
}

func (m *Manager) changeWindow(ctx context.Context, p auth.Principal, name string, version int64, change func(*accessScope, *monitor.Window) error) error {
	if err := pace(m.paces.windows, p); err != nil {
		return err
	}
	return guarded(version, func() error {
		s, err := m.scope(ctx, p)
		if err != nil {
			return err
		}
		stored, _, err := s.window(name)
		if err != nil {
			return err
		}
		if err := s.mayChangeWindow(stored, version); err != nil {
			return err
		}
		return change(s, stored)
	})
}

func (s *accessScope) mayChangeWindow(stored *monitor.Window, version int64) error {
	// An archived service is nobody's, and must not lock the window's owner out.
	others := slices.ContainsFunc(stored.Services, func(name string) bool {
		svc := s.Services[name]
		return svc != nil && !svc.Meta.Archived && s.role(name) != monitor.Owner
	})
	if !s.Admin && (others || !onlyServices(stored)) {
		return refuse(ErrForbidden, "only an admin, or an owner of all of its services, may change this window")
	}
	return Changeable(stored.Meta, version)
}

func (s *accessScope) prepareWindow(w monitor.Window, covered []string) (*monitor.Window, error) {
	if !s.Admin {
		if !onlyServices(&w) {
			return nil, refuse(ErrForbidden, "only an admin may plan maintenance for a group, or for every service: name services that you own")
		}
		if err := s.needAll("services", s.withoutArchived(w.Services, covered), monitor.Owner); err != nil {
			return nil, err
		}
		// The caller was not shown the archived ones, so leaving them out was no decision.
		for _, name := range covered {
			if s.Services[name] != nil && !s.sees(name) && !slices.Contains(w.Services, name) {
				w.Services = append(slices.Clip(w.Services), name)
			}
		}
	}
	w.Meta = monitor.Meta{Source: monitor.FromAPI}
	if err := invalidIf(config.CheckWindow(&w, s.Catalog)); err != nil {
		return nil, err
	}
	if gap := w.ShortestGap(time.Now()); !s.Admin && gap > 0 && gap < leastWindowGap {
		return nil, invalid("cron", "only an admin may plan a window that starts again within %s", monitor.Duration(leastWindowGap))
	}
	return &w, nil
}

func onlyServices(w *monitor.Window) bool { return len(w.Services) > 0 && len(w.Groups) == 0 }

func (s *accessScope) window(name string) (stored, shown *monitor.Window, err error) {
	if i := slices.IndexFunc(s.Windows, func(w *monitor.Window) bool { return w.Name == name }); i >= 0 {
		shown = s.showWindow(s.Windows[i], s.groups())
		if shown != nil {
			return s.Windows[i], shown, nil
		}
	}
	return nil, nil, notFound("maintenance window")
}

// showWindow returns nil for a window that does not concern the caller.
func (s *accessScope) showWindow(w *monitor.Window, groups map[string]bool) *monitor.Window {
	shown := *w
	if !s.readsTitle(w) {
		shown.Title = ""
	}
	if s.Admin || len(w.Services)+len(w.Groups) == 0 {
		return &shown
	}
	shown.Services = slices.DeleteFunc(slices.Clone(w.Services), func(name string) bool { return !s.sees(name) })
	shown.Groups = slices.DeleteFunc(slices.Clone(w.Groups), func(group string) bool { return !groups[group] })
	if len(shown.Services)+len(shown.Groups) == 0 {
		return nil
	}
	return &shown
}

// readsTitle is false if a window's title may tell of services that the caller does not
// see. A group, or everything, may come to hold anyone's.
func (s *accessScope) readsTitle(w *monitor.Window) bool {
	hidden := func(name string) bool {
		svc := s.Services[name]
		return svc != nil && !s.sees(name) && (!svc.Meta.Archived || s.held(name) == "")
	}
	return s.Admin || w.Public || onlyServices(w) && !slices.ContainsFunc(w.Services, hidden)
}
