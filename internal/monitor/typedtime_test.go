package monitor_test

import (
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

func TestATypedTimeHasOneMeaningOrIsRefused(t *testing.T) {
	t.Parallel()
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	const noon, midnight, refused = "2027-01-31T12:00:00Z", "2027-01-30T23:00:00Z", ""
	for text, want := range map[string]string{
		"2027-01-31T12:00:00Z": noon, "2027-01-31t13:00": noon, " 2027/1/31\u00a013:00 ": noon, "31 january 2027 1:00 pm": noon,
		"2027-01-31 07:00-05:00": noon, "31.01.2027 13:00": noon, "1801396800": noon,
		"2027-01-31": midnight, "Jan 31, 2027": midnight, "2027-01-31+01:00": midnight,
		"01/02/2027": refused, "2027-01-31 12:00 CST": refused, "2027-02-30": refused, "2027-01-31 25:00": refused, "": refused,
		"2027-01-31T13:00:00 01:00": refused, // A query's + that became a space.
	} {
		got := refused
		if typed, err := monitor.ParseTime(text); err == nil {
			got = typed.In(berlin).UTC().Format(time.RFC3339)
		}
		if got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}
