package monitor

import "slices"

// Role is what someone may do with a service. The empty one may not know of it.
type Role string

// The roles. Each may do all that the one before it may.
const (
	Viewer Role = "viewer"
	// Responder may acknowledge, write notes, silence and resend.
	Responder Role = "responder"
	// Owner may change the service and its members.
	Owner Role = "owner"
)

// Roles lists them from the lowest to the highest.
func Roles() []Role { return []Role{Viewer, Responder, Owner} }

// Includes reports whether the role is the other one, or a higher one.
func (r Role) Includes(other Role) bool { return r.rank() >= other.rank() }

func (r Role) rank() int { return slices.Index(Roles(), r) }

// Or returns the higher of two roles.
func (r Role) Or(other Role) Role {
	if r.Includes(other) {
		return r
	}
	return other
}

// AccessRule gives some people a role on the services that it matches. It says who they
// are in one way: Everyone, Subjects, or a Claim of their identity provider.
type AccessRule struct {
	Name     string   `json:"name"               yaml:"name"`
	Everyone bool     `json:"everyone,omitempty" yaml:"everyone,omitempty"`
	Subjects []string `json:"subjects,omitempty" yaml:"subjects,omitempty"`
	Claim    string   `json:"claim,omitempty"    yaml:"claim,omitempty"`
	Value    string   `json:"value,omitempty"    yaml:"value,omitempty"`
	Role     Role     `json:"role"               yaml:"role"`
	Match    Match    `json:"match,omitzero"     yaml:"match,omitempty"`

	Meta Meta `json:"-" yaml:"-"`
}
