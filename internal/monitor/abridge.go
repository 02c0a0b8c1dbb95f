package monitor

import (
	"slices"
	"strings"
)

const (
	// maxObserved is the most text of conditions and values that a row of history keeps.
	maxObserved = 8 << 10
	// keptOfCondition is what an abridged row keeps of each condition.
	keptOfCondition = 200
)

// Abridge returns as much of a check's observations as a row of history keeps. If they
// are too long, each condition is cut short, and those that failed are kept first.
func Abridge(all []Observation) []Observation {
	size := 0
	for _, o := range all {
		size += len(o.Step) + len(o.Condition) + len(o.Value)
	}
	if size <= maxObserved {
		return all
	}
	var kept []Observation
	room := maxObserved
	for _, passed := range []bool{false, true} {
		for _, o := range all {
			if len(o.Condition) > keptOfCondition {
				o.Condition = strings.ToValidUTF8(o.Condition[:keptOfCondition], "") + "…"
			}
			if need := len(o.Step) + len(o.Condition) + len(o.Value); o.Passed == passed && need <= room {
				kept, room = append(kept, o), room-need
			}
		}
	}
	return slices.Clip(kept)
}
