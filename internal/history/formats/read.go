package formats

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/text/encoding"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/textfile"
)

const (
	// maxRowBytes bounds one row, so that a quote that never closes cannot pull a
	// whole file into memory. It is above the largest row that a database can hold,
	// which has 200 conditions of 4 KiB, escaped for JSON.
	maxRowBytes = 8 << 20
	// headBytes is how much of a file is looked at to tell its form.
	headBytes = 64 << 10
)

var errRowTooLong = fmt.Errorf("the row is longer than %d MiB", maxRowBytes>>20)

// Options settle what a file may leave open. Where one is needed and not set,
// reading stops with a message that names its flag.
type Options struct {
	// Zone is that of times which carry no offset.
	Zone      *time.Location
	DateOrder monitor.DateOrder
	// Encoding is that of a file with no byte-order mark. The default is UTF-8.
	Encoding encoding.Encoding
	// Ignored, if set, hears of each column that is not read, perhaps many times.
	Ignored func(column string)
}

// Open returns a stream for the file at path, or one for each file of an archive
// if path is a folder. A file's content decides its format, not its name.
func Open(path string, o Options) ([]Rows, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	paths := []string{path}
	if info.IsDir() {
		paths, err = archivedFiles(path)
		if err != nil {
			return nil, err
		}
	}
	files := make([]Rows, len(paths))
	for i, path := range paths {
		files[i] = readFile(path, o)
	}
	return files, nil
}

func readFile(path string, o Options) Rows {
	return stream(func(emit func(monitor.Result) bool) (err error) {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		return read(file, path, o, emit)
	})
}

// Read streams the checks in r. Errors start with name and the line.
func Read(r io.Reader, name string, o Options) Rows {
	return stream(func(emit func(monitor.Result) bool) error { return read(r, name, o, emit) })
}

func read(r io.Reader, name string, o Options, emit func(monitor.Result) bool) error {
	if err := decode(r, o, emit); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func decode(r io.Reader, o Options, emit func(monitor.Result) bool) error {
	text := bufio.NewReaderSize(textfile.NewReader(r, o.Encoding), headBytes)
	head, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch start := bytes.TrimSpace(head); {
	case len(start) == 0 && err != nil:
		return errors.New("the file is empty")
	case bytes.HasPrefix(head, []byte("PAR1")):
		return readParquet(r, o, emit)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return errors.New("this is a workbook or a zip file: save the sheet as CSV")
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return errors.New("the file is compressed: pipe it through gunzip, and give - as its name")
	case bytes.HasPrefix(start, []byte("[")) && bytes.HasPrefix(bytes.TrimSpace(start[1:]), []byte("{")):
		return errors.New("this is one JSON array, and NDJSON has an object on each line: convert it with jq -c '.[]'")
	case bytes.HasPrefix(start, []byte("{")):
		return readNDJSON(withLineFeeds(text, head), o, emit)
	default:
		return readCSV(withLineFeeds(text, head), o, emit)
	}
}

// withLineFeeds reads a file whose lines end in CR alone, which is what Excel
// saves as "CSV (Macintosh)".
func withLineFeeds(text *bufio.Reader, head []byte) *bufio.Reader {
	first, _, _ := bytes.Cut(head, []byte("\n"))
	if !bytes.Contains(bytes.TrimRight(first, "\r"), []byte("\r")) {
		return text
	}
	return bufio.NewReaderSize(returnsToFeeds{text}, headBytes)
}

type returnsToFeeds struct{ io.Reader }

func (r returnsToFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
