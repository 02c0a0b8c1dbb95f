package store

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// The kinds of audit entry that are about who may come in.
const (
	accountKind    = "account"
	tokenKind      = "token"
	agentTokenKind = "agent token"
	linkKind       = "link"
)

// accessFields is all that the audit log may show of an account, a token or a link.
// It has no place for a hash or a digest.
type accessFields struct {
	Subject  string    `yaml:"subject"`
	Name     string    `yaml:"display-name"`
	Role     string    `yaml:"role"`
	Identity string    `yaml:"identity"`
	Kind     string    `yaml:"kind"`
	Scope    string    `yaml:"scope"`
	Location string    `yaml:"location"`
	Label    string    `yaml:"label"`
	Expires  time.Time `yaml:"expires"`
	IssuedBy string    `yaml:"issued-by"`
}

func (a Account) fields() *accessFields {
	role := "member"
	if a.Admin {
		role = "admin"
	}
	return &accessFields{Name: a.Name, Role: role, Identity: a.ProviderID}
}

func (t Token) fields() *accessFields {
	return &accessFields{Subject: t.Subject, Scope: t.Scope, Label: t.Label, Expires: t.ExpiresAt, IssuedBy: t.IssuedBy}
}

func (t AgentToken) fields() *accessFields {
	return &accessFields{Location: t.Location, Label: t.Label, IssuedBy: t.IssuedBy}
}

func (t Ticket) fields() *accessFields {
	return &accessFields{Kind: string(t.Kind), Expires: t.ExpiresAt, IssuedBy: t.IssuedBy}
}

// accessEntry describes a change. before is nil for something new, and after for something that ends.
func accessEntry(action, kind, name string, before, after *accessFields) monitor.AuditEntry {
	return monitor.AuditEntry{Action: action, Kind: kind, Name: name, Changes: monitor.Differences(before, after)}
}

// auditRevoked records the end of each token and link. A session's end is no entry.
func auditRevoked(ctx context.Context, tx conn, ended Issued) error {
	var entries []monitor.AuditEntry
	for _, t := range ended.Tokens {
		entries = append(entries, accessEntry("revoked", tokenKind, t.ID, t.fields(), nil))
	}
	for _, t := range ended.Links {
		if t.isLink() {
			entries = append(entries, accessEntry("revoked", linkKind, t.Subject, t.fields(), nil))
		}
	}
	for _, t := range ended.AgentTokens {
		entries = append(entries, accessEntry("revoked", agentTokenKind, t.ID, t.fields(), nil))
	}
	return audit(ctx, tx, entries...)
}
