package formats_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/monitor"
)

func TestATimeIsReadOneWayOrRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	none, berlin := formats.Options{}, formats.Options{Zone: zone}
	dayFirst, monthFirst := formats.Options{Zone: zone, DateOrder: monitor.DayFirst}, formats.Options{Zone: zone, DateOrder: monitor.MonthFirst}
	const noon = "2024-01-31T12:00:00Z"
	for _, c := range []struct {
		cell    string
		options formats.Options
		want    string
	}{
		{"2024-01-31 17:30:00+05:30", none, noon},
		{"2024-01-31 07:00:00-05", berlin, noon},
		{"2024-01-31t13:00+0100", none, noon},
		{"2024-01-31 12:53:28+00:53:28", none, noon},
		{"2024-01-31 13:00:00 +0100 CET", none, noon},
		{"2024-01-31T13:00+01:00[Europe/Berlin]", none, noon},
		{"Wed, 31 Jan 2024 12:00:00 GMT", none, noon},
		{"January 31, 2024 12:00\u202fPM UTC", none, noon},
		{"1706702400", none, noon},
		{"1706702400250", none, "2024-01-31T12:00:00.25Z"},
		{"2024-01-31 12:00:00,1234569Z", none, "2024-01-31T12:00:00.123456Z"},
		{"2024-01-31 13:00:00", berlin, noon},
		{"2024/1/31 13:00", berlin, noon},
		{"31/01/2024 13:00", berlin, noon},
		{"1/31/2024 1:00:00 PM", berlin, noon},
		{"1/31/24 13:00", monthFirst, noon},
		{"01.02.2024 13:00", berlin, "2024-02-01T12:00:00Z"},
		{"01/02/2024 13:00", dayFirst, "2024-02-01T12:00:00Z"},
		{"01/02/2024 13:00", monthFirst, "2024-01-02T12:00:00Z"},
		{"2024-10-27 02:30:00 CEST", berlin, "2024-10-27T00:30:00Z"},
		{"2024-10-27 03:00:00", berlin, "2024-10-27T02:00:00Z"},

		{"2024-01-31 12:00:00", none, `line 2: checked_at: "2024-01-31 12:00:00" has no offset from UTC`},
		{"2024-01-31 12:00:00 CST", none, "--timezone"},
		{"2024-01-31 12:00:00 CST", berlin, "never showed"},
		{"01/02/2024 13:00", berlin, "--date-order"},
		{"24/01/31 13:00", berlin, "--date-order"},
		{"31/01/2024 13:00", monthFirst, "not a date in the order mdy"},
		{"2024-03-31 02:30:00", berlin, "never showed"},
		{"2024-10-27 02:30:00", berlin, "came twice in Europe/Berlin, as the clocks went back: add the offset, +02:00 or +01:00"},
		{"2024-02-30 12:00:00Z", none, "not a date"},
		{"2024-01-31", berlin, "time of day"},
		{"45322.5", berlin, "give the column the format"},
		{"00:00.0", berlin, "give the column the format"},
		{"infinity", none, "not a date"},
		{"0001-01-01 00:00:00+01", none, "outside 1 to 9999"},
	} {
		rows, err := readText("service|status|checked_at\na|UP|"+c.cell, c.options)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %s", c.cell, err, c.want)
			}
		} else if got := rows[0].CheckedAt.Format(time.RFC3339Nano); got != c.want {
			t.Errorf("%s: got %s, want %s", c.cell, got, c.want)
		}
	}
}
