package formats

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// maxTitleLines is how many lines may stand above the header.
const maxTitleLines = 50

func readCSV(text *bufio.Reader, o Options, emit func(monitor.Result) bool) error {
	head, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	header := findHeader(head)
	columns, err := o.layout(header.headings)
	if header.headings == nil {
		first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
		return fmt.Errorf("the file starts with %.40q: CSV needs a header with service, status and checked_at, and NDJSON starts with {", first)
	} else if err != nil {
		return atLine(header.line, err)
	}
	if _, err := text.Discard(header.end); err != nil {
		return err
	}
	budget := &rowBudget{Reader: text}
	rows := newCSVReader(budget, header.separator)
	p := parser{Options: o, decimalComma: header.separator != ','}
	for line := header.line; ; {
		budget.left = maxRowBytes
		fields, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return atLine(header.line+bad.StartLine, errors.New(`a quote is out of place: put quotes around the whole cell, and write a quote inside it as ""`))
		} else if err != nil {
			return atLine(line+1, err)
		}
		line, _ = rows.FieldPos(0)
		line += header.line
		if !slices.ContainsFunc(fields, isFilled) {
			continue
		}
		p.at = place{"line", line}
		r, err := p.parseFields(fields, columns)
		if errors.Is(err, errMissing) {
			// It is often no check at all, but a total or a note.
			err = fmt.Errorf("%w in the row %.60q: fill it in, or remove the row", err, strings.Join(fields, string(header.separator)))
		}
		if err != nil {
			return atLine(line, err)
		}
		if !emit(r) {
			return nil
		}
	}
}

func (p *parser) parseFields(fields []string, columns []int) (monitor.Result, error) {
	if len(fields) > len(columns) && slices.ContainsFunc(fields[len(columns):], isFilled) {
		return monitor.Result{}, fmt.Errorf("the row has %d cells and the header %d: put quotes around a cell that contains the separator", len(fields), len(columns))
	}
	var cells record
	for i, column := range columns[:min(len(columns), len(fields))] {
		if column != unknownColumn {
			cells[column] = fields[i]
		}
	}
	cells[colReason], cells[colConditions] = rearm(cells[colReason]), rearm(cells[colConditions])
	return p.parse(&cells)
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

func newCSVReader(r io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma = separator
	rows.FieldsPerRecord = -1
	rows.ReuseRecord = true
	// A tab is white space too, and trimming would swallow empty cells.
	rows.TrimLeadingSpace = separator != '\t'
	return rows
}

type csvHeader struct {
	headings  []string
	separator rune
	// line counts from 1, and end is the offset of the line after it.
	line, end int
}

// findHeader returns the line and separator that give most of the required
// columns. That passes over titles, and Excel's "sep=;".
func findHeader(head []byte) csvHeader {
	var best csvHeader
	fewest := len(missingColumns(nil))
	line, end := 0, 0
	for text := range bytes.Lines(head) {
		line, end = line+1, end+len(text)
		for _, separator := range ",;\t|" {
			headings, err := newCSVReader(bytes.NewReader(text), separator).Read()
			if missing := len(missingColumns(headings)); err == nil && missing < fewest {
				best, fewest = csvHeader{headings, separator, line, end}, missing
			}
		}
		if fewest == 0 || line > maxTitleLines {
			break
		}
	}
	return best
}

// rowBudget fails once more than left bytes were read through it.
type rowBudget struct {
	io.Reader
	left int
}

func (b *rowBudget) Read(p []byte) (int, error) {
	if b.left <= 0 {
		return 0, fmt.Errorf("%w: look for a quote that is not closed", errRowTooLong)
	}
	n, err := b.Reader.Read(p)
	b.left -= n
	return n, err
}
