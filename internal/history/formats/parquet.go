package formats

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tocsin/tocsin/internal/monitor"
)

// A row group is held in memory until it is written, so it ends at either bound.
const (
	groupRows  = 1 << 17
	groupBytes = 16 << 20
)

type parquetRow struct {
	ID          int64  `parquet:"id,delta"`
	Service     string `parquet:"service,dict"`
	Status      string `parquet:"status,dict"`
	CheckedAt   int64  `parquet:"checked_at,timestamp(microsecond),delta"`
	Duration    *int64 `parquet:"duration_ms"`
	Location    string `parquet:"location,dict"`
	Reason      string `parquet:"reason,optional"`
	Maintenance bool   `parquet:"maintenance"`
	Conditions  string `parquet:"conditions,optional"`
}

func writeParquet(w io.Writer, rows Rows) error {
	out := parquet.NewGenericWriter[parquetRow](w, parquet.Compression(&parquet.Zstd), parquet.MaxRowsPerRowGroup(groupRows))
	batch, text := make([]parquetRow, 0, 256), 0
	for r, err := range rows {
		if err != nil {
			return err
		}
		conditions, err := conditionsText(r)
		if err != nil {
			return err
		}
		batch = append(batch, parquetRow{
			r.ID, r.Service, string(r.Status), r.CheckedAt.UnixMicro(), milliseconds(r),
			r.Location, r.Reason, r.Detail.Maintenance, conditions,
		})
		text += len(r.Reason) + len(conditions)
		if len(batch) == cap(batch) || text > groupBytes {
			if _, err := out.Write(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
		if text > groupBytes {
			if err := out.Flush(); err != nil {
				return err
			}
			text = 0
		}
	}
	if _, err := out.Write(batch); err != nil {
		return err
	}
	return out.Close()
}

func readParquet(r io.Reader, o Options, emit func(monitor.Result) bool) (err error) {
	var table parquetTable
	if err := guarded(func() error { return table.open(r, o) }); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, guarded(table.rows.Close)) }()
	p := parser{Options: o}
	batch := make([]parquet.Row, 256)
	for number := 0; ; {
		var n int
		end := guarded(func() (err error) {
			n, err = table.rows.ReadRows(batch)
			return err
		})
		for _, row := range batch[:n] {
			number++
			p.at = place{"row", number}
			result, err := table.parse(&p, row)
			if err != nil {
				return fmt.Errorf("row %d: %w", number, err)
			}
			if !emit(result) {
				return nil
			}
		}
		if errors.Is(end, io.EOF) && int64(number) == table.total {
			return nil
		} else if end != nil {
			return fmt.Errorf("the Parquet file is damaged after row %d: %w", number, end)
		}
	}
}

// guarded turns into an error the panic with which the library meets some
// damaged files.
func guarded(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("unreadable Parquet: %v", cause)
		}
	}()
	return call()
}

// parquetTable reads by the file's own schema, since pandas and DuckDB choose
// other types than ours when they write a file again.
type parquetTable struct {
	rows    parquet.Rows
	total   int64
	columns []int
	// scales has the decimal places of each DECIMAL column, by its index.
	scales map[int]int
	// tick is the unit of checked_at if that is a timestamp, and utc says that it
	// is an instant rather than a reading of some clock.
	tick time.Duration
	utc  bool
}

func (t *parquetTable) open(r io.Reader, o Options) error {
	source, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	errPipe := errors.New("a Parquet file cannot be read from a pipe: give its path")
	if !ok {
		return errPipe
	}
	size, err := source.Seek(0, io.SeekEnd)
	if err != nil {
		return errPipe
	}
	file, err := parquet.OpenFile(source, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return fmt.Errorf("the Parquet file is damaged or cut short: %w", err)
	}
	var headings []string
	t.scales = map[int]int{}
	for _, path := range file.Schema().Columns() {
		heading := strings.Join(path, ".")
		headings = append(headings, heading)
		leaf, _ := file.Schema().Lookup(path...)
		if logical := leaf.Node.Type().LogicalType(); logical != nil {
			t.noteType(leaf.ColumnIndex, columnOf(heading), logical)
		}
	}
	t.columns, err = o.layout(headings)
	if err != nil {
		return err
	}
	t.rows, t.total = parquet.MultiRowGroup(file.RowGroups()...).Rows(), file.NumRows()
	return nil
}

func (t *parquetTable) noteType(index, column int, logical *format.LogicalType) {
	switch typ := logical.Value.(type) {
	case *format.DecimalType:
		t.scales[index] = int(typ.Scale)
	case *format.TimestampType:
		if column == colCheckedAt {
			t.tick, t.utc = typ.Unit.Value.Duration(), typ.IsAdjustedToUTC
		}
	}
}

// decimal writes out a DECIMAL, which is stored as a whole number of its smallest unit.
func decimal(value parquet.Value, scale int) string {
	units := big.NewInt(value.Int64())
	switch value.Kind() {
	case parquet.Int32:
		units.SetInt64(int64(value.Int32()))
	case parquet.ByteArray, parquet.FixedLenByteArray: // Big-endian, in two's complement.
		bytes := value.ByteArray()
		units.SetBytes(bytes)
		if len(bytes) > 0 && bytes[0] >= 0x80 {
			units.Sub(units, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(bytes))))
		}
	}
	const mostPlaces = 76
	scale = min(max(scale, 0), mostPlaces)
	return new(big.Rat).SetFrac(units, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
}

func (t *parquetTable) parse(p *parser, row parquet.Row) (monitor.Result, error) {
	var cells record
	for _, value := range row {
		scale, isDecimal := t.scales[value.Column()]
		switch column := t.columns[value.Column()]; {
		case column == unknownColumn || value.IsNull():
		case isDecimal:
			cells[column] = decimal(value, scale)
		case column == colCheckedAt && t.tick != 0:
			cells[column] = t.timestamp(value.Int64())
		case value.Kind() == parquet.Double:
			cells[column] = strconv.FormatFloat(value.Double(), 'f', -1, 64)
		default:
			cells[column] = value.String()
		}
	}
	return p.parse(&cells)
}

func (t *parquetTable) timestamp(ticks int64) string {
	perSecond := int64(time.Second / t.tick)
	text := time.Unix(ticks/perSecond, ticks%perSecond*int64(t.tick)).UTC().Format(time.RFC3339Nano)
	if !t.utc {
		return strings.TrimSuffix(text, "Z")
	}
	return text
}
