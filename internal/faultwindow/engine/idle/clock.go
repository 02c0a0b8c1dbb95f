package idle

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// reading matches a timestamp, or a number that may be a Unix time.
var reading = regexp.MustCompile(`\d{4}-\d\d-\d\d[ T]\d\d:\d\d[\d:.]*(Z|[+-]\d\d(:?\d\d)?)?|\b\d{10,19}(\.\d+)?\b`)

// MaskClocks hides what was read from a clock: each timestamp or Unix time within two days of now.
func MaskClocks(text string) string {
	const near = 48 * time.Hour // of a date, in any zone
	return reading.ReplaceAllStringFunc(text, func(found string) string {
		at, err := time.Parse(time.DateOnly, found[:len(time.DateOnly)])
		if err != nil {
			digits, _, _ := strings.Cut(found, ".")
			seconds, _ := strconv.ParseInt(found[:10], 10, 64) // 0 for an impossible date
			if at = time.Unix(seconds, 0); len(digits)%3 != 1 {
				return found // neither seconds, milliseconds, microseconds nor nanoseconds
			}
		}
		if time.Since(at).Abs() > near {
			return found
		}
		return "…"
	})
}

// preciseTime finds a timestamp's seconds and their fraction, or the same of a Unix time.
var preciseTime = regexp.MustCompile(`(?::(\d\d)\.|^(\d{10})\.?)(\d{1,9})`)

// A Reading is a time that is finer than a second.
type Reading struct {
	latest    time.Time // that it can stand for
	precision time.Duration
}

// Readings lists those in a text.
func Readings(text string) (readings []Reading) {
	for _, found := range reading.FindAllString(text, -1) {
		parts := preciseTime.FindStringSubmatch(found)
		if parts == nil {
			continue
		}
		whole, _ := strconv.ParseInt(parts[1]+parts[2], 10, 64) // These are all digits.
		fraction, _ := time.ParseDuration("0." + parts[3] + "s")
		precision := time.Microsecond
		if len(parts[3]) <= 3 {
			precision = time.Millisecond
		}
		readings = append(readings, Reading{time.Unix(whole, int64(fraction+precision)), precision})
	}
	return readings
}

// MayBeBetween reports whether it may have been read in a span. Only its place in the minute counts,
// so that a zone or an added term changes nothing.
func (r Reading) MayBeBetween(from, to time.Time) bool {
	return (r.latest.Sub(from)%time.Minute+time.Minute)%time.Minute <= to.Sub(from)+r.precision
}
