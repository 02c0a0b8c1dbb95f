package page

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/unicode/bidi"

	"github.com/tocsin/tocsin/internal/monitor"
)

// missing stands where there is no figure.
const missing = "–"

// Isolate keeps right-to-left text from reordering the words around it, in plain
// text, where no <bdi> can stand.
func Isolate(text string) string {
	const firstIsolate, open, pop = '\u2066', '\u2068', '\u2069'
	turns := func(r rune) bool {
		properties, _ := bidi.LookupRune(r)
		return properties.Class() == bidi.R || properties.Class() == bidi.AL || unicode.Is(unicode.Bidi_Control, r)
	}
	if !strings.ContainsFunc(text, turns) {
		return text
	}
	// The text's own isolates could end ours, or use up its end.
	inside := slices.DeleteFunc([]rune(text), func(r rune) bool { return r >= firstIsolate && r <= pop })
	return string(open) + string(inside) + string(pop)
}

// Count writes a number with its thousands set apart.
func Count(n int) string { return humanize.Comma(int64(n)) }

// Span writes a length of time in its two largest units: "3h 20m".
func Span(d time.Duration) string {
	d = max(d, 0).Round(time.Second)
	pair := func(large time.Duration, largeUnit string, small time.Duration, smallUnit string) string {
		if d%large < small {
			return fmt.Sprintf("%d%s", d/large, largeUnit)
		}
		return fmt.Sprintf("%d%s %d%s", d/large, largeUnit, d%large/small, smallUnit)
	}
	switch {
	case d >= monitor.Day:
		return pair(monitor.Day, "d", time.Hour, "h")
	case d >= time.Hour:
		return pair(time.Hour, "h", time.Minute, "m")
	case d >= time.Minute:
		return pair(time.Minute, "m", time.Second, "s")
	default:
		return fmt.Sprintf("%ds", d/time.Second)
	}
}

// Millis writes a response time.
func Millis(d time.Duration) string {
	switch {
	case d < 0:
		return missing
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	default:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
}

// Percent writes a period's availability. It rounds down, so that "100%" means
// that nothing was lost.
func Percent(p monitor.Period) string {
	share, observed := p.Availability()
	switch {
	case !observed:
		return missing
	case p.Down == 0:
		return "100%"
	default:
		// The small term keeps an exact 99.9 from falling to 99.89 in floating point.
		return fmt.Sprintf("%.2f%%", min(math.Floor(share*1e4+1e-6), 9999)/100)
	}
}
