package monitor

import (
	"slices"
	"time"
)

// Route says who hears of some services, and in what order if nobody acknowledges.
type Route struct {
	Name  string `json:"name"           yaml:"name,omitempty"`
	Match Match  `json:"match,omitzero" yaml:"match,omitempty"`
	// Events is OnDown alone if it is empty.
	Events []RouteEvent `json:"events,omitempty" yaml:"events,omitempty"`
	// Hours is nil for a route that applies at any time.
	Hours *Hours      `json:"hours,omitempty" yaml:"hours,omitempty"`
	Steps []RouteStep `json:"steps"           yaml:"steps"`
	// RepeatEvery starts the steps again, counted from when they last started.
	RepeatEvery Duration `json:"repeatEvery,omitempty" yaml:"repeat-every,omitempty"`

	Meta Meta `json:"-" yaml:"-"`
}

// RouteStep tells some channels and rotations, so long after the route has begun.
type RouteStep struct {
	After Duration `json:"after,omitempty" yaml:"after,omitempty"`
	To    []string `json:"to"              yaml:"to"`
}

// RouteEvent is a kind of news that a route can ask for.
type RouteEvent string

// The kinds of news.
const (
	OnDown         RouteEvent = "down"
	OnDegraded     RouteEvent = "degraded"
	OnMaintenance  RouteEvent = "maintenance"
	OnAcknowledged RouteEvent = "acknowledged"
)

// RouteEvents lists every kind of news.
func RouteEvents() []RouteEvent {
	return []RouteEvent{OnDown, OnDegraded, OnMaintenance, OnAcknowledged}
}

// Asks reports whether the route carries a kind of news.
func (r *Route) Asks(kind RouteEvent) bool {
	return slices.Contains(r.Events, kind) || len(r.Events) == 0 && kind == OnDown
}

// Period is how often the steps start again, which they do only once the last is taken. It is 0 for never.
func (r *Route) Period() Duration {
	if r.RepeatEvery == 0 || !r.Asks(OnDown) {
		return 0
	}
	return max(r.RepeatEvery, r.Steps[len(r.Steps)-1].After)
}

// Targets lists the channels and rotations of all its steps.
func (r *Route) Targets() (names []string) {
	for _, step := range r.Steps {
		names = append(names, step.To...)
	}
	return names
}

// Escalation is how far one route has come with an outage or a degradation.
type Escalation struct {
	Route string `json:"route"`
	// Began is when the steps last started, and Round how often they have started again.
	Began time.Time `json:"began"`
	Round int       `json:"round,omitempty"`
	// Taken has each target of the round's steps that has had its turn, as "10m lead". It
	// holds no place in the list, so that an edit of the route skips and repeats nothing.
	Taken []string `json:"taken,omitempty"`
	// Heard are the channels that the round has told.
	Heard []string `json:"heard,omitempty"`
	// Awaited are the channels of the last step, which was taken at AwaitedSince, until
	// one of them is known to have the news.
	Awaited      []string  `json:"awaited,omitempty"`
	AwaitedSince time.Time `json:"awaitedSince,omitzero"`
}

// Entry is a line in an incident's log.
type Entry struct {
	Incident int64     `json:"-"`
	At       time.Time `json:"-"`
	Kind     EntryKind `json:"kind"`
	// Route, Step and Round say which step was taken. Steps count from 1, and rounds from 0.
	Route string `json:"route,omitempty"`
	Step  int    `json:"step,omitempty"`
	Round int    `json:"round,omitempty"`
	// Early is set if the step before it reached nobody.
	Early    bool     `json:"early,omitempty"`
	Channels []string `json:"channels,omitempty"`
	// By acknowledged the incident: a subject, or with ByLink the channel that the link went to.
	By     string `json:"by,omitempty"`
	ByLink bool   `json:"byLink,omitempty"`
}

// EntryKind says what happened to an incident.
type EntryKind string

// The kinds of Entry.
const (
	StepTaken    EntryKind = "step"
	Acknowledged EntryKind = "acknowledged"
	Lapsed       EntryKind = "lapsed"
)
