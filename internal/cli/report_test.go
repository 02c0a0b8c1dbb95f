package cli_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/cli"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestReportSumsUpADayInTheGivenZone(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s := storetest.Open(t, database)
		storetest.Create(t, s,
			&monitor.Service{Name: "api", Title: "=1+1", Group: "core", Interval: monitor.Duration(10 * time.Minute)},
			&monitor.Service{Name: "idle", Group: "core"},
			&monitor.Service{Name: "other"})
		// 29 March 2026 has 23 hours in Berlin. Two outages take an hour and half an hour.
		start := time.Date(2026, time.March, 28, 23, 0, 0, 0, time.UTC)
		var results []monitor.Result
		for i := range 24 * 6 {
			r := monitor.Result{Service: "api", Status: monitor.Up, CheckedAt: start.Add(time.Duration(i) * 10 * time.Minute), Duration: 20 * time.Millisecond}
			if i >= 12 && i < 18 || i >= 60 && i < 63 {
				r.Status = monitor.Down
			}
			results = append(results, r)
		}
		storetest.Record(t, s, results...)

		report := func(format string) string {
			var stdout, stderr bytes.Buffer
			args := []string{"report", "--database", database, "--from", "2026-03-29", "--to", "2026-03-30", "--timezone", "Europe/Berlin", "--group", "core", "--format", format}
			if status := cli.Main(t.Context(), args, nil, &stdout, &stderr); status != 0 {
				t.Fatalf("exit status %d: %s", status, &stderr)
			}
			return stdout.String()
		}
		want := `2026-03-29 00:00 CET to 2026-03-30 00:00 CEST

SERVICE  AVAILABILITY  OBSERVED  DOWN   MAINTENANCE  INCIDENTS  TIME TO RECOVER  P95
api      93.478%       100.0%    1h30m  0s           2          45m              20 ms
idle     no data       0.0%      0s     0s           0          -                -
total    93.478%       50.0%     1h30m  0s           2          45m              -

OUTAGE OF  BEGAN                  DOWN  NOTES
api        2026-03-29 03:00 CEST  1h    -
api        2026-03-29 11:00 CEST  30m   -
`
		if diff := cmp.Diff(want, report("table")); diff != "" {
			t.Errorf("the table (-want +got):\n%s", diff)
		}
		if got := report("csv"); !strings.Contains(got, "\napi,'=1+1,core,0.934782608695652") || !strings.Contains(got, "\nidle,idle,core,,0,0,0,0,82800,0,0,,,,,,,,\n") {
			t.Errorf("the CSV is\n%s", got)
		}
		var parsed struct{ Services []map[string]any }
		if err := json.Unmarshal([]byte(report("json")), &parsed); err != nil {
			t.Fatal(err)
		}
		if api, idle := parsed.Services[0], parsed.Services[1]; api["meanRecoverySeconds"] != 2700.0 || api["downSeconds"] != 5400.0 || idle["availability"] != nil {
			t.Errorf("the JSON has %v", parsed.Services)
		}
	})
}

func TestReportBeginsADayWithoutAMidnightAtItsFirstMoment(t *testing.T) {
	t.Parallel()
	database := filepath.Join(t.TempDir(), "tocsin.db")
	storetest.Open(t, database)
	for zone, want := range map[string]string{
		"America/Santiago": "2024-09-08 01:00 -03 to ",
		"Asia/Beirut":      "2024-03-31 01:00 EEST to ",
	} {
		day, _, _ := strings.Cut(want, " ")
		if got := onDatabase(t, database, 0, "", "report", "--from", day, "--to", "2025-01-01", "--timezone", zone); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want it to begin %q", zone, got, want)
		}
	}
	if got := onDatabase(t, database, 2, "", "report", "--from", "0001-01-01", "--to", "2025-01-01"); !strings.Contains(got, "at most 100 years") {
		t.Error(got)
	}
}

