package page

import (
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// Piece is a part of someone's text. At most one of Link and Time is set.
type Piece struct {
	Text, Link string
	Time       time.Time
}

var (
	address = regexp.MustCompile(`https?://[^\s\p{C}<>"]*[^\s\p{C}<>".,;:!?'\]]`)
	stamp   = regexp.MustCompile(`\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z`)
)

// WithLinks finds the web addresses in a text.
func WithLinks(text string) []Piece {
	return cut(text, address, func(found string) Piece {
		for strings.HasSuffix(found, ")") && strings.Count(found, ")") > strings.Count(found, "(") {
			found = strings.TrimSuffix(found, ")") // It closes a bracket of the sentence.
		}
		return Piece{Text: found, Link: found}
	})
}

// WithTimes finds the times in a text, so that they can be shown in the reader's zone.
func WithTimes(text string) []Piece {
	return cut(text, stamp, func(found string) Piece {
		at, _ := time.Parse(time.RFC3339, found) // What is no date stays text.
		return Piece{Text: found, Time: at}
	})
}

func cut(text string, pattern *regexp.Regexp, read func(string) Piece) (pieces []Piece) {
	for at := pattern.FindStringIndex(text); at != nil; at = pattern.FindStringIndex(text) {
		found := read(text[at[0]:at[1]])
		pieces, text = append(pieces, Piece{Text: text[:at[0]]}, found), text[at[0]+len(found.Text):]
	}
	return append(pieces, Piece{Text: text})
}

// Opening is the start of a text that is too long to show at once, and else empty.
func Opening(text string) string {
	const longest, shown = 240, 100
	if utf8.RuneCountInString(text) <= longest && strings.Count(text, "\n") < 3 {
		return ""
	}
	first, _, _ := strings.Cut(text, "\n")
	runes := []rune(first)
	return string(runes[:min(len(runes), shown)]) + "…"
}
