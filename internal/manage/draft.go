package manage

import (
	"cmp"
	"crypto/rand"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// prepare turns what a caller sent into the service to store, or says why it cannot
// be. stored is the service that it replaces, and nil if there is none.
func (s *accessScope) prepare(draft, stored *monitor.Service) (*monitor.Service, error) {
	former, err := s.formerOf(draft, stored)
	if err != nil {
		return nil, err
	}
	catalog, before := s.Catalog, cmp.Or(stored, former, &monitor.Service{})
	if former != nil {
		catalog = s.Without(former.Name, draft.Name)
	}
	svc, err := keepSecrets(draft, before)
	if err != nil {
		return nil, err
	}
	if err := s.gainsNobodyARole(svc, stored, former); err != nil {
		return nil, err
	}
	svc.Meta = monitor.Meta{Source: monitor.FromAPI, Restricted: s.restricts(svc, before)}
	if beat := svc.Heartbeat; beat != nil && beat.Token == "" {
		beat.Token = secret.Text(rand.Text())
		if before.Heartbeat != nil {
			beat.Token = before.Heartbeat.Token
		}
	}
	// An admin may have archived it to take it off the status page.
	private := func(svc *monitor.Service) bool { return svc != nil && (!svc.Public || svc.Meta.Archived) }
	if svc.Public && (private(before) || private(former)) && !AbilitiesOf(s.Principal).Publish {
		return nil, refuse(ErrForbidden, "only an admin may put a service on the public status page")
	}
	if svc.Public && (svc.Title != before.Title || svc.Group != before.Group) && !AbilitiesOf(s.Principal).Publish {
		return nil, refuse(ErrForbidden, "only an admin may change the title or the group of a service on the public status page")
	}
	if svc.Public && !AbilitiesOf(s.Principal).Publish && slices.ContainsFunc(sortedValues(s.StatusPages), func(page *monitor.StatusPage) bool {
		return widens(page.Match, page.Meta, svc, stored, former)
	}) {
		return nil, refuse(ErrForbidden, "only an admin may give the service this name or these labels, since it would then be on another status page")
	}
	if s.Admin {
		return svc, invalidIf(config.CheckService(svc, catalog))
	}

	// An alias claims URLs, and a refusal would tell whose they are.
	if svc.Aliases == nil {
		svc.Aliases = before.Aliases
	} else if !slices.Equal(svc.Aliases, before.Aliases) {
		return nil, refuse(ErrForbidden, "only an admin may change aliases")
	}
	if err := s.needAll("depends-on", s.withoutArchived(svc.DependsOn, before.DependsOn), monitor.Viewer); err != nil {
		return nil, err
	}
	// The caller was not shown these, so leaving them out was no decision.
	for _, name := range before.DependsOn {
		if parent := s.Services[name]; parent != nil && !s.sees(name) && !slices.Contains(svc.DependsOn, name) {
			svc.DependsOn = append(slices.Clip(svc.DependsOn), name)
		}
	}
	problems := config.CheckService(svc, catalog)
	for i, p := range problems {
		// A circle is spelled out, and may run through services of others.
		if p.Key == "depends-on" && strings.Contains(p.Message, "->") {
			problems[i].Message = "the dependencies form a circle"
		}
	}
	return svc, invalidIf(problems)
}

// needAll checks the services that a definition names, with one answer for those
// that are missing and those that are hidden.
func (s *accessScope) needAll(key string, names []string, role monitor.Role) error {
	for _, name := range names {
		if !s.sees(name) {
			return invalid(key, "there is no service %.60q", name)
		}
		if err := allow(s.role(name), role); err != nil {
			return err
		}
	}
	return nil
}

// restricts says whether the network policy binds svc once it replaces before.
//
// A non-admin who changes what is sent, or where, has chosen the target, even on a
// host that an admin named. An admin lifts the policy only by replacing every
// address, so that correcting a title never vouches for one.
func (s *accessScope) restricts(svc, before *monitor.Service) bool {
	if !s.Admin {
		return before.Meta.Restricted || !sameRequest(svc, before)
	}
	now, then := recipientOf(svc), recipientOf(before)
	kept := func(a, b string) bool { return a != "" && a == b }
	return before.Meta.Restricted &&
		(kept(now.origin, then.origin) || kept(now.proxy, then.proxy) || kept(now.resolver, then.resolver) || kept(now.tokenURL, then.tokenURL) ||
			keepsAStepsOrigin(svc, before))
}

func keepsAStepsOrigin(svc, before *monitor.Service) bool {
	return slices.ContainsFunc(svc.Steps, func(now monitor.Step) bool {
		return slices.ContainsFunc(before.Steps, func(then monitor.Step) bool { return probe.StepOrigin(svc, now) == probe.StepOrigin(before, then) })
	})
}

// sameRequest leaves out the keys that are known to be harmless, so that a key
// added later counts as part of the request until someone says otherwise.
func sameRequest(a, b *monitor.Service) bool {
	request := func(s monitor.Service) monitor.Service {
		s.Name, s.RenamedFrom, s.Title, s.Group, s.Aliases, s.Meta = "", "", "", "", nil, monitor.Meta{}
		s.Interval, s.Timeout, s.KeepAlive, s.Heartbeat = 0, 0, false, nil
		s.Conditions, s.Warn, s.Alert, s.DependsOn, s.Quorum = nil, nil, monitor.Alert{}, nil, 0
		s.Public, s.Paused, s.Labels, s.Runbook, s.SLO = false, false, nil, "", 0
		// A form spells out what the stored service may have left to the default.
		s.Method, s.Locations = cmp.Or(strings.ToUpper(s.Method), "GET"), s.CheckedFrom()
		s.FollowRedirects = new(s.FollowRedirects == nil || *s.FollowRedirects)
		s.TLS, s.Headers = cmp.Or(s.TLS, &monitor.TLS{}), nil
		return s
	}
	return maps.Equal(a.Headers, b.Headers) && reflect.DeepEqual(request(*a), request(*b))
}

// withDefaults gives a new service the config's timing and alerting. The other
// defaults describe the operator's own targets, and may hold their secrets.
func withDefaults(draft, defaults *monitor.Service) *monitor.Service {
	svc := *draft
	if svc.Alert.Channels == nil {
		svc.Alert.Channels = defaults.Alert.Channels
	}
	svc.Alert.RemindEvery = cmp.Or(svc.Alert.RemindEvery, defaults.Alert.RemindEvery)
	svc.Alert.AcknowledgeFor = cmp.Or(svc.Alert.AcknowledgeFor, defaults.Alert.AcknowledgeFor)
	if svc.Heartbeat == nil {
		svc.Interval, svc.Timeout = cmp.Or(svc.Interval, defaults.Interval), cmp.Or(svc.Timeout, defaults.Timeout)
		svc.Alert.AfterFailures = cmp.Or(svc.Alert.AfterFailures, defaults.Alert.AfterFailures)
		svc.Alert.AfterSuccesses = cmp.Or(svc.Alert.AfterSuccesses, defaults.Alert.AfterSuccesses)
		svc.Alert.RecoverFor = cmp.Or(svc.Alert.RecoverFor, defaults.Alert.RecoverFor)
		if svc.Alert.AfterFailures <= defaults.Alert.OutOf {
			svc.Alert.OutOf = cmp.Or(svc.Alert.OutOf, defaults.Alert.OutOf)
		}
	}
	return &svc
}

// showSaved shows a service to the one who just saved it, with the heartbeat token
// if that was made up for them: they have no other way to learn it.
func (s *accessScope) showSaved(svc, draft *monitor.Service) Service {
	keptFrom := func(name string) bool {
		before := s.Services[name]
		return before != nil && before.Heartbeat != nil && before.Heartbeat.Token == svc.Heartbeat.Token
	}
	shown := s.show(svc, monitor.Owner)
	if draft.Heartbeat != nil && draft.Heartbeat.Token == "" && !keptFrom(svc.Name) && !keptFrom(svc.RenamedFrom) {
		shown.Heartbeat.Token = svc.Heartbeat.Token
	}
	return shown
}
