package monitor

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/secret"
)

// What a service gets for the keys that it leaves out.
const (
	DefaultInterval       = Duration(time.Minute)
	DefaultTimeout        = Duration(10 * time.Second)
	DefaultAfterFailures  = 3
	DefaultAfterSuccesses = 2
)

// Local is the location of the checks that the server runs itself.
const Local = "local"

// NamePattern is the form of the name of a service, a channel or a location.
const NamePattern = `^[a-z0-9][a-z0-9_-]{0,49}$`

var nameForm = regexp.MustCompile(NamePattern)

// CheckName says why name cannot name a service, a channel or a location.
func CheckName(name string) error {
	if !nameForm.MatchString(name) {
		return fmt.Errorf("%.60q is not a name: use 1 to 50 of a-z, 0-9, _ and -, starting with a letter or a digit", name)
	}
	return nil
}

// Source says where a definition came from, and so who may change it.
type Source string

// The sources of a definition. One from the file is read-only in the API.
const (
	FromFile    Source = "file"
	FromCommand Source = "command" // an argument of serve, or its own /healthz
	FromAPI     Source = "api"
	FromImport  Source = "import"
)

// Meta is what the store knows of a definition, beside what its author wrote.
type Meta struct {
	Source Source
	// Version rises with every change, and guards an edit against a stale copy.
	Version int64
	// Restricted is set when a non-admin chose the address, which puts it under
	// the network policy.
	Restricted bool
	Archived   bool
	// Creator is the member whose quota it counts against, and empty if no member made it.
	Creator string
}

// Service is one thing to watch. Its YAML form is the config's, and its JSON
// form is the API's and the database's.
type Service struct {
	Name  string `json:"name"            yaml:"name,omitempty"`
	Title string `json:"title,omitempty" yaml:"title,omitempty"`
	Group string `json:"group,omitempty" yaml:"group,omitempty"`
	// Labels are what routes match, and go out with the service's events, as Runbook does.
	Labels  map[string]string `json:"labels,omitempty" yaml:"labels,omitempty"`
	Runbook string            `json:"runbook,omitempty" yaml:"runbook,omitempty"`

	URL       secret.URL `json:"url,omitempty"       yaml:"url,omitempty"`
	Heartbeat *Heartbeat `json:"heartbeat,omitempty" yaml:"heartbeat,omitempty"`
	Interval  Duration   `json:"interval,omitempty"  yaml:"interval,omitempty"`
	Timeout   Duration   `json:"timeout,omitempty"   yaml:"timeout,omitempty"`

	Method          string         `json:"method,omitempty"          yaml:"method,omitempty"`
	Headers         secret.Headers `json:"headers,omitempty"         yaml:"headers,omitempty"`
	Body            string         `json:"body,omitempty"            yaml:"body,omitempty"`
	Username        string         `json:"username,omitempty"        yaml:"username,omitempty"`
	Password        secret.Text    `json:"password,omitempty"        yaml:"password,omitempty"`
	FollowRedirects *bool          `json:"followRedirects,omitempty" yaml:"follow-redirects,omitempty"`
	KeepAlive       bool           `json:"keepAlive,omitempty"       yaml:"keep-alive,omitempty"`
	TLS             *TLS           `json:"tls,omitempty"             yaml:"tls,omitempty"`
	Proxy           secret.URL     `json:"proxy,omitempty"           yaml:"proxy,omitempty"`
	Resolver        secret.URL     `json:"resolver,omitempty"        yaml:"resolver,omitempty"`
	OAuth2          *OAuth2        `json:"oauth2,omitempty"          yaml:"oauth2,omitempty"`
	// IP is 4 or 6 to pin the address family.
	IP int `json:"ip,omitempty" yaml:"ip,omitempty"`
	// Steps make the service a flow.
	Steps []Step `json:"steps,omitempty" yaml:"steps,omitempty"`

	Conditions []string `json:"conditions,omitempty" yaml:"conditions,omitempty"`
	Warn       []string `json:"warn,omitempty"       yaml:"warn,omitempty"`

	Alert     Alert    `json:"alert,omitzero"      yaml:"alert,omitempty"`
	DependsOn []string `json:"dependsOn,omitempty" yaml:"depends-on,omitempty"`
	Locations []string `json:"locations,omitempty" yaml:"locations,omitempty"`
	Quorum    int      `json:"quorum,omitempty"    yaml:"quorum,omitempty"`
	Public    bool     `json:"public,omitempty"    yaml:"public,omitempty"`
	Paused    bool     `json:"paused,omitempty"    yaml:"paused,omitempty"`
	// SLO is the availability that is aimed at.
	SLO Percent `json:"slo,omitempty" yaml:"slo,omitempty"`
	// RenamedFrom is the name that the service had, whose history, incidents and members it takes.
	RenamedFrom string `json:"renamedFrom,omitempty" yaml:"renamed-from,omitempty"`
	// Use names templates of the config file. It is empty once they have been merged in.
	Use []string `json:"-" yaml:"use,omitempty"`
	// Aliases are the keys under which another monitor knew the service, so that
	// its push and badge URLs keep working.
	Aliases []string `json:"aliases,omitempty" yaml:"aliases,omitempty"`

	Meta Meta `json:"-" yaml:"-"`
}

// Heartbeat describes a job that reports in by itself, every so often or by cron.
type Heartbeat struct {
	Every    Duration `json:"every,omitempty"    yaml:"every,omitempty"`
	Cron     string   `json:"cron,omitempty"     yaml:"cron,omitempty"`
	Timezone string   `json:"timezone,omitempty" yaml:"timezone,omitempty"`
	Grace    Duration `json:"grace,omitempty"    yaml:"grace,omitempty"`
	// MaxRuntime bounds each run that has reported its start.
	MaxRuntime Duration `json:"maxRuntime,omitempty" yaml:"max-runtime,omitempty"`
	// Token has one on each line, if there are several.
	Token secret.Text `json:"token,omitempty"    yaml:"token,omitempty"`
	// PingKey may be shared by many jobs, which add their names to it.
	PingKey secret.Text `json:"pingKey,omitempty" yaml:"ping-key,omitempty"`
}

