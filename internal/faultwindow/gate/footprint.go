package gate

import (
	"maps"
	"slices"
)

// A Footprint is what a step touched: tables by name, and such as "queue orders". The value is
// true for what it changed or locked.
type Footprint map[string]bool

// Names in a footprint that are no table's.
const (
	Unknown       = "?" // whatever the server could not be asked about
	AdvisoryLocks = "advisory locks"
)

// Conflicts reports whether the order of two steps could matter.
func (f Footprint) Conflicts(other Footprint) bool {
	for name, changed := range f {
		if otherChanged, shared := other[name]; shared && (changed || otherChanged) {
			return true
		}
	}
	return false
}

// Meets reports whether two footprints have anything in common, even if both only read it.
func (f Footprint) Meets(other Footprint) bool {
	for name := range f {
		if _, shared := other[name]; shared {
			return true
		}
	}
	return false
}

// Add widens f by other, and reports whether that changed it.
func (f Footprint) Add(other Footprint) (grew bool) {
	for name, changed := range other {
		if before, known := f[name]; !known || changed && !before {
			f[name], grew = changed, true
		}
	}
	return grew
}

// Changed lists what was changed or locked.
func (f Footprint) Changed() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return !f[name] })
}
