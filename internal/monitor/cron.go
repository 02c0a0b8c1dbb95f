package monitor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // One binary: a zone must not depend on the machine's files.

	"github.com/adhocore/gronx"
)

// Cron is a recurring time on the wall clock of one zone. Daylight saving
// never skips or doubles it: see OnClock.
type Cron struct {
	expression string
	zone       *time.Location
}

// MaxCronLength has room for every value of every field, listed one by one.
const MaxCronLength = 512

// untilSunday ends a range such as FRI-SUN, which would run backwards with Sunday as day 0.
var untilSunday = regexp.MustCompile(`(?i)-SUN\b`)

// ParseCron reads a five-field expression, or one like @daily, and an IANA zone,
// which is UTC if empty.
func ParseCron(expression, timezone string) (Cron, error) {
	zone, err := time.LoadLocation(timezone)
	if err != nil {
		return Cron{}, fmt.Errorf("%q is not a time zone: use a name such as Europe/Berlin", timezone)
	}
	if len(expression) > MaxCronLength {
		expression = withoutRepeats(expression) // One that was stored may be that long.
	}
	if len(expression) > MaxCronLength {
		return Cron{}, fmt.Errorf("a cron expression may have at most %d bytes", MaxCronLength)
	}
	fiveFields := strings.HasPrefix(expression, "@") || len(strings.Fields(expression)) == 5
	numbered := untilSunday.ReplaceAllString(expression, "-7")
	if !fiveFields || !gronx.IsValid(numbered) {
		return Cron{}, fmt.Errorf("%q is not a cron expression: write minute, hour, day, month and weekday, such as \"0 2 * * SUN\"", expression)
	}
	return Cron{numbered, zone}, nil
}

func withoutRepeats(expression string) string {
	fields := strings.Fields(expression)
	for i, field := range fields {
		fields[i] = strings.Join(slices.Compact(slices.Sorted(strings.SplitSeq(field, ","))), ",")
	}
	return strings.Join(fields, " ")
}

// After returns the first occurrence later than t. ok is false if there is none.
func (c Cron) After(t time.Time) (next time.Time, ok bool) {
	// The expression is stepped in UTC, where every wall time exists once. Using
	// the smaller of the recent offsets catches a time that was just moved past t.
	offset := min(zoneOffset(t, c.zone), zoneOffset(t.Add(-3*time.Hour), c.zone))
	wall := t.UTC().Add(offset).Truncate(time.Minute)
	for {
		var err error
		wall, err = gronx.NextTickAfter(c.expression, wall, false)
		if err != nil {
			return time.Time{}, false
		}
		next = OnClock(wall, c.zone).UTC()
		if next.After(t) {
			return next, true
		}
	}
}
