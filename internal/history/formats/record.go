package formats

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tocsin/tocsin/internal/monitor"
)

// The columns, in the order in which they are written.
const (
	colID = iota
	colService
	colStatus
	colCheckedAt
	colDuration
	colLocation
	colReason
	colMaintenance
	colConditions
	columnCount
)

var columnNames = record{"id", "service", "status", "checked_at", "duration_ms", "location", "reason", "maintenance", "conditions"}

// record is one row as text. Every format is read through it, so all of them take
// the same spellings and give the same messages.
type record [columnCount]string

var errMissing = errors.New("the value is missing")

var errNotUTF8 = errors.New("the text is not UTF-8: save the file as UTF-8, or pass its encoding, such as --encoding windows-1252")

// parser turns the records of one file into checks.
type parser struct {
	Options
	// decimalComma is set where 1,5 is a number, and so 1.500 may be a large one.
	decimalComma bool
	// lastID places a row that has no id after the row above it.
	lastID int64
	// at is where the present record stands in the file.
	at           place
	firstOrdered orderedDate
}

// place is a line or a row.
type place struct {
	unit   string
	number int
}

func (p *parser) parse(cells *record) (monitor.Result, error) {
	r := monitor.Result{ID: p.lastID, Duration: monitor.NoDuration, Location: monitor.Local}
	// The required columns go first: they say best what is wrong with a stray row.
	for _, column := range [...]int{colService, colStatus, colCheckedAt, colID, colDuration, colLocation, colReason, colMaintenance, colConditions} {
		if err := p.set(&r, column, cells[column]); err != nil {
			return monitor.Result{}, fmt.Errorf("%s: %w", columnNames[column], err)
		}
	}
	p.lastID = r.ID
	return r, nil
}

func (p *parser) set(r *monitor.Result, column int, cell string) (err error) {
	if !utf8.ValidString(cell) {
		return errNotUTF8
	}
	if column == colReason {
		r.Reason = cell
		return nil
	}
	cell = strings.TrimSpace(cell)
	if cell == "" || cell == `\N` || cell == "NULL" {
		if isRequired(column) {
			return errMissing
		}
		return nil
	}
	switch column {
	case colID:
		r.ID, err = p.id(cell)
	case colService:
		r.Service, err = name(cell)
	case colStatus:
		r.Status, err = status(cell)
	case colCheckedAt:
		r.CheckedAt, err = p.time(cell)
	case colDuration:
		r.Duration, err = p.duration(cell)
	case colLocation:
		r.Location, err = name(cell)
	case colMaintenance:
		r.Detail.Maintenance, err = truth(cell)
	case colConditions:
		r.Detail.Conditions, err = conditions(cell)
	}
	return err
}

func name(cell string) (string, error) {
	lower := strings.ToLower(cell)
	if monitor.CheckName(lower) != nil {
		return "", monitor.CheckName(cell)
	}
	return lower, nil
}

func status(cell string) (monitor.Status, error) {
	if strings.EqualFold(cell, "OUT_OF_SERVICE") {
		return monitor.Down, nil
	}
	return monitor.ParseStatus(cell)
}

func truth(cell string) (bool, error) {
	value, err := strconv.ParseBool(cell)
	if err != nil {
		return false, fmt.Errorf("%.40q is neither true nor false", cell)
	}
	return value, nil
}

func conditions(cell string) ([]monitor.Observation, error) {
	var list []monitor.Observation
	if json.Unmarshal([]byte(cell), &list) != nil {
		return nil, fmt.Errorf("%.40q is not a JSON list of conditions, as an export has it", cell)
	}
	return list, nil
}

func (p *parser) id(cell string) (int64, error) {
	if id, err := strconv.ParseInt(cell, 10, 64); err == nil {
		return id, nil
	}
	n, err := p.number(cell)
	if err != nil || n != math.Trunc(n) || math.Abs(n) > 1<<53 {
		return 0, cmp.Or(onlyAmbiguous(err), fmt.Errorf("%.40q is not a whole number: correct it, or remove the column to keep the order of the file", cell))
	}
	return int64(n), nil
}

func (p *parser) duration(cell string) (time.Duration, error) {
	ms, err := p.number(cell)
	if err != nil || !(ms >= 0 && ms <= math.MaxInt32) {
		return 0, cmp.Or(onlyAmbiguous(err), fmt.Errorf("%.40q is not a number of milliseconds from 0 to %d: correct it, or leave it empty", cell, math.MaxInt32))
	}
	return time.Duration(math.Round(ms)) * time.Millisecond, nil
}

var (
	grouped      = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	errThousands = errors.New("may have a decimal mark or a thousands separator: save the numbers without either")
)

func (p *parser) number(cell string) (float64, error) {
	if strings.Contains(cell, ",") || p.decimalComma && strings.Contains(cell, ".") {
		if grouped.MatchString(cell) {
			return 0, fmt.Errorf("%q %w", cell, errThousands)
		}
		cell = strings.Replace(cell, ",", ".", 1)
	}
	return strconv.ParseFloat(cell, 64)
}

func onlyAmbiguous(err error) error {
	if errors.Is(err, errThousands) {
		return err
	}
	return nil
}
