package monitor

import "github.com/tocsin/tocsin/internal/secret"

// MaxSteps is the most requests that a flow may have.
const MaxSteps = 20

// Step is one request of a flow. Its URL, headers and body may refer to a value that an
// earlier step has stored, as [STORE].name.
type Step struct {
	Name string `json:"name" yaml:"name,omitempty"`
	// URL is relative to the service's.
	URL             secret.URL     `json:"url,omitempty"             yaml:"url,omitempty"`
	Method          string         `json:"method,omitempty"          yaml:"method,omitempty"`
	Headers         secret.Headers `json:"headers,omitempty"         yaml:"headers,omitempty"`
	Body            string         `json:"body,omitempty"            yaml:"body,omitempty"`
	Username        string         `json:"username,omitempty"        yaml:"username,omitempty"`
	Password        secret.Text    `json:"password,omitempty"        yaml:"password,omitempty"`
	FollowRedirects *bool          `json:"followRedirects,omitempty" yaml:"follow-redirects,omitempty"`
	Conditions      []string       `json:"conditions,omitempty"      yaml:"conditions,omitempty"`
	Warn            []string       `json:"warn,omitempty"            yaml:"warn,omitempty"`
	// Store says, for each name, where in the response its value is.
	Store map[string]string `json:"store,omitempty" yaml:"store,omitempty"`
	// Always runs the step even after an earlier one has failed.
	Always bool `json:"always,omitempty" yaml:"always,omitempty"`
}

// ItemName implements secret.Item.
func (s Step) ItemName() string { return s.Name }

// SecretFields has the user, if that is an API key.
func (s *Step) SecretFields() map[string]*string { return secret.LoginFields(&s.Username, s.Password) }
