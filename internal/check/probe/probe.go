// Package probe checks one target once: it connects, speaks the protocol that the
// URL names, and turns what it saw into a result by the service's conditions.
// Every connection goes through one dialer, which holds the network policy.
package probe

import (
	"context"
	"crypto/tls"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tocsin/tocsin/internal/check/condition"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// Probe is a service compiled for checking. It is safe for concurrent use.
type Probe struct {
	service *monitor.Service
	target  *url.URL
	// address is the target's host and port.
	address string
	dialer  dialer
	// tls is nil for a service with no TLS settings.
	tls      *tls.Config
	verifier verifier
	exchange exchange
	hider    func() secret.Hider

	conditions, warnings []*condition.Condition
	needs                condition.Placeholder
	expectsNoConnection  bool

	// lastBody is how many bytes of body the last check held.
	lastBody atomic.Int64
	// memberShare is nil unless a member made the service.
	memberShare *share
	// wantsDigest is set while the target's challenge is for Digest.
	wantsDigest atomic.Bool

	// These are nil unless the service asks for them.
	kept   *keptConnection
	token  *tokenCache
	domain *domainCache
}

// exchange speaks one protocol with the target and notes what it sees in a. It
// returns soon after ctx ends.
type exchange func(ctx context.Context, a *attempt) error

// Problem is one thing wrong with a service.
type Problem struct {
	// Key is spelled as in the config: "url", "tls.ca", "conditions[1]".
	Key     string
	Message string
}

// Problems is the error of New: everything that is wrong with a service.
type Problems []Problem //nolint:errname // It is a list first, as config.Faults is.

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.Key + ": " + problem.Message
	}
	return strings.Join(lines, "; ")
}

func (p *Problems) add(key string, err error) {
	if err != nil {
		*p = append(*p, Problem{key, err.Error()})
	}
}

// New validates and compiles a service that has a URL, with no I/O. Its error is
// a Problems. The policy binds only a service that is Meta.Restricted. A key that
// the kind of target has no use for is ignored, since it may come from defaults.
func New(service *monitor.Service, policy Policy) (*Probe, error) {
	p := &Probe{service: service, memberShare: shareOf(service.Meta.Creator)}
	p.hider = sync.OnceValue(p.newHider)
	var problems Problems
	if service.Meta.Restricted {
		p.dialer.policy = &policy
	}
	problems.add("proxy", p.dialer.setProxy(string(service.Proxy)))
	problems.add("resolver", p.dialer.setResolver(string(service.Resolver)))
	problems.add("ip", p.dialer.setFamily(service.IP))
	p.tls = compileTLS(service.TLS, &problems)
	if p.tls != nil {
		p.dialer.proxyRoots, p.verifier.roots = p.tls.RootCAs, p.tls.RootCAs
	}
	p.token = compileOAuth2(service.OAuth2, &problems)
	checkRequest(service, &problems)

	k, err := p.setTarget(string(service.URL))
	problems.add("url", err)
	if len(service.Steps) == 0 {
		p.compileConditions(k.parseCondition, k.defaults, &problems)
	} else {
		p.compileConditions(parseFlowCondition, nil, &problems)
	}
	switch {
	case err != nil:
	case len(service.Steps) > 0:
		p.exchange = compileFlow(p, &problems)
	default:
		p.exchange, err = k.compile(p)
		problems.add("url", err)
	}
	if err == nil && p.needs&condition.DomainExpiration != 0 {
		p.domain, err = newDomainCache(p.subject())
		problems.add("url", err)
	}
	if problems != nil {
		return nil, problems
	}
	return p, nil
}

// conditionParser also refuses what the target never has.
type conditionParser func(text string) (*condition.Condition, error)

func (p *Probe) compileConditions(parse conditionParser, defaults []string, problems *Problems) {
	texts := p.service.Conditions
	if len(texts) == 0 {
		texts = defaults
	}
	p.conditions = parse.all("conditions", texts, problems)
	p.warnings = parse.all("warn", p.service.Warn, problems)
	for _, c := range p.conditions {
		p.needs |= c.Needs()
		p.expectsNoConnection = p.expectsNoConnection || c.ExpectsNoConnection()
	}
	for _, c := range p.warnings {
		p.needs |= c.Needs()
	}
}

func (parse conditionParser) all(key string, texts []string, problems *Problems) []*condition.Condition {
	if len(texts) > maxConditions {
		*problems = append(*problems, Problem{key, "at most " + strconv.Itoa(maxConditions) + " conditions are allowed"})
		return nil
	}
	var compiled []*condition.Condition
	for i, text := range texts {
		if c, err := parse(text); err != nil {
			problems.add(key+"["+strconv.Itoa(i)+"]", err)
		} else {
			compiled = append(compiled, c)
		}
	}
	return compiled
}

// Close drops the connection that a keep-alive service holds.
func (p *Probe) Close() {
	if p.kept != nil {
		p.kept.drop()
	}
}
