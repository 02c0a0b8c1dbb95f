package monitor

import (
	"iter"
	"slices"
	"time"
)

// The limits of a written incident. Those of a title and of an update's text count characters.
const (
	MaxWrittenTitle = 200
	MaxUpdateText   = 5000
	MaxUpdates      = 100
	// MaxWrittenBytes is for the texts of all its updates together.
	MaxWrittenBytes = 64 << 10
	// MaxUnresolved is how many written incidents can be unresolved at a time.
	MaxUnresolved = 100
)

// Impact is how badly a written incident affects its services.
type Impact string

// The impacts, as Statuspage names them.
const (
	ImpactNone     Impact = "none"
	ImpactMinor    Impact = "minor"
	ImpactMajor    Impact = "major"
	ImpactCritical Impact = "critical"
)

// Impacts lists them from the mildest to the worst.
func Impacts() []Impact { return []Impact{ImpactNone, ImpactMinor, ImpactMajor, ImpactCritical} }

// Exceeds reports whether the impact is worse than another. The empty one is ImpactNone.
func (i Impact) Exceeds(other Impact) bool {
	return slices.Index(Impacts(), i) > max(slices.Index(Impacts(), other), 0)
}

// Stage is how far the work on a written incident has come.
type Stage string

// The stages.
const (
	Investigating Stage = "investigating"
	Identified    Stage = "identified"
	Monitoring    Stage = "monitoring"
	Resolved      Stage = "resolved"
)

// Stages lists them in their usual order.
func Stages() []Stage { return []Stage{Investigating, Identified, Monitoring, Resolved} }

// WrittenIncident is what someone has posted on the status pages. It changes what they
// say, and no uptime figure.
type WrittenIncident struct {
	ID int64
	Heading
	// ResolvedAt is zero unless the last update says Resolved.
	StartedAt, ResolvedAt, UpdatedAt time.Time
	// Updates are oldest first, and there is at least one. The first has the number 1.
	Updates []Update
}

// Heading says what a written incident is about.
type Heading struct {
	Title  string `json:"title"  yaml:"title"`
	Impact Impact `json:"impact" yaml:"impact"`
	// Services is empty for an incident that concerns a page as a whole.
	Services []string `json:"services,omitempty" yaml:"services"`
	// Pages, unless it is empty, has the only status pages that may show it.
	Pages []string `json:"pages,omitempty" yaml:"pages"`
}

// Update is one step in a written incident's story. Its Text is Markdown.
type Update struct {
	Stage Stage     `json:"stage" yaml:"stage"`
	Text  string    `json:"text"  yaml:"text"`
	At    time.Time `json:"at"    yaml:"-"`
}

// Stage is that of the last update.
func (w WrittenIncident) Stage() Stage { return w.Updates[len(w.Updates)-1].Stage }

// Add appends an update. One that is not Resolved opens a resolved incident again.
func (w *WrittenIncident) Add(u Update) {
	if len(w.Updates) == 0 {
		w.StartedAt = u.At
	}
	w.Updates, w.UpdatedAt = append(w.Updates, u), u.At
	if u.Stage != Resolved {
		w.ResolvedAt = time.Time{}
	} else if w.ResolvedAt.IsZero() {
		w.ResolvedAt = u.At
	}
}

// Word is what readers call the impact.
func (i Impact) Word() string {
	return map[Impact]string{ImpactNone: "Notice", ImpactMinor: "Minor impact", ImpactMajor: "Major impact", ImpactCritical: "Critical impact"}[i]
}

// Word is what readers call the stage.
func (s Stage) Word() string {
	return map[Stage]string{Investigating: "Investigating", Identified: "Identified", Monitoring: "Monitoring", Resolved: "Resolved"}[s]
}

// Story yields the updates with their numbers, newest first.
func (w WrittenIncident) Story() iter.Seq2[int, Update] {
	return func(yield func(int, Update) bool) {
		for i, u := range slices.Backward(w.Updates) {
			if !yield(i+1, u) {
				return
			}
		}
	}
}
