package backfill

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
)

// runBytes is how much a sorter holds before it writes to the disk. Each run
// costs a read buffer in the merge: 0.4% of the data.
const (
	runBytes    = 4 << 20
	bufferBytes = 16 << 10
)

// sorter puts any number of records in the order of their bytes. It writes sorted
// runs to one temporary file, and merges them.
type sorter struct {
	limit int
	// held are slices of arena.
	arena []byte
	held  [][]byte
	file  *os.File
	// ends has the offset in file at which each run ends.
	ends []int64
}

// add keeps a copy of record.
func (s *sorter) add(record []byte) error {
	if len(s.arena) > 0 && len(s.arena)+len(record) > s.limit {
		if err := s.spill(); err != nil {
			return fmt.Errorf("sorting in the temporary folder (TMPDIR chooses another): %w", err)
		}
	}
	s.arena = append(slices.Grow(s.arena, max(0, s.limit-len(s.arena))), record...)
	s.held = append(s.held, s.arena[len(s.arena)-len(record):])
	return nil
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "tocsin-import-")
		if err != nil {
			return err
		}
		// Without a name it cannot outlive a killed import. Windows refuses this
		// for an open file, and there close removes it.
		_ = os.Remove(s.file.Name())
	}
	slices.SortFunc(s.held, bytes.Compare)
	out := bufio.NewWriterSize(s.file, 4*bufferBytes)
	for _, record := range s.held {
		sized := binary.AppendUvarint(out.AvailableBuffer(), uint64(len(record)))
		if _, err := out.Write(append(sized, record...)); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.arena, s.held, s.ends = s.arena[:0], s.held[:0], append(s.ends, end)
	return err
}

// sorted yields the records, each valid until the next.
func (s *sorter) sorted() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if err := s.merge(func(record []byte) bool { return yield(record, nil) }); err != nil {
			yield(nil, fmt.Errorf("reading back from the temporary folder: %w", err))
		}
	}
}

func (s *sorter) merge(emit func([]byte) bool) error {
	slices.SortFunc(s.held, bytes.Compare)
	held := s.held
	runs := runHeap{{next: func([]byte) (record []byte, _ error) {
		if len(held) == 0 {
			return nil, io.EOF
		}
		record, held = held[0], held[1:]
		return record, nil
	}}}
	var start int64
	for _, end := range s.ends {
		runs = append(runs, &run{next: readRun(io.NewSectionReader(s.file, start, end-start))})
		start = end
	}
	// Every run starts with no record, which sorts first, so each is advanced once
	// before anything is emitted.
	for len(runs) > 0 {
		first := runs[0]
		if first.record != nil && !emit(first.record) {
			return nil
		}
		var err error
		first.record, err = first.next(first.record)
		switch {
		case errors.Is(err, io.EOF):
			heap.Pop(&runs)
		case err != nil:
			return err
		default:
			heap.Fix(&runs, 0)
		}
	}
	return nil
}

func readRun(r io.Reader) func([]byte) ([]byte, error) {
	in := bufio.NewReaderSize(r, bufferBytes)
	return func(record []byte) ([]byte, error) {
		size, err := binary.ReadUvarint(in)
		if err != nil {
			return nil, err
		}
		record = append(record[:0], make([]byte, size)...)
		_, err = io.ReadFull(in, record)
		return record, err
	}
}

// close gives back the memory and the disk. It may be called again.
func (s *sorter) close() error {
	file := s.file
	*s = sorter{}
	if file == nil {
		return nil
	}
	closed := file.Close()
	if err := os.Remove(file.Name()); !errors.Is(err, os.ErrNotExist) {
		return errors.Join(closed, err)
	}
	return closed
}

type run struct {
	record []byte
	// next may reuse the memory of the record before.
	next func(before []byte) ([]byte, error)
}

type runHeap []*run

func (h *runHeap) Len() int           { return len(*h) }
func (h *runHeap) Less(i, j int) bool { return bytes.Compare((*h)[i].record, (*h)[j].record) < 0 }
func (h *runHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *runHeap) Push(any)           { panic("runs are only ever taken away") }

func (h *runHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