// TLS adjusts a handshake. CA, Cert and Key are PEM text; the config file may
// give a path in place of each, which is read when it loads.
type TLS struct {
	Insecure   bool        `json:"insecure,omitempty"   yaml:"insecure,omitempty"`
	ServerName string      `json:"serverName,omitempty" yaml:"server-name,omitempty"`
	CA         string      `json:"ca,omitempty"         yaml:"ca,omitempty"`
	Cert       string      `json:"cert,omitempty"       yaml:"cert,omitempty"`
	Key        secret.Text `json:"key,omitempty"        yaml:"key,omitempty"`
}

// OAuth2 holds client credentials that buy a bearer token for the target.
type OAuth2 struct {
	TokenURL     secret.URL  `json:"tokenUrl"               yaml:"token-url"`
	ClientID     string      `json:"clientId"               yaml:"client-id"`
	ClientSecret secret.Text `json:"clientSecret,omitempty" yaml:"client-secret,omitempty"`
	Scopes       []string    `json:"scopes,omitempty"       yaml:"scopes,omitempty"`
}

// Alert says when an incident opens and closes, and who hears of it.
type Alert struct {
	Channels       []string `json:"channels,omitempty"       yaml:"channels,omitempty"`
	AfterFailures  int      `json:"afterFailures,omitempty"  yaml:"after-failures,omitempty"`
	AfterSuccesses int      `json:"afterSuccesses,omitempty" yaml:"after-successes,omitempty"`
	// OutOf counts the failures among so many checks, where they need not be in a row.
	OutOf int `json:"outOf,omitempty" yaml:"out-of,omitempty"`
	// RecoverFor is how long the service must be up before its incident closes.
	RecoverFor  Duration `json:"recoverFor,omitempty" yaml:"recover-for,omitempty"`
	RemindEvery Duration `json:"remindEvery,omitempty"    yaml:"remind-every,omitempty"`
	// AcknowledgeFor is how long an acknowledgement lasts. Zero is until the incident ends.
	AcknowledgeFor Duration `json:"acknowledgeFor,omitempty" yaml:"acknowledge-for,omitempty"`
	// Degraded asks for service.degraded events.
	Degraded bool `json:"degraded,omitempty" yaml:"degraded,omitempty"`
}

// Placeholder is the service that an import makes for checks under a name that has none.
func Placeholder(name string) *Service {
	return &Service{Name: name, Paused: true, Meta: Meta{Source: FromImport}}
}

// Placeholders has one for each name.
func Placeholders(names ...string) map[string]*Service {
	all := make(map[string]*Service, len(names))
	for _, name := range names {
		all[name] = Placeholder(name)
	}
	return all
}

// IsPlaceholder is true until somebody says what the service is.
func (s *Service) IsPlaceholder() bool {
	return s.Meta.Source == FromImport && s.URL == "" && s.Heartbeat == nil
}

// Label is what people call the service.
func (s *Service) Label() string { return cmp.Or(s.Title, s.Name) }

// Every is the time between two checks.
func (s *Service) Every() time.Duration { return cmp.Or(s.Interval, DefaultInterval).Std() }

// Deadline is how long one check may take.
func (s *Service) Deadline() time.Duration { return cmp.Or(s.Timeout, DefaultTimeout).Std() }

// CheckedFrom lists the locations that check the service.
func (s *Service) CheckedFrom() []string {
	if len(s.Locations) == 0 {
		return []string{Local}
	}
	return s.Locations
}

// IsProbedFrom reports whether a location should be running the service's check.
func (s *Service) IsProbedFrom(location string) bool {
	return s.Heartbeat == nil && !s.Paused && !s.Meta.Archived && slices.Contains(s.CheckedFrom(), location)
}

// Validity is how long a result speaks for the service. It allows for one lost
// slot; past it, with no newer result, the service is unknown.
func (s *Service) Validity() time.Duration {
	if s.Heartbeat != nil {
		return s.Heartbeat.longestSilence() + 2*s.Every()
	}
	return 2*s.Every() + s.Deadline()
}

// QuorumOf is how many locations must agree while so many are being heard. It is
// never more than that, so that a silent location cannot hide an outage.
func (s *Service) QuorumOf(heard int) int {
	return max(1, min(heard, cmp.Or(s.Quorum, len(s.CheckedFrom())/2+1)))
}

// Verdict is the status of the service when so many locations report each status.
func (s *Service) Verdict(up, degraded, down, heard int) Status {
	switch quorum := s.QuorumOf(heard); {
	case down >= quorum:
		return Down
	case up+degraded == 0:
		return Unknown
	case degraded > 0 && degraded+down >= quorum:
		return Degraded
	default:
		return Up
	}
}

// Thresholds are 1 for a heartbeat, whose grace already allows for lateness:
// a nightly job must not need three nights to raise an alarm.
func (s *Service) Thresholds() (failures, successes int) {
	if s.Heartbeat != nil {
		return cmp.Or(s.Alert.AfterFailures, 1), cmp.Or(s.Alert.AfterSuccesses, 1)
	}
	return cmp.Or(s.Alert.AfterFailures, DefaultAfterFailures), cmp.Or(s.Alert.AfterSuccesses, DefaultAfterSuccesses)
}

// SecretFields has the user, if that is an API key.
func (s *Service) SecretFields() map[string]*string {
	return secret.LoginFields(&s.Username, s.Password)
}
