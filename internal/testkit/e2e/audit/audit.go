// Package audit holds what tocsin stored and sent against what it promises. It
// is for services of harness.Config whose targets either work or answer 503.
package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

// Kind is a way to break a promise.
type Kind string

// The kinds of finding.
const (
	Lost          Kind = "lost event"
	OutOfOrder    Kind = "event out of order"
	ChangedID     Kind = "repeat under another id"
	Unfounded     Kind = "event with no incident"
	DuplicateRow  Kind = "duplicate row"
	LostRow       Kind = "lost agent result"
	FalseDown     Kind = "false down"
	WrongIncident Kind = "incident unlike history"
	WrongStep     Kind = "step early, repeated or left out"
)

// Kinds lists them in the order of a report.
var Kinds = []Kind{Lost, OutOfOrder, ChangedID, Unfounded, DuplicateRow, LostRow, FalseDown, WrongIncident, WrongStep}

// Finding is one broken promise.
type Finding struct {
	Kind            Kind
	Service, Detail string
}

func (f Finding) String() string { return fmt.Sprintf("%s: %s: %s", f.Kind, f.Service, f.Detail) }

// Record is what the API says of one service, oldest first.
type Record struct {
	Service   string
	Rows      []harness.Row
	Incidents []harness.Incident
}

// Read fetches a record. It takes several requests, so the service must not be
// changing its status.
func Read(ctx context.Context, from *harness.Instance, service string) (r Record, err error) {
	r.Service = service
	r.Rows, err = from.History(ctx, service)
	if err == nil {
		r.Incidents, err = from.Incidents(ctx, service)
	}
	return r, err
}

func (r Record) found(kind Kind, format string, args ...any) Finding {
	return Finding{kind, r.Service, fmt.Sprintf(format, args...)}
}

// Has reports whether any finding is of a kind.
func Has(findings []Finding, kind Kind) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind == kind })
}
