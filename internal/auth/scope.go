package auth

import (
	"slices"
	"strings"
)

// The scopes of a token.
const (
	ScopeMember = "monitor"
	ScopeAdmin  = "monitor.admin"
	// ScopeRead sees what its subject does, and changes nothing.
	ScopeRead = "monitor.read"
	// ScopeMetrics opens /metrics alone.
	ScopeMetrics = "metrics"
)

// Scopes lists those that a token can be issued with.
func Scopes() []string { return []string{ScopeRead, ScopeMember, ScopeAdmin, ScopeMetrics} }

// rights is what a token's scopes allow.
type rights struct{ read, write, admin, scrape bool }

// rightsOf adds the scopes up. None takes away what another gives, since a provider
// may put every scope that a client has into each of its tokens. The scopes that show
// every service count only for someone who may administer.
func rightsOf(scope string, mayAdminister bool) rights {
	scopes := strings.Fields(scope)
	has := func(name string) bool { return slices.Contains(scopes, name) }
	write := has(ScopeMember) || has(ScopeAdmin)
	return rights{
		read:   write || has(ScopeRead),
		write:  write,
		admin:  mayAdminister && has(ScopeAdmin),
		scrape: mayAdminister && (has(ScopeAdmin) || has(ScopeMetrics)),
	}
}
