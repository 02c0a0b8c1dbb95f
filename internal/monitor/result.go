package monitor

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Status is the verdict of a check, or of a service's locations together.
type Status string

// The statuses. Degraded counts as up.
const (
	Up       Status = "UP"
	Degraded Status = "DEGRADED"
	Down     Status = "DOWN"
	Unknown  Status = "UNKNOWN"
)

// ParseStatus reads a status in any letter case.
func ParseStatus(text string) (Status, error) {
	switch s := Status(strings.ToUpper(text)); s {
	case Up, Degraded, Down, Unknown:
		return s, nil
	default:
		return "", fmt.Errorf("%.40q is not a status: use UP, DEGRADED, DOWN or UNKNOWN", text)
	}
}

// IsUp reports whether the status counts as up.
func (s Status) IsUp() bool { return s == Up || s == Degraded }

// NoDuration is the Duration of a result that was not timed.
const NoDuration time.Duration = -1

// Result is one check of one service from one location: a row of history. Its JSON
// form is the spool file's.
type Result struct {
	// ID is given by the store.
	ID       int64  `json:"-"`
	Service  string `json:"service"`
	Location string `json:"location,omitzero"`
	Status   Status `json:"status"`
	// CheckedAt is when the probe began. It is stored to the microsecond.
	CheckedAt time.Time `json:"checkedAt"`
	// Duration is stored to the millisecond.
	Duration time.Duration `json:"duration"`
	// Reason says why the status is not Up.
	Reason string `json:"reason,omitzero"`
	Detail Detail `json:"detail,omitzero"`

	// The rest steers how a result is stored, and is not kept with it.

	// Order places the result among the others of its service and location.
	Order Order `json:"order,omitzero"`
	// Slot is the turn in the schedule that the check stands for. A second result
	// for one slot is dropped. It is zero for a result that no schedule asked for.
	Slot time.Time `json:"slot,omitzero"`
	// Opening marks the first check after a start or an edit, which is stored even
	// if its slot already has a row.
	Opening bool `json:"opening,omitzero"`
	// CertificateEnds is set when the check is degraded by a certificate that ends soon.
	CertificateEnds time.Time `json:"certificateEnds,omitzero"`
	Readings        Readings  `json:"readings,omitzero"`
	// Response is set on a failed check, and kept if that opens an incident.
	Response *Response `json:"response,omitempty"`
}

// TextBytes is the part of a result's size that varies.
func (r *Result) TextBytes() int {
	n := len(r.Reason)
	for _, o := range r.Detail.Conditions {
		n += len(o.Condition) + len(o.Value)
	}
	if trace := r.Detail.Trace; trace != nil {
		for _, s := range trace.Steps {
			n += len(s.Name) + len(s.Reason)
		}
	}
	if r.Response != nil {
		n += r.Response.textBytes()
	}
	return n
}

// Detail is what only some rows of history carry.
type Detail struct {
	// Conditions are kept for a check that is not Up.
	Conditions []Observation `json:"conditions,omitempty"`
	// Trace is kept for a check that is Down or Degraded.
	Trace *Trace `json:"trace,omitempty"`
	// Maintenance is set by the store on a check made inside a window.
	Maintenance bool `json:"maintenance,omitempty"`
	// Stray is set by the store on a check that an edit had made pointless by then.
	Stray bool `json:"stray,omitempty"`
}

// IsZero reports whether there is nothing to keep.
func (d Detail) IsZero() bool {
	return len(d.Conditions) == 0 && d.Trace == nil && !d.Maintenance && !d.Stray
}

// Observation is one condition with the value that it saw.
type Observation struct {
	Condition string `json:"condition"`
	Value     string `json:"value"`
	Passed    bool   `json:"passed"`
	// Warning is set for a condition from the warn list.
	Warning bool `json:"warning,omitempty"`
	// Step is the step of a flow that has the condition.
	Step string `json:"step,omitempty"`
}

// Order tells the older of two results without a clock, since clocks step back.
// The zero Order, of a result that was pushed, is always the newest.
type Order struct {
	// Epoch is issued by the database and rises whenever the prober changes: it
	// is the lease's epoch for a local check, and the agent's for a remote one.
	Epoch int64 `json:"epoch"`
	// N counts the prober's results.
	N int64 `json:"n"`
}

// Follows reports whether o is newer than last.
func (o Order) Follows(last Order) bool {
	return o == Order{} || cmp.Or(cmp.Compare(o.Epoch, last.Epoch), cmp.Compare(o.N, last.N)) > 0
}

// MaxClockLead is how far an agent's clock may be ahead. More would fill slots to come.
const MaxClockLead = 5 * time.Minute

// CheckTime refuses a time that RFC 3339, and so a cursor, cannot spell.
func CheckTime(t time.Time) error {
	if year := t.UTC().Year(); year < 1 || year > 9999 {
		return fmt.Errorf("the year %d is outside 1 to 9999", year)
	}
	return nil
}

// FormatTime writes a time as every route and event does: RFC 3339, in UTC, to
// the microsecond.
func FormatTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000Z") }
