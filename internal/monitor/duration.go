package monitor

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Day is the unit "d" of a Duration: 24 hours, whatever the calendar does.
const Day = 24 * time.Hour

// Duration is a length of time written as in Go, with days too: "90s", "1d12h".
type Duration time.Duration

var leadingDays = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(\d.*)?$`)

// ParseDuration reads a Duration, which is never negative.
func ParseDuration(text string) (Duration, error) {
	bad := fmt.Errorf("%q is not a duration: write a number and a unit, such as 500ms, 30s, 5m, 12h or 14d", text)
	days, rest := 0.0, text
	if m := leadingDays.FindStringSubmatch(text); m != nil {
		var err error
		days, err = strconv.ParseFloat(m[1], 64)
		if err != nil {
			return 0, bad
		}
		rest = "0s" + m[2]
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || days*float64(Day)+float64(d) >= math.MaxInt64 {
		return 0, bad
	}
	return Duration(time.Duration(days*float64(Day)) + d), nil
}

// Std returns the duration as the standard library has it.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// String leaves out the units that are zero: "1h", not "1h0m0s".
func (d Duration) String() string {
	days, rest := d.Std()/Day, d.Std()%Day
	text := rest.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	switch {
	case days <= 0:
		return text
	case rest == 0:
		return fmt.Sprintf("%dd", days)
	default:
		return fmt.Sprintf("%dd%s", days, text)
	}
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}
