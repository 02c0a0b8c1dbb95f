package formats_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/monitor"
)

const fromPsql = `id,service,status,checked_at
1,api,UP,2024-01-02 03:04:05.123456+00
2,web-1,OUT_OF_SERVICE,2024-01-13 16:04:06+01
`

var inPsqlFile = []monitor.Result{
	check(1, "api", monitor.Up, "2024-01-02T03:04:05.123456Z"),
	check(2, "web-1", monitor.Down, "2024-01-13T15:04:06Z"),
}

func readText(text string, o formats.Options) ([]monitor.Result, error) {
	return collect(formats.Read(strings.NewReader(text), "file", o))
}

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	text, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(fromPsql) }
	const ndjson = `{"id":1,"service":"api","status":"UP","checked_at":"2024-01-02T03:04:05.123456Z","reason":null}
  
{"checkedAt":1705158246000,"status":"down","service":"web-1","id":"2","extra":{"a":[1]}}`
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	for name, text := range map[string]string{
		"psql":               fromPsql,
		"BOM":                "\ufeff" + fromPsql,
		"Excel Unicode text": encoded(t, utf16, with(",", "\t", "\n", "\r\n")),
		"UTF-16 big-endian":  encoded(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), fromPsql),
		"CRLF":               with("\n", "\r\n"),
		"CR":                 with("\n", "\r"),
		"no last line end":   strings.TrimSpace(fromPsql),
		"semicolons":         "sep=;\n" + with(",", ";"),
		"bars":               with(",", "|"),
		"spaces":             with(",", " , "),
		"quotes":             `"` + strings.TrimSuffix(with(",", `","`, "\n", "\"\n\""), `"`),
		"capitals":           strings.ToUpper(fromPsql),
		"lower case":         strings.ToLower(fromPsql),
		"words":              with("checked_at", "Checked At", "service", "Service name"),
		"title":              "Status of the \"api\" service,,,\n,,,\n\n" + fromPsql,
		"empty rows":         with("\n", "\n,,,\n \n\n"),
		"empty columns":      with("\n", ",,\n"),
		"ids with a point":   with("\n1,", "\n1.0,", "\n2,", "\n2e0,"),
		"NDJSON":             ndjson,
		"NDJSON in UTF-16":   encoded(t, utf16, strings.ReplaceAll(ndjson, "\n", "\r\n")),
	} {
		got, err := readText(text, formats.Options{})
		if diff := cmp.Diff(inPsqlFile, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestABadFileNamesTheLineTheValueAndTheCause(t *testing.T) {
	t.Parallel()
	const header, at = "service;status;checked_at;duration_ms;reason\n", "2024-01-02T03:04:05Z"
	const good = `{"service":"a","status":"UP","checked_at":"` + at + `"}` + "\n"
	for _, c := range [][2]string{
		{"", "the file is empty"},
		{"PK\x03\x04", "save the sheet as CSV"},
		{"\x1f\x8b", "gunzip"},
		{"[\n" + good + "]", "jq -c"},
		{"PAR1 and no more", "damaged or cut short"},
		{"Title\nservice,state,checked_at\n", "line 2: no column is named status:"},
		{"1,api,UP," + at, `starts with "1,api,UP,` + at + `": CSV needs a header`},
		{"service,status,checked_at,checkedAt\n", "two columns stand for checked_at"},
		{"Title\n\n" + fromPsql + "\n3,api,FINE," + at, `line 7: status: "FINE" is not a status`},
		{fromPsql + "3,My API,UP," + at, `line 4: service: "My API" is not a name`},
		{fromPsql + "x,api,UP," + at, `line 4: id: "x" is not a whole number`},
		{fromPsql + "3,api,UP", `line 4: checked_at: the value is missing in the row "3,api,UP"`},
		{fromPsql + "3,api,UP," + at + ",more", "line 4: the row has 5 cells and the header 4"},
		{header + "a;UP;" + at + ";;\"two\nlines\"\nb;;" + at, "line 4: status: the value is missing"},
		{header + "a;UP;" + at + ";1.200", `line 2: duration_ms: "1.200" may have a decimal mark or a thousands separator`},
		{header + "a;UP;" + at + ";NaN", `line 2: duration_ms: "NaN" is not a number`},
		{header + "a;UP;" + at + ";-1", `line 2: duration_ms: "-1" is not a number`},
		{header + "a;UP;" + at + ";;gr\xf6\xdfe", "line 2: reason: the text is not UTF-8"},
		{header + "a;UP;" + at + ";;\"open\nb;UP;" + at, "line 2: a quote is out of place"},
		{header + "a;UP;" + at + ";;\"" + strings.Repeat("x", 9<<20), "line 2: the row is longer than 8 MiB"},
		{good + `{"service":"a"`, "line 2: the line is not one whole JSON object"},
		{good + "null", `line 2: "null" is not a JSON object`},
		{good + `{"service":"a","Service":"b"}`, "line 2: two keys stand for service"},
		{good + `{"reason":"` + strings.Repeat("x", 9<<20), "line 2: the row is longer than 8 MiB"},
	} {
		if _, err := readText(c[0], formats.Options{}); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.80q: got %v, want %s", c[0], err, c[1])
		}
	}
}

func TestOptionalColumnsAreReadAndOthersNamed(t *testing.T) {
	t.Parallel()
	var ignored []string
	text := "id;service;status;checked_at;duration_ms;reason;colour\n9;a;UP;2024-01-02T03:04:05Z;12,6;größe;red\n;a;UP;2024-01-02T03:04:05Z"
	got, err := readText(encoded(t, charmap.Windows1252, text), formats.Options{
		Encoding: charmap.Windows1252,
		Ignored:  func(column string) { ignored = append(ignored, column) },
	})
	// The row with no id takes that of the row above, to stay after it.
	want := slices.Repeat([]monitor.Result{check(9, "a", monitor.Up, "2024-01-02T03:04:05Z")}, 2)
	want[0].Duration, want[0].Reason = 13*time.Millisecond, "größe"
	if diff := cmp.Diff(want, got); err != nil || diff != "" || !slices.Equal(ignored, []string{"colour"}) {
		t.Error(err, diff, ignored)
	}
}

func TestParquetOfOtherTypesIsReadByItsOwnSchema(t *testing.T) {
	t.Parallel()
	type row struct {
		At      int64   `parquet:"checkedAt,timestamp(nanosecond:local)"`
		Status  string  `parquet:"status"`
		Service string  `parquet:"service,optional"`
		ID      float64 `parquet:"id"`
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{inPsqlFile[0].CheckedAt.UnixNano(), "up", "api", 1}}); err != nil {
		t.Fatal(err)
	}
	if _, err := readText(file.String(), formats.Options{}); err == nil || !strings.Contains(err.Error(), "--timezone") {
		t.Errorf("a timestamp with no zone gave %v", err)
	}
	got, err := readText(file.String(), formats.Options{Zone: time.UTC})
	if diff := cmp.Diff(inPsqlFile[:1], got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if _, err := collect(formats.Read(io.MultiReader(&file), "-", formats.Options{})); err == nil || !strings.Contains(err.Error(), "give its path") {
		t.Errorf("a pipe gave %v", err)
	}
}

func FuzzTextThatReadsIsWrittenBackUnchanged(f *testing.F) {
	f.Add(fromPsql)
	f.Add("service;status;checked_at;reason\na;up;13.1.2024 3:04 pm;\"'=1\r\n\"")
	f.Add(`{"service":"a","status":"UP","checkedAt":1705158246,"conditions":[{"value":"x"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := readText(text, formats.Options{Zone: time.UTC})
		if err != nil {
			return
		}
		second, err := readText(string(written(t, formats.CSV, first...)), formats.Options{})
		if err != nil || !bytes.Equal(written(t, formats.NDJSON, first...), written(t, formats.NDJSON, second...)) {
			t.Fatalf("%v became %v, %v", first, second, err)
		}
	})
}

func TestAFileHasOneOrderOfDayAndMonth(t *testing.T) {
	t.Parallel()
	const file = "service,status,checked_at\napi,UP,13/01/2027 10:00Z\n\napi,UP,01/13/2027 10:00Z\n"
	var last error
	for _, err := range formats.Read(strings.NewReader(file), "a.csv", formats.Options{}) {
		last = err
	}
	if last == nil || !strings.Contains(last.Error(), "line 4") || !strings.Contains(last.Error(), "in line 2 has the day first") {
		t.Errorf("got %v", last)
	}
}

func TestAParquetDecimalIsReadWithItsScale(t *testing.T) {
	t.Parallel()
	type row struct {
		ID        [9]byte `parquet:"id,decimal(2:20)"`
		Service   string  `parquet:"service"`
		Status    string  `parquet:"status"`
		CheckedAt int64   `parquet:"checked_at,decimal(3:13)"`
		Duration  int32   `parquet:"duration_ms,decimal(1:4)"`
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{[9]byte{7: 2, 8: 188}, "api", "UP", 1_800_000_000_250, 125}}); err != nil {
		t.Fatal(err)
	}
	var got []string
	for r, err := range formats.Read(bytes.NewReader(file.Bytes()), "a.parquet", formats.Options{}) {
		got = append(got, fmt.Sprint(r.ID, r.CheckedAt.UnixMilli(), r.Duration, err))
	}
	if want := "7 1800000000250 13ms <nil>"; len(got) != 1 || got[0] != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
