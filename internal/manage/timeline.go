package manage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// MaxAround is how far a timeline reaches to each side.
	MaxAround = 31 * monitor.Day
	// timelineLimit is how many of each kind it has.
	timelineLimit = 1000
)

// Happening is one line of the timeline across services.
type Happening struct {
	// Until is zero for what takes no time, or has not ended.
	At, Until time.Time
	// Kind is outage, delivery, window, silence, deploy or edit.
	Kind string
	// Service is empty for what is about several, or none.
	Service string
	Summary string
	// By is the subject who did it, if one did.
	By       string
	Incident int64
}

// Timeline is what happened around a time.
type Timeline struct {
	monitor.Span
	// Happenings are oldest first. Cut is set if some kind had more than fit, of which the latest are kept.
	Happenings []Happening
	Cut        bool
}

// Timeline tells what happened to the caller's services around a time.
func (m *Manager) Timeline(ctx context.Context, p auth.Principal, at time.Time, around time.Duration) (Timeline, error) {
	t := Timeline{Span: monitor.Span{From: at.Add(-around), To: at.Add(around)}}
	if around <= 0 || around > MaxAround {
		return t, invalid("around", "use a length of up to %s", monitor.Duration(MaxAround))
	}
	s, err := m.scope(ctx, p)
	if err := cmp.Or(err, invalidTime("at", at)); err != nil {
		return t, err
	}
	for _, find := range []func(context.Context, *accessScope, monitor.Span) ([]Happening, error){
		m.editsIn, m.windowsIn, m.deploysIn, m.silencesIn, m.outagesIn, m.deliveriesIn,
	} {
		found, err := find(ctx, s, t.Span)
		if err != nil {
			return t, err
		}
		slices.SortStableFunc(found, byTime)
		t.Happenings, t.Cut = append(t.Happenings, found[max(len(found)-timelineLimit, 0):]...), t.Cut || len(found) > timelineLimit
	}
	slices.SortStableFunc(t.Happenings, byTime)
	return t, nil
}

func byTime(a, b Happening) int { return a.At.Compare(b.At) }

func (m *Manager) outagesIn(ctx context.Context, s *accessScope, in monitor.Span) (found []Happening, _ error) {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(s.Services)), func(name string) bool { return !s.sees(name) })
	incidents, err := m.store.IncidentsDuring(ctx, names, in.From, in.To)
	for _, i := range incidents {
		reason, _, _ := strings.Cut(i.Reason, "\n")
		found = append(found, Happening{At: i.StartedAt, Until: i.EndedAt, Kind: "outage", Service: i.Service, Summary: reason, Incident: i.ID})
	}
	return found, err
}

func (m *Manager) deliveriesIn(ctx context.Context, s *accessScope, in monitor.Span) (found []Happening, _ error) {
	deliveries, err := m.store.DeliveriesDuring(ctx, s.among(), in, timelineLimit+1)
	for _, d := range slices.Backward(deliveries) {
		summary := fmt.Sprintf("%s to %s: %s", d.Event.Type, d.Channel, d.State)
		found = append(found, Happening{At: d.QueuedAt, Kind: "delivery", Service: d.Event.Service, Summary: summary, Incident: d.Event.Incident})
	}
	return found, err
}

func (m *Manager) windowsIn(ctx context.Context, s *accessScope, in monitor.Span) (found []Happening, _ error) {
	past, err := m.store.Past(ctx, nil, in.From)
	if err != nil {
		return nil, err
	}
	groups := s.groups()
	for _, era := range past.WindowEras {
		shown, span := s.showWindow(era.Window, groups), in.Within(era.Since, era.Until)
		if shown == nil || span.IsEmpty() {
			continue
		}
		covered := cmp.Or(someNames(slices.Concat(shown.Services, shown.Groups)), "every service")
		for _, during := range era.Latest(span, timelineLimit+1) {
			found = append(found, Happening{At: during.From, Until: during.To, Kind: "window", Summary: cmp.Or(shown.Title, "maintenance") + ": " + covered})
		}
	}
	return found, nil
}

