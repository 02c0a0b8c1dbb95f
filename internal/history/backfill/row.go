package backfill

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// row is a check with its place in the input.
type row struct {
	monitor.Result
	// source is the index of its stream, and number counts across all streams.
	source, number int64
}

// orderBytes is the length of what appendOrder writes.
const orderBytes = 16

// appendOrder writes bytes that sort as the rows are to be inserted.
func (r *row) appendOrder(b []byte) []byte { return appendInt(appendInt(b, r.ID), r.number) }

// append writes all of the row, in bytes that sort by service and time, then put
// equal checks together, and those by their source.
func (r *row) append(b []byte) ([]byte, error) {
	b = appendName(b, r.Service)
	b = appendInt(b, r.CheckedAt.UnixMicro())
	b = appendName(appendName(b, r.Location), string(r.Status))
	b = r.appendOrder(appendInt(b, r.source))
	b = binary.AppendVarint(b, int64(r.Duration))
	b = append(binary.AppendVarint(b, int64(len(r.Reason))), r.Reason...)
	if r.Detail.IsZero() {
		return b, nil
	}
	detail, err := json.Marshal(r.Detail)
	return append(b, detail...), err
}

func decodeRow(b []byte) (r row, err error) {
	in := fields(b)
	r.Service, r.CheckedAt = in.name(), time.UnixMicro(in.int()).UTC()
	r.Location, r.Status = in.name(), monitor.Status(in.name())
	r.source, r.ID, r.number = in.int(), in.int(), in.int()
	r.Duration = time.Duration(in.varint())
	r.Reason = string(in.take(int(in.varint())))
	if len(in) > 0 {
		var detail monitor.Detail
		err = json.Unmarshal(in, &detail)
		r.Detail = detail
	}
	return r, err
}

// check guards the store, and the encoding, from a source that is not one of our
// file readers. Names are checked once each, as they repeat on every row.
func (r *row) check(goodNames map[string]bool) error {
	for _, name := range [...]string{r.Service, r.Location} {
		if !goodNames[name] {
			if err := monitor.CheckName(name); err != nil {
				return err
			}
			goodNames[name] = true
			if len(goodNames) > maxNames {
				return fmt.Errorf("there are more than %d services and locations: look whether those columns hold something else", maxNames)
			}
		}
	}
	var err error
	r.Status, err = monitor.ParseStatus(string(r.Status))
	if err != nil {
		return err
	}
	return monitor.CheckTime(r.CheckedAt)
}

const signBit = 1 << 63

func appendInt(b []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(b, uint64(n)^signBit) // Flipping the sign makes the bytes sort as the numbers do.
}

func appendName(b []byte, name string) []byte { return append(append(b, name...), 0) }

// fields is what is left to read of a row.
type fields []byte

func (f *fields) take(n int) (b []byte) {
	b, *f = (*f)[:n], (*f)[n:]
	return b
}

func (f *fields) int() int64 {
	return int64(binary.BigEndian.Uint64(f.take(8)) ^ signBit)
}

func (f *fields) name() string {
	b := f.take(bytes.IndexByte(*f, 0) + 1)
	return string(b[:len(b)-1])
}

func (f *fields) varint() int64 {
	value, n := binary.Varint(*f)
	f.take(n)
	return value
}
