package secret

import (
	"cmp"
	"slices"
	"strings"
)

// Fault is a mask in an edit that cannot stand for a stored secret.
type Fault struct {
	// Key is spelled as in the config: "url", "tls.key".
	Key     string
	Message string
}

// Keep returns the edit with each Mask replaced by what stored has in its place,
// and names every secret that has to be entered instead.
//
// moved gets that result, and says how it differs from stored if it would take
// the secrets to somebody else. None is kept then.
func Keep[T any](edit, stored *T, moved func(*T) string) (*T, []Fault) {
	old := map[place]string{}
	replaced(stored, func(s slot) string {
		old[s.place] = s.value
		return s.value
	})
	var faults []Fault
	var kept []slot
	full := replaced(edit, func(s slot) string {
		value, ok := old[s.place]
		switch {
		case s.value == Mask && ok:
			kept = append(kept, s)
			return value
		case s.value == Mask:
			faults = append(faults, s.fault(Mask+" keeps a stored secret, and there is none here: enter the value"))
		case s.secret && isDamagedMask(s.value):
			faults = append(faults, s.fault("the stars only stand for the stored secret: leave exactly "+Mask+" to keep it, or replace them all with the new one"))
		}
		return s.value
	})
	if how := moved(full); how != "" {
		for _, s := range kept {
			faults = append(faults, s.fault(how+", and a stored secret does not follow it: enter it again"))
		}
	}
	slices.SortFunc(faults, func(a, b Fault) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Message, b.Message)) })
	return full, slices.Compact(faults)
}

func (s slot) fault(message string) Fault {
	if name, _, _ := strings.Cut(strings.TrimPrefix(s.name, "?"), "#"); name != "" {
		message = name + ": " + message
	}
	return Fault{s.key, message}
}

// isDamagedMask recognises a Mask that lost stars, or that was typed in or next
// to. One or two stars alone are a wildcard.
func isDamagedMask(value string) bool {
	value = strings.TrimSpace(value)
	stars := strings.Count(value, "*")
	switch others := len(value) - stars; {
	case others == 0:
		return stars > 2
	case others <= 2:
		return stars >= len(Mask)-1
	default:
		// A template of several lines may have a row of stars.
		return strings.Contains(value, Mask[1:]) && (!strings.Contains(value, "\n") || stars <= len(Mask))
	}
}
