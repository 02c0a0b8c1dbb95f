package formats

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

var (
	// A date, a time of day, and what is left for the zone.
	timeParts = regexp.MustCompile(`^(.+?)(?:T|,? +)(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?) *(.*)$`)
	// An offset may be followed by the zone's name, as Go and Java print it.
	offsetForm = regexp.MustCompile(`^(?:UTC|GMT)?([+-])(\d\d?)(?::?([0-5]\d))?(?::([0-5]\d))?(?: [A-Z]+|\[.+\])?$`)
	unixForm   = regexp.MustCompile(`^(\d{10})(?:\.(\d+)|(\d{3}|\d{6}|\d{9}))?$`)
	yearLast   = regexp.MustCompile(`^(\d\d?)([/.-])(\d\d?)[/.-](\d\d|\d{4})$`)

	errNoTime = errors.New("is not a date with a time of day: write it like 2024-01-31 15:04:05+00, and in a spreadsheet give the column the format yyyy-mm-dd hh:mm:ss")
)

func (o Options) time(cell string) (time.Time, error) {
	t, err := o.instant(cell)
	if err != nil {
		return time.Time{}, fmt.Errorf("%.60q %w", cell, err)
	}
	return t.UTC().Truncate(time.Microsecond), monitor.CheckTime(t)
}

func (o Options) instant(cell string) (time.Time, error) {
	// What an export and psql write, without the cost of the patterns below.
	if t, ok := firstLayout(cell, time.RFC3339, "2006-01-02 15:04:05Z07"); ok {
		return t, nil
	}
	if m := unixForm.FindStringSubmatch(cell); m != nil {
		seconds, err := strconv.ParseInt(m[1], 10, 64)
		return time.Unix(seconds, int64(digits((m[2] + m[3] + "000000000")[:9]))), err
	}
	m := timeParts.FindStringSubmatch(strings.ToUpper(strings.Join(strings.Fields(cell), " ")))
	if m == nil {
		return time.Time{}, errNoTime
	}
	day, err := o.date(m[1])
	if err != nil {
		return time.Time{}, err
	}
	clock, ok := firstLayout(strings.ReplaceAll(m[2], " ", ""), "15:04:05", "15:04", "3:04:05PM", "3:04PM")
	if !ok {
		return time.Time{}, errNoTime
	}
	return o.inZone(day.Add(clock.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))), m[3])
}

func (o Options) date(text string) (time.Time, error) {
	layouts := []string{
		"2006-1-2", "2006/1/2", "2006.1.2",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Mon, 2 Jan 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006",
	}
	if m := yearLast.FindStringSubmatch(text); m != nil {
		first, second, short := digits(m[1]), digits(m[3]), len(m[4]) == 2
		order := o.DateOrder
		switch {
		case order != "":
		case short:
			return time.Time{}, errors.New("has a year of two digits, so its order is not clear: pass --date-order dmy or --date-order mdy")
		case m[2] == "." || first > 12 || first == second:
			order = DayFirst
		case second > 12:
			order = MonthFirst
		default:
			return time.Time{}, errors.New("may have the day or the month first: pass --date-order dmy or --date-order mdy")
		}
		layout := "1 2 "
		if order == DayFirst {
			layout = "2 1 "
		}
		layouts, text = []string{layout + "2006", layout + "06"}, m[1]+" "+m[3]+" "+m[4]
	}
	day, ok := firstLayout(text, layouts...)
	if !ok {
		if o.DateOrder != "" {
			return time.Time{}, fmt.Errorf("is not a date in the order %s", o.DateOrder)
		}
		return time.Time{}, errNoTime
	}
	return day, nil
}

// inZone finds the instant at which clocks in the zone showed wall.
func (o Options) inZone(wall time.Time, zone string) (time.Time, error) {
	if zone == "Z" || zone == "UTC" || zone == "GMT" {
		return wall, nil
	}
	if m := offsetForm.FindStringSubmatch(zone); m != nil && digits(m[2]) < 24 {
		offset := time.Duration(digits(m[2])*3600+digits(m[3])*60+digits(m[4])) * time.Second
		if m[1] == "+" {
			offset = -offset
		}
		return wall.Add(offset), nil
	}
	if o.Zone == nil {
		return time.Time{}, errors.New("has no offset from UTC: say where its clock was, with --timezone UTC or --timezone Europe/Berlin")
	}
	// Around a change of the clocks two offsets are in play, and both or neither may fit.
	var found []time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(o.Zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		name, actual := t.In(o.Zone).Zone()
		if actual == offset && cmp.Or(zone, name) == name && (len(found) == 0 || !found[0].Equal(t)) {
			found = append(found, t)
		}
	}
	switch len(found) {
	case 0:
		return time.Time{}, fmt.Errorf("is a time that clocks in %s never showed: check --timezone, or add the offset, such as +01:00", o.Zone)
	case 1:
		return found[0], nil
	default:
		return time.Time{}, fmt.Errorf("came twice in %s, as the clocks went back: add the offset, %s or %s",
			o.Zone, found[0].In(o.Zone).Format("-07:00"), found[1].In(o.Zone).Format("-07:00"))
	}
}

func firstLayout(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// digits is the value of what a pattern matched as digits, and 0 of nothing.
func digits(text string) (n int) {
	for _, digit := range text {
		n = n*10 + int(digit-'0')
	}
	return n
}
