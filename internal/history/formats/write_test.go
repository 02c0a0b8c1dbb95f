package formats_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/monitor"
)

var allFormats = []formats.Format{formats.CSV, formats.NDJSON, formats.Parquet}

func rowsOf(results ...monitor.Result) formats.Rows {
	return func(yield func(monitor.Result, error) bool) {
		for _, r := range results {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func collect(rows formats.Rows) (results []monitor.Result, _ error) {
	for r, err := range rows {
		if err != nil {
			return results, err
		}
		results = append(results, r)
	}
	return results, nil
}

func check(id int64, service string, status monitor.Status, at string) monitor.Result {
	t, err := time.Parse(time.RFC3339, at)
	if err != nil {
		panic(err)
	}
	return monitor.Result{ID: id, Service: service, Location: monitor.Local, Status: status, CheckedAt: t, Duration: monitor.NoDuration}
}

func written(t *testing.T, format formats.Format, results ...monitor.Result) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := formats.Write(&file, format, rowsOf(results...)); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

var awkwardText = rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("='\"+-@;,\t\r\n a"))), rapid.Just("NULL"))

var anyResult = rapid.Custom(func(t *rapid.T) monitor.Result {
	first, last := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC)
	r := monitor.Result{
		ID:        rapid.Int64Min(1).Draw(t, "id"),
		Service:   rapid.OneOf(rapid.StringMatching(monitor.NamePattern), rapid.Just("null")).Draw(t, "service"),
		Location:  rapid.StringMatching(monitor.NamePattern).Draw(t, "location"),
		Status:    rapid.SampledFrom([]monitor.Status{monitor.Up, monitor.Degraded, monitor.Down, monitor.Unknown}).Draw(t, "status"),
		CheckedAt: time.UnixMicro(rapid.Int64Range(first.UnixMicro(), last.UnixMicro()).Draw(t, "time")).UTC(),
		Duration:  max(monitor.NoDuration, time.Duration(rapid.IntRange(-1, 99999).Draw(t, "ms"))*time.Millisecond),
		Reason:    awkwardText.Draw(t, "reason"),
		Detail:    monitor.Detail{Maintenance: rapid.Bool().Draw(t, "maintenance")},
	}
	if rapid.Bool().Draw(t, "observed") {
		r.Detail.Conditions = []monitor.Observation{{Condition: "[BODY].a == b", Value: awkwardText.Draw(t, "value")}}
	}
	return r
})

func TestEveryFormatReadsBackUnchanged(t *testing.T) {
	t.Parallel()
	for _, format := range allFormats {
		for seed := range 10 {
			want := rapid.SliceOfN(anyResult, 30*seed+1, 30*seed+1).Example(seed)
			got, err := collect(formats.Read(bytes.NewReader(written(t, format, want...)), "file", formats.Options{}))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Fatal(format, seed, err, diff)
			}
		}
	}
}

func TestNoCSVCellIsAFormulaWhateverTheSeparator(t *testing.T) {
	t.Parallel()
	r := check(1, "api", monitor.Down, "2024-01-02T03:04:05Z")
	for _, r.Reason = range []string{`=HYPERLINK("x")`, "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "a;=1", `a;"=1`, "a\n=1", "a,=1"} {
		file := written(t, formats.CSV, r)
		for _, separator := range ",;\t" {
			sheet := csv.NewReader(bytes.NewReader(file))
			sheet.Comma, sheet.LazyQuotes, sheet.FieldsPerRecord = separator, true, -1
			rows, err := sheet.ReadAll()
			if err != nil {
				t.Fatal(err)
			}
			for _, row := range rows {
				for _, cell := range row {
					if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
						t.Errorf("reason %q, split at %q, has the cell %q", r.Reason, separator, cell)
					}
				}
			}
		}
	}
}

func TestTheTextFormatsAreSpelledAsDocumented(t *testing.T) {
	t.Parallel()
	r := check(7, "api", monitor.Down, "2024-01-02T03:04:05.25Z")
	r.Duration, r.Reason = 12*time.Millisecond, "a < b, twice"
	for format, want := range map[formats.Format]string{
		formats.CSV: "id,service,status,checked_at,duration_ms,location,reason,maintenance,conditions\n" +
			`7,api,DOWN,2024-01-02T03:04:05.250000Z,12,local,"a < b, twice",false,` + "\n",
		formats.NDJSON: `{"id":"7","service":"api","status":"DOWN","checked_at":"2024-01-02T03:04:05.250000Z",` +
			`"duration_ms":12,"location":"local","reason":"a < b, twice"}` + "\n",
	} {
		if got := string(written(t, format, r)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAFailedSourceWritesNothing(t *testing.T) {
	t.Parallel()
	broken := errors.New("the database is away")
	for _, format := range allFormats {
		var file bytes.Buffer
		err := formats.Write(&file, format, func(yield func(monitor.Result, error) bool) { yield(monitor.Result{}, broken) })
		if !errors.Is(err, broken) || file.Len() > 0 {
			t.Errorf("%s: got %v and %q", format, err, &file)
		}
	}
}

func TestAFileWithAHeaderAndNoRowsReadsAsNone(t *testing.T) {
	t.Parallel()
	for _, format := range []formats.Format{formats.CSV, formats.Parquet} {
		if got, err := collect(formats.Read(bytes.NewReader(written(t, format)), "file", formats.Options{})); err != nil || len(got) > 0 {
			t.Errorf("%s: got %v, %v", format, got, err)
		}
	}
}
