package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Hours are the times of the week at which a route applies, on the wall clock of a zone.
// They run into the next day unless To is after From, and Days are those on which they begin.
type Hours struct {
	Days     []string `json:"days,omitempty"     yaml:"days,omitempty"`
	From     string   `json:"from,omitempty"     yaml:"from,omitempty"`
	To       string   `json:"to,omitempty"       yaml:"to,omitempty"`
	Timezone string   `json:"timezone,omitempty" yaml:"timezone,omitempty"`
}

// ParseWeekday reads a day's English name in any letter case, whole or by its first three letters or more.
func ParseWeekday(text string) (time.Weekday, error) {
	for day := range time.Weekday(7) {
		if name := day.String(); len(text) >= 3 && len(text) <= len(name) && strings.EqualFold(text, name[:len(text)]) {
			return day, nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a day: use mon, tue, wed, thu, fri, sat or sun", text)
}

// ParseClock reads a time of day, as the time since midnight. An empty text is midnight.
func ParseClock(text string) (time.Duration, error) {
	if text == "" || text == "24:00" {
		return 0, nil
	}
	t, ok := firstLayout(strings.ToUpper(strings.ReplaceAll(text, " ", "")), "15:04", "15:04:05", "3:04PM", "3PM")
	if !ok {
		return 0, fmt.Errorf(`%.40q is not a time of day: write it like "09:00" or "18:30"`, text)
	}
	return t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)), nil
}

// Next returns the first stretch of the hours that has not ended by t, which may have
// begun already. Hours that are nil, or that cannot be read, never end.
func (h *Hours) Next(t time.Time) Span {
	always := Span{t, t.AddDate(100, 0, 0)}
	if h == nil {
		return always
	}
	zone, badZone := LoadZone(h.Timezone)
	from, badFrom := ParseClock(h.From)
	to, badTo := ParseClock(h.To)
	if cmp.Or(badZone, badFrom, badTo) != nil {
		return always
	}
	if to <= from {
		to += Day
	}
	today := wallClock(t, zone).Truncate(Day)
	// Two weeks, since the spring change can swallow one week's only stretch.
	for day := today.Add(-Day); day.Before(today.Add(15 * Day)); day = day.Add(Day) {
		if !h.beginOn(day.Weekday()) {
			continue
		}
		if span := (Span{OnClock(day.Add(from), zone).UTC(), OnClock(day.Add(to), zone).UTC()}); span.To.After(t) && !span.IsEmpty() {
			return span
		}
	}
	return always
}

func (h *Hours) beginOn(day time.Weekday) bool {
	return len(h.Days) == 0 || slices.ContainsFunc(h.Days, func(text string) bool {
		listed, err := ParseWeekday(text)
		return err == nil && listed == day
	})
}

// Earliest is the first moment within the hours, from t on.
func (h *Hours) Earliest(t time.Time) time.Time {
	if h == nil {
		return t
	}
	return h.Next(t).Within(t, time.Time{}).From
}

// Covers reports whether t is within the hours.
func (h *Hours) Covers(t time.Time) bool { return h.Earliest(t).Equal(t) }

// String spells the hours for people: "mon, tue 09:00–18:00 Europe/Berlin".
func (h *Hours) String() string {
	return fmt.Sprintf("%s %s–%s %s", cmp.Or(strings.Join(h.Days, ", "), "daily"), cmp.Or(h.From, "00:00"), cmp.Or(h.To, "24:00"), cmp.Or(h.Timezone, "UTC"))
}
