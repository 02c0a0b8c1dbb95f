package yamltree

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// nearest returns the candidate that is most like word, and whether it is close
// enough to be what the writer meant.
func nearest(word string, candidates []string) (best string, likely bool) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "")
	word = plain.Replace(strings.ToLower(word[:min(len(word), 64)]))
	least := 0
	for _, candidate := range candidates {
		other := plain.Replace(candidate)
		distance := levenshtein.ComputeDistance(word, other)
		if len(word) > 3 && strings.Contains(other, word) {
			distance = min(distance, 2)
		}
		if best == "" || distance < least || (distance == least && candidate < best) {
			best, least = candidate, distance
		}
	}
	return best, best != "" && least <= max(2, len(word)/3)
}

// DidYouMean is the end of a message about a word that is not known, or empty if none is like it.
func DidYouMean(word string, candidates []string) string {
	if best, likely := nearest(word, candidates); likely {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}