func (m *Manager) silencesIn(ctx context.Context, s *accessScope, in monitor.Span) (found []Happening, _ error) {
	silences, err := m.store.SilencesDuring(ctx, in)
	for _, silence := range s.showSilences(silences) {
		if silence.Deploy != 0 {
			continue
		}
		summary := cmp.Or(silence.Comment, "alerts are held")
		if silence.Group != "" {
			summary = "the group " + silence.Group + ": " + summary
		}
		found = append(found, Happening{At: silence.From, Until: silence.Until, Kind: "silence", Service: silence.Service, Summary: summary, By: silence.CreatedBy})
	}
	return found, err
}

func (m *Manager) deploysIn(ctx context.Context, s *accessScope, in monitor.Span) (found []Happening, _ error) {
	deploys, err := m.store.DeploysDuring(ctx, s.among(), in)
	for _, d := range deploys {
		h := Happening{At: d.StartedAt, Until: d.Until, Kind: "deploy", Service: d.Services[0], By: d.CreatedBy}
		outcome := map[monitor.DeployOutcome]string{
			monitor.DeployUp: "came up", monitor.DeployDown: "did not come up", monitor.DeployFailed: "the command failed", "": "broke off",
		}[d.Outcome]
		if d.Outcome == "" && d.Until.After(time.Now()) {
			h.Until, outcome = time.Time{}, "under way"
		}
		h.Summary = strings.TrimPrefix(d.Comment+": "+outcome, ": ")
		if len(d.Services) > 1 {
			h.Service, h.Summary = "", someNames(d.Services)+": "+h.Summary
		}
		found = append(found, h)
	}
	return found, err
}

// editsIn leaves tokens, accounts and the like to the audit log, since they explain no outage.
func (m *Manager) editsIn(ctx context.Context, s *accessScope, in monitor.Span) (found []Happening, _ error) {
	for _, kind := range []string{"channel", "rotation", "override", "route", "service", "window", "correction"} {
		entries, err := m.store.Audit(ctx, store.AuditQuery{Among: s.among(), Span: in, Kind: kind, Limit: timelineLimit + 1})
		if err != nil {
			return nil, err
		}
		for _, e := range slices.Backward(entries) {
			found = append(found, Happening{At: e.At, Kind: "edit", Service: e.Service, Summary: describeEdit(s.showEntry(e)), By: e.By.Subject})
		}
	}
	return found, nil
}

func describeEdit(e monitor.AuditEntry) string {
	var summary string
	switch {
	case e.Service == "":
		summary = fmt.Sprintf("%s %s %s", e.Kind, e.Name, e.Action)
	case e.Kind == "service": // Its line has that name already.
		summary = e.Action
	default:
		summary = e.Action + " a " + e.Kind
	}
	if e.By.Kind == monitor.ByFile {
		summary += " in the config"
	}
	if e.Action != "changed" {
		return summary
	}
	var changes []string
	for _, d := range e.Changes {
		changes = append(changes, d.String())
	}
	return summary + ": " + someNames(changes)
}

// showEntry leaves out of an audit entry what only admins may know: from where a change came,
// and the values of the keys that can name other people's services.
func (s *accessScope) showEntry(e monitor.AuditEntry) monitor.AuditEntry {
	if s.Admin {
		return e
	}
	e.By.Token, e.By.Address, e.Changes = "", "", slices.Clone(e.Changes)
	for i, d := range e.Changes {
		if d.Key == "depends-on" || d.Key == "services" {
			e.Changes[i] = monitor.Difference{Key: d.Key, Secret: true}
		}
	}
	return e
}

// someNames lists the first few.
func someNames(names []string) string {
	const named = 10
	list := strings.Join(names[:min(len(names), named)], ", ")
	if len(names) > named {
		list += fmt.Sprintf(" and %d more", len(names)-named)
	}
	return list
}
