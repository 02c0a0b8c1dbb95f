package probe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/check/condition"
	"github.com/tocsin/tocsin/internal/monitor"
)

// A check's conditions get as long as its timeout, within these bounds.
const (
	leastJudging = time.Second
	mostJudging  = 5 * time.Second
)

// verdict is what a check, or a step, comes to.
type verdict struct {
	status       monitor.Status
	reason       string
	observations []monitor.Observation
}

// ponder runs work that reads the facts. If the target chose how long they are, it has a time limit.
func (a *attempt) ponder(ctx context.Context, work func()) {
	if a.needs&(condition.Body|condition.Header|condition.Store) == 0 {
		work()
		return
	}
	limited := func() {
		ctx, cancel := context.WithTimeout(ctx, min(max(a.service.Deadline(), leastJudging), mostJudging))
		defer cancel()
		a.facts.Done = ctx.Done()
		work()
	}
	if a.used > freeBody || a.share != nil {
		a.onCore(limited)
	} else {
		limited()
	}
}

// judge turns the facts, and the error that ended the exchange, into a verdict.
func (a *attempt) judge(err error) verdict {
	if err != nil {
		if why := a.ourFault(err); why != "" {
			return verdict{status: monitor.Unknown, reason: why}
		}
	}
	observations := make([]monitor.Observation, 0, len(a.conditions)+len(a.warnings))
	failures, failed := a.observe(a.conditions, false, &observations)
	warnings, warned := a.observe(a.warningsThatApply(err), true, &observations)
	if a.overdue.Of != "" {
		warnings, warned = append(warnings, "the certificate expires soon: "+a.overdue.String()), warned|condition.CertificateExpiration
	}
	a.certificateWarned = warned&condition.CertificateExpiration != 0 && a.facts.Certificate.Of != ""
	// A kept connection goes on showing the certificate that it began with.
	a.stale = err != nil || (failed|warned)&(condition.CertificateExpiration|condition.IP) != 0

	status := monitor.Down
	switch {
	case err != nil && (!a.expectsNoConnection || !provesUnreachable(err)):
		return verdict{monitor.Down, a.reasonFor(err), observations}
	case failed == condition.DomainExpiration && a.facts.Domain.Of == "":
		status = monitor.Degraded // The service has answered well, and only the registry has not.
	case failures != nil && len(a.service.Conditions) == 0:
		return verdict{monitor.Down, cmp.Or(a.plainReason(), Printable(strings.Join(failures, "; "), maxReason)), observations}
	case failures != nil:
	case warnings != nil:
		status, failures = monitor.Degraded, warnings
	default:
		return verdict{monitor.Up, "", observations}
	}
	return verdict{status, Printable(strings.Join(failures, "; "), maxReason), observations}
}

// plainReason says why the default conditions failed, which the user has never seen.
func (a *attempt) plainReason() string {
	switch {
	case a.speaksGRPC():
		return "the health service answered " + strings.TrimSuffix(strings.TrimPrefix(a.facts.Body, `{"status":"`), `"}`)
	case a.target.Scheme == "docker":
		return containerTrouble(a.facts.Body)
	case a.facts.Status != 0:
		return "HTTP " + strconv.Itoa(a.facts.Status)
	case a.facts.DNSRcode != "":
		return "DNS: " + cmp.Or(a.facts.NoBody, "the record is empty")
	default:
		return ""
	}
}

// warningsThatApply leaves out those with nothing to warn of, so that one list in
// the defaults suits a port that should be closed, and a target without TLS.
func (a *attempt) warningsThatApply(err error) []*condition.Condition {
	switch {
	case err != nil && a.expectsNoConnection:
		return nil
	case a.needs&condition.CertificateExpiration != 0 && a.facts.Certificate.Of == "":
		return slices.DeleteFunc(slices.Clone(a.warnings), func(c *condition.Condition) bool {
			return c.Needs()&condition.CertificateExpiration != 0
		})
	default:
		return a.warnings
	}
}

// provesUnreachable is false for a failure that came before the target was tried.
func provesUnreachable(err error) bool {
	_, elsewhere := errors.AsType[*sideError](err)
	return !elsewhere && !errors.Is(err, ErrNotAllowed)
}

// observe evaluates a list, and returns the explanations of those that failed and
// the placeholders that they read.
func (a *attempt) observe(list []*condition.Condition, warning bool, observations *[]monitor.Observation) (failures []string, failed condition.Placeholder) {
	for _, c := range list {
		seen, passed := c.Evaluate(&a.facts)
		if c.Needs()&^(condition.Status|condition.ResponseTime|condition.Connected) != 0 {
			seen = strings.Clone(a.tidy(seen, maxValue)) // A part of the body would keep all of it.
		}
		*observations = append(*observations, monitor.Observation{Condition: c.String(), Value: seen, Passed: passed, Warning: warning})
		if !passed {
			failures = append(failures, c.Explain(seen))
			failed |= c.Needs()
		}
	}
	return failures, failed
}
