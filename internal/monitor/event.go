package monitor

import "time"

// Incident is one outage of one service.
type Incident struct {
	ID      int64
	Service string
	// StartedAt is the first of the failed checks that opened it.
	StartedAt time.Time
	// EndedAt is the first of the good checks that closed it, and zero until then.
	EndedAt time.Time
	Reason  string
	// Unwatched is set if it ended because the service was no longer watched, and not by a recovery.
	Unwatched bool
	// AcknowledgedBy is the subject who took it on, which stops its reminders.
	AcknowledgedBy string
	// AcknowledgedByLink is set if AcknowledgedBy is no subject, but the channel whose link was used.
	AcknowledgedByLink bool
	AcknowledgedAt     time.Time
	// RevisedAt is when a public note was last deleted.
	RevisedAt time.Time
	// Spent is nil until it has been measured.
	Spent *Spent
	// Evidence is what the check that opened it saw. It is read only where it is shown.
	Evidence *Evidence
}

// Spent is how an incident's time counts in the uptime. The rest of it was up.
type Spent struct{ Down, Maintenance, Unknown time.Duration }

// Span is the incident's time. That of an open one runs far into the future.
func (i Incident) Span() Span {
	if i.EndedAt.IsZero() {
		return Span{i.StartedAt, i.StartedAt.AddDate(100, 0, 0)}
	}
	return Span{i.StartedAt, i.EndedAt}
}

// Overlaps reports whether some of the incident is in a span.
func (i Incident) Overlaps(s Span) bool {
	return i.StartedAt.Before(s.To) && (i.Span().To.After(s.From) || !i.StartedAt.Before(s.From))
}

// EventType names what happened to a service.
type EventType string

// The types of event.
const (
	ServiceDown     EventType = "service.down"
	ServiceUp       EventType = "service.up"
	ServiceDegraded EventType = "service.degraded"
	ServiceReminder EventType = "service.reminder"

	// These go only where a route asks for them.
	ServiceAcknowledged EventType = "service.acknowledged"
	MaintenanceStarted  EventType = "maintenance.started"
	MaintenanceEnded    EventType = "maintenance.ended"
)

// BrokerChannel is the channel under which events wait for the broker. No
// configured channel can have this name.
const BrokerChannel = "@broker"

// Event is a change that people are told of. Its JSON form is the database's;
// package notify writes the one that receivers get.
type Event struct {
	// ID is the same on every channel and on every retry.
	ID      string    `json:"id"`
	Type    EventType `json:"type"`
	At      time.Time `json:"at"`
	Service string    `json:"service"`
	Title   string    `json:"title,omitempty"`
	Group   string    `json:"group,omitempty"`
	// Labels are those of the announcement on each later event of an episode, since some receivers know an alert by them.
	Labels  map[string]string `json:"labels,omitempty"`
	Runbook string            `json:"runbook,omitempty"`
	// Problem and About are set, in place of Service, on a notice's events. About
	// names the channel or the location.
	Problem Problem `json:"problem,omitempty"`
	About   string  `json:"about,omitempty"`
	// Sequence rises by one with each event of the service.
	Sequence int64 `json:"sequence"`
	// Incident is zero for an event that belongs to no outage.
	Incident int64  `json:"incident,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Since is when the outage or the degradation began.
	Since time.Time `json:"since"`
	// Until is when it ended, on the event that says so.
	Until time.Time `json:"until,omitzero"`
	// Interrupted is set on the end of an outage of which some time does not count as down.
	Interrupted bool `json:"interrupted,omitempty"`
	// EndsDegradation is set on the end of an outage that had taken a degradation over.
	EndsDegradation bool `json:"endsDegradation,omitempty"`
	// Restored is set on the up that ends whatever was announced between a backup and its restore.
	Restored bool `json:"restored,omitempty"`
	// By is who acknowledged: a subject, or with ByLink the channel that the link went to.
	By     string `json:"by,omitempty"`
	ByLink bool   `json:"byLink,omitempty"`
	// AnnouncedAs is the name that the service had when the episode was announced, if it has been renamed since.
	AnnouncedAs string `json:"announcedAs,omitempty"`
	// Shared is set on a delivery to a channel that makes one alert of a group's outages.
	Shared SharedAlert `json:"shared,omitzero"`
}

// SharedAlert is the one alert that a channel with group-by has for several outages.
type SharedAlert struct {
	// ID is that of the event which opened it, and Name the value that its services share.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Continues is set on the end of an outage that is not the last.
	Continues bool `json:"continues,omitempty"`
}

// IsAside reports whether the event says nothing of how its service is.
func (e Event) IsAside() bool {
	return e.Type == ServiceAcknowledged || e.Type == MaintenanceStarted || e.Type == MaintenanceEnded
}
