package monitor

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func mustParse(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestAWindowKeepsItsLocalTime(t *testing.T) {
	for name, c := range map[string]struct{ cron, zone, start string }{
		"in January":                       {"45 10 * * *", "Europe/Berlin", "2027-01-15T10:45:00+01:00"},
		"in July":                          {"45 10 * * *", "Europe/Berlin", "2027-07-15T10:45:00+02:00"},
		"on the day the clocks go forward": {"45 10 * * *", "Europe/Berlin", "2027-03-28T10:45:00+02:00"},
		"on the day the clocks go back":    {"45 10 * * *", "Europe/Berlin", "2027-10-31T10:45:00+01:00"},
		"a time that is skipped moves on":  {"30 2 * * *", "Europe/Berlin", "2027-03-28T03:30:00+02:00"},
		"a time that repeats is the first": {"30 2 * * *", "Europe/Berlin", "2027-10-31T02:30:00+02:00"},
		"where midnight is skipped":        {"0 0 * * SUN", "America/Santiago", "2027-09-05T01:00:00-03:00"},
		"at the end of a weekend":          {"0 2 * * fri-sun", "", "2027-01-17T02:00:00Z"},
		"across midnight":                  {"30 23 * * SAT", "", "2027-01-16T23:30:00Z"},
		"at the end of a short month":      {"0 4 1 * *", "Asia/Kolkata", "2027-03-01T04:00:00+05:30"},
	} {
		t.Run(name, func(t *testing.T) {
			w := &Window{Cron: c.cron, Timezone: c.zone, Duration: Duration(time.Hour)}
			start, calendar := mustParse(t, c.start), NewCalendar([]*Window{w})
			for at := start.Add(-12 * time.Hour); at.Before(start.Add(12 * time.Hour)); at = at.Add(5 * time.Minute) {
				for _, at := range []time.Time{at.Add(-time.Millisecond), at} {
					want := !at.Before(start) && at.Before(start.Add(time.Hour))
					if w.Active(at) != want || calendar.Covers(&Service{}, at) != want {
						t.Fatalf("at %v the window is active: %v, want %v", at, !want, want)
					}
				}
			}
		})
	}
}

func TestAWindowCoversItsServicesAndGroupsOrElseAll(t *testing.T) {
	api := &Service{Name: "api", Group: "core"}
	for _, c := range []struct {
		window Window
		want   bool
	}{
		{Window{}, true},
		{Window{Services: []string{"api"}}, true},
		{Window{Services: []string{"web"}, Groups: []string{"core"}}, true},
		{Window{Services: []string{"web"}, Groups: []string{"edge"}}, false},
	} {
		if got := c.window.Covers(api); got != c.want {
			t.Errorf("%+v covers api: %v", c.window, got)
		}
	}
}

func TestACronThatNeverComesHasNoWindow(t *testing.T) {
	w := Window{Cron: "0 0 30 2 *", Duration: Duration(time.Hour)}
	if start, _, ok := w.Next(mustParse(t, "2027-01-01T00:00:00Z")); ok {
		t.Errorf("30 February is on %v", start)
	}
}

func TestAStoredCronThatRepeatsOneMinuteKeepsItsMeaning(t *testing.T) {
	cron, err := ParseCron(strings.Repeat("5,", 340_000)+"5 2 * * *", "")
	if err != nil || cron.expression != "5 2 * * *" {
		t.Errorf("got %.40q, %.200v", cron.expression, err)
	}
}

func TestOverlappingOccurrencesCoverWhatEachOfThemWould(t *testing.T) {
	from := time.Date(2027, 3, 26, 0, 0, 30, 0, time.UTC) // The clocks change within the span.
	in := Span{from, from.Add(4 * Day)}
	for _, expression := range []string{"*/7 2-4 * * *", "0,1,59 */5 * * *", "30 2 * * SAT,SUN"} {
		for _, lasts := range []time.Duration{time.Second, 7 * time.Minute, 4 * time.Hour, 22 * time.Hour, 3 * Day} {
			w := &Window{Cron: expression, Timezone: "Europe/Berlin", Duration: Duration(lasts)}
			cron, _ := ParseCron(w.Cron, w.Timezone)
			var each []Span
			for start, _ := cron.After(from.Add(-lasts)); start.Before(in.To); start, _ = cron.After(start) {
				each = append(each, Span{start, start.Add(lasts)}.Within(in.From, in.To))
			}
			if got, want := w.During(in), Merge(each); !slices.Equal(got, want) {
				t.Errorf("%s for %s covers %v, want %v", expression, lasts, got, want)
			}
		}
	}
}

func TestAnEditLeavesTheOccurrencesOfUnchangedWindowsWorkedOut(t *testing.T) {
	nightly := func(cron string) []*Window { return []*Window{{Cron: cron, Duration: Duration(time.Hour)}} }
	first, unasked := &Catalog{Windows: nightly("0 2 * * *")}, &Catalog{}
	same, moved := &Catalog{Windows: nightly("0 2 * * *")}, &Catalog{Windows: nightly("0 3 * * *")}
	at := time.Date(2027, 1, 1, 2, 30, 0, 0, time.UTC)
	first.Calendar().Covers(&Service{}, at)
	unasked.Inherit(first, nil)
	same.Inherit(unasked, nil)
	moved.Inherit(first, nil)
	if !same.Calendar().everything[0].recent[0].holdsAt(at) || moved.Calendar().Covers(&Service{}, at) {
		t.Error("an occurrence was forgotten, or kept for a window that has moved")
	}
}
