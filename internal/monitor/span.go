package monitor

import (
	"slices"
	"time"
)

// Span is the time from From up to, and without, To.
type Span struct{ From, To time.Time }

// Within cuts the span to bounds, of which a zero one is none. It may come out empty.
func (s Span) Within(from, to time.Time) Span {
	if from.After(s.From) {
		s.From = from
	}
	if !to.IsZero() && to.Before(s.To) {
		s.To = to
	}
	return s
}

// IsEmpty reports whether the span holds no time.
func (s Span) IsEmpty() bool { return !s.From.Before(s.To) }

// Merge sorts spans in place, drops the empty ones, and joins those that touch.
func Merge(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return a.From.Compare(b.From) })
	merged := spans[:0]
	for _, s := range spans {
		switch last := len(merged) - 1; {
		case s.IsEmpty():
		case last < 0 || s.From.After(merged[last].To):
			merged = append(merged, s)
		case s.To.After(merged[last].To):
			merged[last].To = s.To
		}
	}
	return merged
}