func TestReportHasAMonthsBudgetNotesAndCorrections(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s, hourly := storetest.Open(t, database), monitor.Duration(time.Hour)
		storetest.Create(t, s, &monitor.Service{Name: "api", Title: "<b>API", Interval: hourly, SLO: 99}, &monitor.Service{Name: "web", Interval: hourly, SLO: 99.9})
		// Of April's 720 hours, api is down for 10 and web for 3.
		start := time.Date(2026, time.April, 1, 0, 0, 0, 0, time.UTC)
		for name, hours := range map[string]int{"api": 10, "web": 3} {
			checks := storetest.Checks(name, start, time.Hour, 721)
			for i := range hours {
				checks[24+i].Status, checks[24+i].Reason = monitor.Down, "private reason"
			}
			storetest.Record(t, s, checks...)
		}
		incidents, err := s.Incidents(t.Context(), "api", 0, 1)
		if err != nil {
			t.Fatal(err)
		}
		err = errors.Join(
			s.AddNote(t.Context(), &store.Note{Incident: incidents[0].ID, Text: "A disk\nfilled <up>.\x1b[2J", Public: true}),
			s.AddNote(t.Context(), &store.Note{Incident: incidents[0].ID, Text: "private note"}),
			s.AddCorrection(t.Context(), &monitor.Correction{Service: "api", Reason: "agreed", Span: monitor.Span{From: start.Add(14 * time.Hour), To: start.Add(27 * time.Hour)}}))
		if err != nil {
			t.Fatal(err)
		}
		report := func(args ...string) string {
			got := onDatabase(t, database, 0, "", append([]string{"report", "--month=2026-04"}, args...)...)
			if strings.Contains(got, "private") {
				t.Errorf("%v has what is for members:\n%s", args, got)
			}
			return got
		}
		want := `2026-04-01 00:00 UTC to 2026-05-01 00:00 UTC

SERVICE  AVAILABILITY  OBSERVED  DOWN  MAINTENANCE  INCIDENTS  TIME TO RECOVER  P95  SLO    BUDGET
api      99.009%       100.0%    7h    13h          1          10h              -    99%    4m12s left of 7h4m12s
web      99.583%       100.0%    3h    0s           1          3h               -    99.9%  2h16m48s over 43m12s
total    99.299%       100.0%    10h   13h          2          6h30m            -    -      -

OUTAGE OF  BEGAN                 DOWN  NOTES
api        2026-04-02 00:00 UTC  7h    A disk filled <up>. [2J
web        2026-04-02 00:00 UTC  3h    -

CORRECTION OF  FROM                  TO                    WITHOUT CORRECTIONS  REASON
api            2026-04-01 14:00 UTC  2026-04-02 03:00 UTC  98.611%              agreed
`
		if diff := cmp.Diff(want, report()); diff != "" {
			t.Errorf("the table (-want +got):\n%s", diff)
		}

		type figures struct{ Availability, UncorrectedAvailability, BudgetSeconds, BudgetLeftSeconds float64 }
		var parsed struct {
			Services             []figures
			Outages, Corrections []any
		}
		if err := json.Unmarshal([]byte(report("--service=api", "--format=json")), &parsed); err != nil {
			t.Fatal(err)
		}
		if want := (figures{700.0 / 707, 710.0 / 720, 25452, 252}); len(parsed.Services) != 1 || parsed.Services[0] != want || len(parsed.Outages) != 1 || len(parsed.Corrections) != 1 {
			t.Errorf("the JSON has %v, want the figures %v", parsed, want)
		}
		page := report("--format=html")
		for _, text := range []string{"April 2026", "&lt;b&gt;API", "filled &lt;up&gt;.", "agreed", "98.611%"} {
			if !strings.Contains(page, text) {
				t.Errorf("the page lacks %q", text)
			}
		}
		for args, want := range map[string]string{
			"--month=2026-13": "not a month", "--month=2026-04 --service=nowhere": "no service", "--month=2026-04 --to=2026-06-01": "either --month",
		} {
			says(t, 2, "report --database="+database+" "+args, want)
		}
	})
}
