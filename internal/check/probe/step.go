package probe

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tocsin/tocsin/internal/check/condition"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

const (
	maxStepName      = 100
	maxStoredPerStep = 20
	// ofWholeFlow is what the service's own conditions can read. The rest is each step's.
	ofWholeFlow = condition.Connected | condition.ResponseTime | condition.IP | condition.CertificateExpiration | condition.DomainExpiration
)

// step is a request of a flow, compiled as a probe of its own.
type step struct {
	*Probe
	written *monitor.Step
	sources map[string]*condition.Source
	// uses names the stored values that it cannot run without.
	uses []string
}

// CheckFlowCondition is CheckCondition for a service that has steps.
func CheckFlowCondition(text string) error {
	_, err := parseFlowCondition(text)
	return err
}

// CheckStepCondition is CheckCondition for a step.
func CheckStepCondition(text string) error {
	_, err := parseStepCondition(text)
	return err
}

func parseFlowCondition(text string) (*condition.Condition, error) {
	c, err := kind{}.parseCondition(text)
	if err == nil && c.Needs()&^ofWholeFlow != 0 {
		return nil, fmt.Errorf("%.80q: a flow has several responses, so a condition on %s belongs in a step", text, c.Needs()&^ofWholeFlow)
	}
	return c, err
}

func parseStepCondition(text string) (*condition.Condition, error) {
	c, err := kind{}.parseCondition(text)
	if err == nil && c.Needs()&(condition.DNSRcode|condition.DomainExpiration) != 0 {
		return nil, fmt.Errorf("%.80q: a step has neither [DNS_RCODE] nor [DOMAIN_EXPIRATION]", text)
	}
	return c, err
}

func compileFlow(p *Probe, problems *Problems) exchange {
	switch s := p.service; {
	case !strings.HasPrefix(p.target.Scheme, "http"):
		problems.add("steps", errors.New("steps are HTTP requests, so the service's url must start with http:// or https://"))
		return nil
	case len(s.Steps) > monitor.MaxSteps:
		problems.add("steps", fmt.Errorf("a flow has at most %d steps", monitor.MaxSteps))
		return nil
	case s.Body != "":
		problems.add("body", errors.New("a flow sends only its steps: move the body into one"))
	case s.Method != "" && !strings.EqualFold(s.Method, http.MethodGet):
		problems.add("method", errors.New("a flow sends only its steps: move the method into one"))
	}
	var steps []*step
	stored := map[string]bool{}
	for i := range p.service.Steps {
		var own Problems
		written := &p.service.Steps[i]
		own.add("name", checkStepName(written.Name, p.service.Steps[:i]))
		steps = append(steps, p.compileStep(written, stored, &own))
		for _, problem := range own {
			*problems = append(*problems, Problem{fmt.Sprintf("steps[%d].%s", i, problem.Key), problem.Message})
		}
	}
	return exchangeFlow(steps)
}

func checkStepName(name string, earlier []monitor.Step) error {
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("a step needs a name, such as sign-in, by which a failure is told")
	case utf8.RuneCountInString(name) > maxStepName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("use at most %d characters, on one line", maxStepName)
	case slices.ContainsFunc(earlier, func(s monitor.Step) bool { return s.Name == name }):
		return errors.New("an earlier step has this name")
	default:
		return nil
	}
}

