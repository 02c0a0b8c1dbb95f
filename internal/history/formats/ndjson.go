package formats

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/tocsin/tocsin/internal/monitor"
)

// maxKnownKeys bounds the memory of a file that has new keys on every line.
const maxKnownKeys = 1000

func readNDJSON(text io.Reader, o Options, emit func(monitor.Result) bool) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxRowBytes)
	p := objectParser{parser: parser{Options: o}, columns: map[string]int{}, members: map[string]json.RawMessage{}}
	line := 1
	for ; lines.Scan(); line++ {
		object := bytes.TrimSpace(lines.Bytes())
		if len(object) == 0 {
			continue
		}
		p.at = place{"line", line}
		r, err := p.parseObject(object)
		if err != nil {
			return atLine(line, err)
		}
		if !emit(r) {
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return atLine(line, errRowTooLong)
	}
	return lines.Err()
}

type objectParser struct {
	parser
	columns map[string]int
	members map[string]json.RawMessage
}

func (p *objectParser) parseObject(object []byte) (monitor.Result, error) {
	// The decoder would replace what is not UTF-8, without a word.
	if !utf8.Valid(object) {
		return monitor.Result{}, errNotUTF8
	}
	if object[0] != '{' {
		return monitor.Result{}, fmt.Errorf("%.40q is not a JSON object", object)
	}
	clear(p.members)
	if err := json.Unmarshal(object, &p.members); err != nil {
		return monitor.Result{}, fmt.Errorf("the line is not one whole JSON object: %w", err)
	}
	var cells record
	for key, value := range p.members {
		column := p.column(key)
		switch {
		case column == unknownColumn || string(value) == "null":
		case cells[column] != "":
			return monitor.Result{}, fmt.Errorf("two keys stand for %s: remove or rename one", columnNames[column])
		case value[0] != '"':
			cells[column] = string(value)
		default:
			if err := json.Unmarshal(value, &cells[column]); err != nil {
				return monitor.Result{}, err
			}
		}
	}
	return p.parse(&cells)
}

func (p *objectParser) column(key string) int {
	column, known := p.columns[key]
	if known {
		return column
	}
	column = columnOf(key)
	if len(p.columns) < maxKnownKeys && len(key) < 100 {
		p.columns[key] = column
		if column == unknownColumn {
			p.ignore(key)
		}
	}
	return column
}
