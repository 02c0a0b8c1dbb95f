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