// compileStep adds to stored the names that the step stores.
func (p *Probe) compileStep(written *monitor.Step, stored map[string]bool, problems *Problems) *step {
	target, err := stepURL(p.target, string(written.URL))
	if err != nil {
		problems.add("url", err)
		target = p.target
	}
	s := &step{Probe: p.probeOfStep(written, target, problems), written: written, sources: map[string]*condition.Source{}}
	use := func(key string, names []string) {
		for _, name := range names {
			if !stored[name] {
				problems.add(key, fmt.Errorf("[STORE].%.60s is used before it is stored: add it to the store of an earlier step", name))
			}
		}
		s.uses = append(s.uses, names...)
	}
	use("url", storedIn(string(written.URL)))
	use("body", storedIn(written.Body))
	for _, name := range slices.Sorted(maps.Keys(s.service.Headers)) {
		names := storedIn(s.service.Headers[name])
		use("headers."+name, names)
		if names != nil && strings.EqualFold(name, "Host") {
			problems.add("headers."+name, errStoredHost)
		}
	}
	if storedIn(written.Username+string(written.Password)) != nil {
		problems.add("password", errors.New("a stored value can stand in url, headers and body, not in a login"))
	}
	for key, texts := range [...][]string{written.Conditions, written.Warn} {
		for i, text := range texts {
			if c, err := condition.Parse(text); err == nil {
				use(fmt.Sprintf("%s[%d]", [...]string{"conditions", "warn"}[key], i), c.Stored())
			}
		}
	}
	if len(written.Store) > maxStoredPerStep {
		problems.add("store", fmt.Errorf("a step stores at most %d values", maxStoredPerStep))
	}
	for _, name := range slices.Sorted(maps.Keys(written.Store)) {
		stored[name] = true
		source, err := condition.ParseSource(written.Store[name])
		if err := cmp.Or(condition.CheckStoredName(name), err); err != nil {
			problems.add("store."+name, err)
			continue
		}
		s.sources[name] = source
		s.needs |= source.Needs()
	}
	return s
}

// probeOfStep gives a step the service's way to connect. The service's credentials go
// only to the service's own origin, as they do after a redirect.
func (p *Probe) probeOfStep(written *monitor.Step, target *url.URL, problems *Problems) *Probe {
	svc := &monitor.Service{
		Timeout: p.service.Timeout, Method: written.Method, Headers: written.Headers, Body: written.Body,
		FollowRedirects: cmp.Or(written.FollowRedirects, p.service.FollowRedirects), Conditions: written.Conditions, Warn: written.Warn,
	}
	checkRequest(svc, problems)
	own := &Probe{service: svc, target: new(*target), dialer: p.dialer, tls: p.tls, hider: p.hider}
	own.verifier.roots = p.verifier.roots
	var err error
	own.address, err = addressOf(target, usualPort(target.Scheme))
	problems.add("url", err)
	own.compileConditions(parseStepCondition, successful(), problems)
	own.needs |= p.needs & condition.CertificateExpiration

	atHome := sameParty(p.target, target)
	svc.Headers = secret.Headers{}
	if written.Body != "" {
		svc.Headers["Content-Type"] = contentTypeOf(written.Body)
	}
	for name, value := range p.service.Headers {
		if atHome || secret.IsPublicHeader(name) && !strings.EqualFold(name, "Host") {
			svc.Headers[http.CanonicalHeaderKey(name)] = value
		}
	}
	for name, value := range written.Headers {
		svc.Headers[http.CanonicalHeaderKey(name)] = value
	}
	if own.target.User == p.target.User {
		own.target.User = nil
	}
	logIn(own.target, written.Username, string(written.Password))
	hasOwnLogin := own.target.User != nil
	for name := range written.Headers {
		hasOwnLogin = hasOwnLogin || strings.EqualFold(name, "Authorization")
	}
	switch {
	case atHome && !hasOwnLogin:
		own.target.User, own.token = p.target.User, p.token
	case !atHome && p.tls != nil:
		own.tls = p.tls.Clone()
		own.tls.ServerName, own.tls.Certificates = "", nil
	}
	return own
}

var errStoredHost = errors.New("a stored value cannot choose the host: write the host out")

// stepURL is where a step goes, with a stand-in for each stored value.
func stepURL(base *url.URL, link string) (*url.URL, error) {
	link = strings.TrimSpace(link)
	if isOneStoredValue(link) {
		return base, nil
	}
	one, err := resolve(base, storedValue.ReplaceAllString(link, "1"))
	if err != nil {
		return nil, err
	}
	if other, err := resolve(base, storedValue.ReplaceAllString(link, "2")); err != nil || one.Host != other.Host || one.User.String() != other.User.String() {
		return nil, errStoredHost
	}
	return one, nil
}

// StepOrigin is the scheme and the host to which a step of a flow goes.
func StepOrigin(service *monitor.Service, step monitor.Step) string {
	base, err := url.Parse(strings.TrimSpace(string(service.URL)))
	if err == nil {
		base, err = stepURL(base, string(step.URL))
	}
	if err != nil {
		return ""
	}
	return base.Scheme + "://" + strings.ToLower(base.Host)
}
