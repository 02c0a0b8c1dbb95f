package formats

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Format is a way to write checks down. It is also the file's extension.
type Format string

// The formats. Each has the same columns, and reads back as it was written.
const (
	CSV     Format = "csv"
	NDJSON  Format = "ndjson"
	Parquet Format = "parquet"
)

// ContentType is the format's media type.
func (f Format) ContentType() string {
	switch f {
	case NDJSON:
		return "application/x-ndjson"
	case Parquet:
		return "application/vnd.apache.parquet"
	default:
		return "text/csv; charset=utf-8"
	}
}

// Write streams rows to w. It buffers, so w has received nothing if the first
// element of rows is an error.
func Write(w io.Writer, format Format, rows Rows) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	var err error
	switch format {
	case CSV:
		err = writeCSV(buffered, rows)
	case NDJSON:
		err = writeNDJSON(buffered, rows)
	case Parquet:
		err = writeParquet(buffered, rows)
	default:
		err = fmt.Errorf("%.20q is not a format: use csv, ndjson or parquet", format)
	}
	if err != nil {
		return err
	}
	return buffered.Flush()
}

func writeCSV(w io.Writer, rows Rows) error {
	out := csv.NewWriter(w)
	if err := out.Write(columnNames[:]); err != nil {
		return err
	}
	var cells record
	for r, err := range rows {
		if err != nil {
			return err
		}
		conditions, err := conditionsText(r)
		if err != nil {
			return err
		}
		cells = record{
			colID:          strconv.FormatInt(r.ID, 10),
			colService:     r.Service,
			colStatus:      string(r.Status),
			colCheckedAt:   monitor.FormatTime(r.CheckedAt),
			colLocation:    r.Location,
			colMaintenance: strconv.FormatBool(r.Detail.Maintenance),
			// Reading takes one CR off each line end, also inside a cell.
			colReason:     strings.ReplaceAll(Disarm(r.Reason), "\r\n", "\r\r\n"),
			colConditions: Disarm(conditions),
		}
		if ms := milliseconds(r); ms != nil {
			cells[colDuration] = strconv.FormatInt(*ms, 10)
		}
		if err := out.Write(cells[:]); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func writeNDJSON(w io.Writer, rows Rows) error {
	type line struct {
		ID          int64                 `json:"id,string"`
		Service     string                `json:"service"`
		Status      monitor.Status        `json:"status"`
		CheckedAt   string                `json:"checked_at"`
		Duration    *int64                `json:"duration_ms,omitempty"`
		Location    string                `json:"location"`
		Reason      string                `json:"reason,omitempty"`
		Maintenance bool                  `json:"maintenance,omitempty"`
		Conditions  []monitor.Observation `json:"conditions,omitempty"`
	}
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	for r, err := range rows {
		if err != nil {
			return err
		}
		err = out.Encode(line{
			r.ID, r.Service, r.Status, monitor.FormatTime(r.CheckedAt), milliseconds(r),
			r.Location, r.Reason, r.Detail.Maintenance, r.Detail.Conditions,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// milliseconds is nil for a check that was not timed.
func milliseconds(r monitor.Result) *int64 {
	if r.Duration < 0 {
		return nil
	}
	return new(r.Duration.Milliseconds())
}

func conditionsText(r monitor.Result) (string, error) {
	if len(r.Detail.Conditions) == 0 {
		return "", nil
	}
	text, err := json.Marshal(r.Detail.Conditions)
	return string(text), err
}
