package monitor

import (
	"slices"
	"time"
)

// State is what the results so far say of one service. Only package alerting
// changes one. The fields without a JSON name have columns of their own in the database.
type State struct {
	Service string `json:"-"`
	Status  Status `json:"-"`
	// Since is when Status began. It and CheckedAt are zero before the first result.
	Since     time.Time `json:"-"`
	CheckedAt time.Time `json:"-"`
	// Version rises each time the state is stored.
	Version int64 `json:"-"`
	// Waiting is set while something other than the next check could lead to an
	// event, such as the end of a silence. Such states are reviewed every second.
	Waiting bool `json:"-"`
	// ReviewAt puts those reviews off, if nothing can be due before it.
	ReviewAt time.Time `json:"-"`
	// Duration is that of the last check.
	Duration time.Duration `json:"-"`

	Reason    string          `json:"reason,omitempty"`
	Locations []LocationState `json:"locations,omitempty"`
	// WatchedSince is the first result after the last gap, for a service with several
	// locations. One that has had time to report since then, and has not, is not waited for.
	WatchedSince time.Time `json:"watchedSince,omitzero"`
	// Outage is the open incident, if there is one.
	Outage *Episode `json:"outage,omitempty"`
	// Degradation is one that was announced and has not cleared.
	Degradation *Episode `json:"slowdown,omitempty"`
	// Maintenance is a window that a route has told of, until its end is told too.
	Maintenance *Episode `json:"maintenance,omitempty"`
	// RecoveredAt is the end of the last incident. The next cannot begin before it.
	RecoveredAt time.Time `json:"recoveredAt,omitzero"`
	// Restored is set from a restore of the database until the service's next down or up,
	// since its channels may have heard things that the backup knows nothing of.
	Restored bool `json:"restored,omitempty"`
	// SucceededAt is when a job last reported a success.
	SucceededAt time.Time `json:"succeededAt,omitzero"`
	// Sequence is that of the service's last event.
	Sequence int64 `json:"sequence,omitempty"`
}

// LocationState is how a service looks from one location. Its times are Unix
// microseconds, because every stored check rewrites it.
type LocationState struct {
	Location  string `json:"location"`
	Status    Status `json:"status"`
	CheckedAt int64  `json:"at"`
	Order     Order  `json:"order"`
	Slot      int64  `json:"slot,omitempty"`
	// Run counts the results in a row with this status.
	Run int `json:"run"`
	// Streak counts those in a row that were all down, or all up or degraded,
	// and StreakAt is the first of them. Unknown results leave both alone.
	Streak   int   `json:"streak"`
	StreakAt int64 `json:"streakAt"`
	Down     bool  `json:"down,omitempty"`
	// Failing is set by after-failures and cleared by after-successes.
	Failing bool `json:"failing,omitempty"`
	// Failures are the latest among the last out-of checks, oldest first.
	Failures []Failure `json:"failures,omitempty"`
	// CertificateEnds is set while the location warns of a certificate's end.
	CertificateEnds int64 `json:"certificateEnds,omitempty"`
}

// Failure is a recent failed check.
type Failure struct {
	// Age counts the checks that have followed it.
	Age int `json:"age"`
	// At is zero once a gap in the checks has come between it and the present.
	At int64 `json:"at"`
}

// Episode is an outage or a degradation, and who has been told of it.
type Episode struct {
	Incident int64     `json:"incident,omitempty"`
	Since    time.Time `json:"since"`
	// ToldAt is the last announcement or reminder, and zero before the first.
	ToldAt time.Time `json:"toldAt,omitzero"`
	// Told lists the channels that are owed the episode's end, in order.
	Told []string `json:"told,omitempty"`
	// Owed are those that a route told of earlier, milder news. They get the end, and
	// the announcement only if a step comes to them.
	Owed []string `json:"owed,omitempty"`
	// Escalations has one for each route that has begun.
	Escalations []Escalation `json:"escalations,omitempty"`
	// AcknowledgedAt is in Unix microseconds, and zero unless someone has taken the outage on.
	AcknowledgedAt int64 `json:"acknowledgedAt,omitempty"`
	// RoutesOnly is set on a degradation that the service's own channels have not asked for.
	RoutesOnly bool `json:"routesOnly,omitempty"`
	// Announcement is the event that they got, kept for a channel that is attached later.
	Announcement *Event `json:"announcement,omitempty"`
	// AnnouncedAs is as in an Event.
	AnnouncedAs string `json:"announcedAs,omitempty"`
	// Recheck is set while the last check was made under a hold. The target may have
	// recovered since, so it is checked again before anyone is told.
	Recheck bool `json:"recheck,omitempty"`
	// Degraded is set on an outage that has taken an announced degradation over.
	Degraded bool `json:"degraded,omitempty"`
	// Interrupted is set on an outage of which some time does not count as down.
	Interrupted bool `json:"interrupted,omitempty"`
	// CertificateWarning numbers the last warning of a certificate's end, from 1.
	CertificateWarning int `json:"certificateWarning,omitempty"`
}

// Announced reports whether the episode exists and its first event has been sent.
func (e *Episode) Announced() bool { return e != nil && !e.ToldAt.IsZero() }

// Acknowledged reports whether the episode exists and someone has taken it on.
func (e *Episode) Acknowledged() bool { return e != nil && e.AcknowledgedAt != 0 }

// Current returns the status at now, and since when it holds. Once the last
// result is too old to speak for the service, that is Unknown.
func (st *State) Current(svc *Service, now time.Time) (Status, time.Time) {
	if st.CheckedAt.IsZero() {
		return Unknown, time.Time{}
	}
	if expiry := st.CheckedAt.Add(svc.Validity()); now.After(expiry) && st.Status != Unknown {
		return Unknown, expiry
	}
	return st.Status, st.Since
}

// From returns the state at one location, or nil if that has sent no result.
func (st *State) From(location string) *LocationState {
	for i := range st.Locations {
		if st.Locations[i].Location == location {
			return &st.Locations[i]
		}
	}
	return nil
}

// Clone returns a copy that shares nothing with the state.
func (st *State) Clone() *State {
	clone := *st
	clone.Outage, clone.Degradation, clone.Locations = st.Outage.Clone(), st.Degradation.Clone(), slices.Clone(st.Locations)
	clone.Maintenance = st.Maintenance.Clone()
	for i := range clone.Locations {
		clone.Locations[i].Failures = slices.Clone(st.Locations[i].Failures)
	}
	return &clone
}

// Clone returns a copy that shares nothing with the episode, and nil for nil.
func (e *Episode) Clone() *Episode {
	if e == nil {
		return nil
	}
	clone := *e
	clone.Told, clone.Owed, clone.Escalations = slices.Clone(e.Told), slices.Clone(e.Owed), slices.Clone(e.Escalations)
	for i := range clone.Escalations {
		c := &clone.Escalations[i]
		c.Taken, c.Heard, c.Awaited = slices.Clone(c.Taken), slices.Clone(c.Heard), slices.Clone(c.Awaited)
	}
	if e.Announcement != nil {
		clone.Announcement = new(*e.Announcement)
	}
	return &clone
}
