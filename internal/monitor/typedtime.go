package monitor

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

// DateOrder says how to read a date that ends with its year, such as 01/02/2027.
type DateOrder string

// The orders of a date.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// Why a text is not a time. Each continues a sentence that begins with the text.
var (
	ErrNotATime     = errors.New("is not a time: write it like 2027-01-31, 2027-01-31 15:04 or 2027-01-31T15:04:05Z")
	ErrUnclearOrder = errors.New("may have the day or the month first")
	ErrShortYear    = errors.New("has a year of two digits, so its order is not clear")
)

// TypedTime is a time as a person or another program wrote it, which may still need a zone.
type TypedTime struct {
	// Time is the instant if HasOffset, and otherwise what the clock showed, given in UTC.
	Time      time.Time
	HasOffset bool
	// HasClock is false for a date alone, which stands for its midnight.
	HasClock bool
	// Abbreviation is a zone's short name, such as CET, which means nothing without the zone.
	Abbreviation string
	// Order is set if the date could be read in one order only, as 31/01/2027 can.
	Order DateOrder
}

// In is the instant, which is read on the zone's clock if no offset was written.
func (t TypedTime) In(zone *time.Location) time.Time {
	if t.HasOffset {
		return t.Time.In(zone)
	}
	return OnClock(t.Time, zone)
}

var (
	// A date, a time of day, and what is left for the zone.
	timeParts = regexp.MustCompile(`^(.+?)(?:T|,? +)(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?) *(.*)$`)
	// A date with a zone and no time of day.
	dateParts = regexp.MustCompile(`^(.+\d)(Z|[+-]\d\d:\d\d)$`)
	// An offset may be followed by the zone's name, as Go and Java print it.
	offsetForm       = regexp.MustCompile(`^(?:UTC|GMT)?([+-])(\d\d?)(?::?([0-5]\d))?(?::([0-5]\d))?(?: [A-Z]+|\[.+\])?$`)
	abbreviationForm = regexp.MustCompile(`^[A-Z]{2,5}$`)
	unixForm         = regexp.MustCompile(`^(\d{10})(?:\.(\d+)|(\d{3}|\d{6}|\d{9}))?$`)
	yearLastForm     = regexp.MustCompile(`^(\d\d?)([/.-])(\d\d?)[/.-](\d\d|\d{4})$`)
)

// ParseTime reads a time from a flag, a form, a query or a config file. It takes every
// spelling that has one meaning, which 01/02/2027 and "15:04 CST" have not.
func ParseTime(text string) (TypedTime, error) {
	t, err := ParseTimeInOrder(text, "")
	if err != nil || t.Abbreviation != "" {
		return TypedTime{}, ErrNotATime
	}
	return t, nil
}

// ParseTimeInOrder is ParseTime for a caller that may know the order of its dates, and
// that resolves abbreviations itself.
func ParseTimeInOrder(text string, order DateOrder) (TypedTime, error) {
	// What an export and psql write, without the cost of the patterns below.
	if t, ok := firstLayout(text, time.RFC3339, "2006-01-02 15:04:05Z07"); ok {
		return TypedTime{Time: t.UTC(), HasOffset: true, HasClock: true}, nil
	}
	text = strings.ToUpper(strings.Join(strings.Fields(text), " "))
	if m := unixForm.FindStringSubmatch(text); m != nil {
		at := time.Unix(digits(m[1]), digits((m[2] + m[3] + "000000000")[:9]))
		return TypedTime{Time: at.UTC(), HasOffset: true, HasClock: true}, nil
	}
	date, clock, zone := text, "", ""
	if m := timeParts.FindStringSubmatch(text); m != nil {
		date, clock, zone = m[1], m[2], m[3]
	} else if m := dateParts.FindStringSubmatch(text); m != nil {
		date, zone = m[1], m[2]
	}
	t, err := parseDate(date, order)
	if err != nil {
		return TypedTime{}, err
	}
	if clock != "" {
		shown, ok := firstLayout(strings.ReplaceAll(clock, " ", ""), "15:04:05", "15:04", "3:04:05PM", "3:04PM")
		if !ok {
			return TypedTime{}, ErrNotATime
		}
		t.Time, t.HasClock = t.Time.Add(shown.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))), true
	}
	return t.withZone(zone)
}

func parseDate(text string, order DateOrder) (TypedTime, error) {
	var t TypedTime
	layouts := []string{
		"2006-1-2", "2006/1/2", "2006.1.2",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Mon, 2 Jan 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006",
	}
	if m := yearLastForm.FindStringSubmatch(text); m != nil {
		first, second := digits(m[1]), digits(m[3])
		switch {
		case order != "":
		case len(m[4]) == 2:
			return t, ErrShortYear
		case first == second:
			order = DayFirst
		case m[2] == "." || first > 12:
			order, t.Order = DayFirst, DayFirst
		case second > 12:
			order, t.Order = MonthFirst, MonthFirst
		default:
			return t, ErrUnclearOrder
		}
		layout := "1 2 "
		if order == DayFirst {
			layout = "2 1 "
		}
		layouts, text = []string{layout + "2006", layout + "06"}, m[1]+" "+m[3]+" "+m[4]
	}
	day, ok := firstLayout(text, layouts...)
	if !ok {
		return t, ErrNotATime
	}
	t.Time = day
	return t, nil
}

func (t TypedTime) withZone(zone string) (TypedTime, error) {
	switch m := offsetForm.FindStringSubmatch(zone); {
	case zone == "":
	case zone == "Z" || zone == "UTC" || zone == "GMT":
		t.HasOffset = true
	case m != nil && digits(m[2]) < 24:
		offset := time.Duration(digits(m[2])*3600+digits(m[3])*60+digits(m[4])) * time.Second
		if m[1] == "+" {
			offset = -offset
		}
		t.Time, t.HasOffset = t.Time.Add(offset), true
	case abbreviationForm.MatchString(zone):
		t.Abbreviation = zone
	default:
		return TypedTime{}, ErrNotATime
	}
	return t, nil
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
func digits(text string) (n int64) {
	for _, digit := range text {
		n = n*10 + int64(digit-'0')
	}
	return n
}
