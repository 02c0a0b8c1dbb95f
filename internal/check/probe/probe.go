// Package probe checks one target once: it connects, speaks the protocol that the
// URL names, and turns what it saw into a result by the service's conditions.
// Every connection goes through one dialer, which holds the network policy.
package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/internal/check/condition"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// A check's conditions get as long as its timeout, within these bounds.
const (
	leastJudging = time.Second
	mostJudging  = 5 * time.Second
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
	p.tls = compileTLS(service.TLS, &problems)
	if p.tls != nil {
		p.dialer.proxyRoots, p.verifier.roots = p.tls.RootCAs, p.tls.RootCAs
	}
	p.token = compileOAuth2(service.OAuth2, &problems)
	checkRequest(service, &problems)

	k, err := p.setTarget(string(service.URL))
	problems.add("url", err)
	texts := service.Conditions
	if len(texts) == 0 {
		texts = k.defaults
	}
	p.conditions = k.compileAll("conditions", texts, &problems)
	p.warnings = k.compileAll("warn", service.Warn, &problems)
	for _, c := range p.conditions {
		p.needs |= c.Needs()
		p.expectsNoConnection = p.expectsNoConnection || c.ExpectsNoConnection()
	}
	for _, c := range p.warnings {
		p.needs |= c.Needs()
	}
	if err == nil {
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

func (k kind) compileAll(key string, texts []string, problems *Problems) []*condition.Condition {
	if len(texts) > maxConditions {
		*problems = append(*problems, Problem{key, "at most " + strconv.Itoa(maxConditions) + " conditions are allowed"})
		return nil
	}
	var compiled []*condition.Condition
	for i, text := range texts {
		if c, err := k.parseCondition(text); err != nil {
			problems.add(key+"["+strconv.Itoa(i)+"]", err)
		} else {
			compiled = append(compiled, c)
		}
	}
	return compiled
}

// Check runs the probe once, within the service's timeout. It returns the result,
// and each condition with the value that it saw. The status is Unknown if the
// fault was ours: ctx ended, or the machine ran out of sockets.
func (p *Probe) Check(ctx context.Context) (monitor.Result, []monitor.Observation) {
	a, err := p.try(ctx, p.lastBody.Load())
	if errors.Is(err, errNoRoom) {
		a.release()
		a, err = p.try(ctx, mostBody)
	}
	defer a.release()
	p.lastBody.Store(a.used + a.used/16)
	if p.domain != nil && err == nil {
		a.facts.Domain = p.domain.expiry(ctx, p)
	}

	result := monitor.Result{Service: p.service.Name, Location: monitor.Local, CheckedAt: a.began, Duration: a.facts.ResponseTime}
	var observations []monitor.Observation
	judge := func() {
		judging, cancel := context.WithTimeout(ctx, min(max(p.service.Deadline(), leastJudging), mostJudging))
		defer cancel()
		a.facts.Done = judging.Done()
		result.Status, result.Reason, observations = a.judge(err)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		result.Status, result.Reason = monitor.Unknown, "the check was cancelled"
	case a.used > freeBody, a.share != nil && p.needs&(condition.Body|condition.Header) != 0:
		a.onCore(judge)
	default:
		judge()
	}
	if result.Status == monitor.Degraded && a.certificateWarned {
		result.CertificateEnds = time.Now().Add(a.facts.Certificate.Left).Round(time.Second)
	}
	if result.Status != monitor.Up {
		result.Detail.Conditions = monitor.Abridge(observations)
	}
	return result, observations
}

// try waits until there is room for a body of the expected size, and then speaks with the target.
func (p *Probe) try(ctx context.Context, expected int64) (*attempt, error) {
	a := &attempt{Probe: p}
	a.share = p.memberShare
	err := a.reserve(ctx, expected)
	a.began = time.Now()
	if err == nil {
		limited, cancel := context.WithDeadline(ctx, a.deadline())
		err = p.exchange(limited, a)
		cancel()
	}
	a.finish(err)
	return a, err
}

// Close drops the connection that a keep-alive service holds.
func (p *Probe) Close() {
	if p.kept != nil {
		p.kept.drop()
	}
}
