package manage

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// Mask stands for a secret that is set. Sent back in an edit, it keeps that secret.
const Mask = secret.Mask

// keepSecrets returns the edit with each Mask replaced by the secret that stored
// has in that place. stored is nil for a new service.
func keepSecrets(edit, stored *monitor.Service) (*monitor.Service, error) {
	stored = cmp.Or(stored, &monitor.Service{})
	full, faults := secret.Keep(edit, stored, func(full *monitor.Service) string {
		if recipientOf(full) == recipientOf(stored) {
			return ""
		}
		return "the check now goes to another host or by another way"
	})
	for n, step := range edit.Steps {
		for i := range faults {
			if key, found := strings.CutPrefix(faults[i].Key, "steps["+step.Name+"]."); found {
				faults[i].Key = fmt.Sprintf("steps[%d].%s", n, key)
			}
		}
	}
	return full, invalidSecrets(faults)
}

// keepChannelSecrets is keepSecrets for a channel.
func keepChannelSecrets(edit, stored *monitor.Channel) (*monitor.Channel, error) {
	full, faults := secret.Keep(edit, stored, func(full *monitor.Channel) string {
		kind, address := full.Kind()
		storedKind, storedAddress := stored.Kind()
		if kind.Key == storedKind.Key && address == storedAddress && full.APIURL == stored.APIURL {
			return ""
		}
		return "the channel now sends to another address"
	})
	return full, invalidSecrets(faults)
}

func invalidSecrets(faults []secret.Fault) error {
	var problems []Problem
	for _, fault := range faults {
		problems = append(problems, Problem{Key: fault.Key, Message: fault.Message})
	}
	return invalidIf(problems)
}

// recipient is everything that decides who gets to read a check's secrets.
type recipient struct {
	origin, proxy, resolver, tokenURL, hostHeader, serverName, ca, locations string
	// detours are the steps of a flow that go elsewhere than the service, or are echoed.
	detours string
	// echoed is set for TRACE, whose answer is the request, for any condition to show.
	insecure, echoed bool
}

func recipientOf(svc *monitor.Service) recipient {
	s := secret.Masked(svc)
	r := recipient{origin: string(s.URL), proxy: string(s.Proxy), resolver: string(s.Resolver), locations: strings.Join(svc.CheckedFrom(), ",")}
	// Elsewhere than on the web, the query can matter: sslmode turns off verification.
	if u, err := url.Parse(r.origin); err == nil && slices.Contains([]string{"http", "https", "ws", "wss"}, u.Scheme) {
		r.origin = u.Scheme + "://" + strings.ToLower(u.Host)
	}
	r.echoed = strings.EqualFold(s.Method, "TRACE")
	for name, value := range svc.Headers {
		if strings.EqualFold(name, "Host") {
			r.hostHeader += value
		}
	}
	r.detours = detoursOf(svc)
	if s.OAuth2 != nil {
		r.tokenURL = string(s.OAuth2.TokenURL)
	}
	if s.TLS != nil {
		r.serverName, r.ca, r.insecure = s.TLS.ServerName, s.TLS.CA, s.TLS.Insecure
	}
	return r
}

func detoursOf(svc *monitor.Service) string {
	var detours []string
	for _, step := range svc.Steps {
		origin, echoed, host := probe.StepOrigin(svc, step), strings.EqualFold(step.Method, "TRACE"), ""
		for name, value := range step.Headers {
			if strings.EqualFold(name, "Host") {
				host += value
			}
		}
		if origin != probe.StepOrigin(svc, monitor.Step{}) || echoed || host != "" {
			detours = append(detours, fmt.Sprintf("%q %q %q %t", step.Name, origin, host, echoed))
		}
	}
	slices.Sort(detours)
	return strings.Join(detours, ",")
}

// maskSteps does for the steps of a masked copy of svc what show does for the service itself.
func maskSteps(steps []monitor.Step, svc *monitor.Service, role monitor.Role) {
	for i := range steps {
		if steps[i].Body != "" && (role != monitor.Owner || Changeable(svc.Meta, AnyVersion) != nil) {
			steps[i].Body = Mask
		}
	}
}
