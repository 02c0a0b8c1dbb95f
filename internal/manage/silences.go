package manage

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	maxSilence = 366 * monitor.Day
	maxComment = 1000
)

// Silences lists those in force on the caller's services, the first to end first.
func (m *Manager) Silences(ctx context.Context, p auth.Principal) ([]monitor.Silence, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	return m.silences(ctx, s)
}

func (m *Manager) silences(ctx context.Context, s *accessScope) ([]monitor.Silence, error) {
	silences, err := m.store.Silences(ctx)
	return s.showSilences(silences), err
}

// showSilences keeps those that concern the caller.
func (s *accessScope) showSilences(silences []monitor.Silence) []monitor.Silence {
	if s.Admin {
		return silences
	}
	groups := s.groups()
	silences = slices.DeleteFunc(silences, func(silence monitor.Silence) bool {
		return !s.sees(silence.Service) && !groups[silence.Group]
	})
	for i, silence := range silences {
		// Anyone can join a group, and its comment was written about other services.
		if silence.Group != "" {
			silences[i].Comment = ""
		}
	}
	return silences
}

// groups has the groups of the caller's services.
func (s *accessScope) groups() map[string]bool {
	groups := map[string]bool{}
	for svc := range s.visible {
		groups[svc.Group] = svc.Group != ""
	}
	return groups
}

// CreateSilence holds back alerts until a time. A service's responder may silence it.
// A group is for admins, since it may hold, or come to hold, anyone's services.
func (m *Manager) CreateSilence(ctx context.Context, p auth.Principal, silence monitor.Silence) (monitor.Silence, error) {
	if err := pace(m.paces.changes, p); err != nil {
		return silence, err
	}
	s, err := m.scope(ctx, p)
	if err != nil {
		return silence, err
	}
	if err := cmp.Or(s.maySilence(silence), checkText("comment", silence.Comment, maxComment)); err != nil {
		return silence, err
	}
	if silence.Group != "" && !s.groups()[silence.Group] {
		return silence, invalid("group", "no service is in the group %.60q", silence.Group)
	}
	if left := time.Until(silence.Until); left <= 0 || left > maxSilence {
		return silence, invalid("until", "a silence ends in the future, and within %s", monitor.Duration(maxSilence))
	}
	made, err := m.store.CountSilences(ctx, p.Subject)
	if err != nil {
		return silence, err
	}
	if made >= maxSilences && !p.Admin {
		return silence, refuse(ErrConflict, "a member has at most %d silences in force: end one first", maxSilences)
	}
	silence.CreatedBy = p.Subject
	silence.ID, err = m.store.AddSilence(ctx, silence)
	return silence, m.done(ctx, p, "created", "silence", cmp.Or(silence.Service, silence.Group), err)
}

// EndSilence ends a silence early. An outage that it held back is then announced.
func (m *Manager) EndSilence(ctx context.Context, p auth.Principal, id int64) error {
	s, err := m.scope(ctx, p)
	if err != nil {
		return err
	}
	silences, err := m.silences(ctx, s)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(silences, func(silence monitor.Silence) bool { return silence.ID == id })
	if i < 0 {
		return notFound("silence")
	}
	if err := s.maySilence(silences[i]); err != nil {
		return err
	}
	return m.done(ctx, p, "ended", "silence", cmp.Or(silences[i].Service, silences[i].Group), m.store.DeleteSilence(ctx, id))
}

func (s *accessScope) maySilence(silence monitor.Silence) error {
	switch {
	case (silence.Service == "") == (silence.Group == ""):
		return invalid("service", "name either a service or a group")
	case silence.Group != "":
		return needAdmin(s.Principal)
	default:
		return allow(s.role(silence.Service), monitor.Responder)
	}
}
