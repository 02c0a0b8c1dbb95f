package backfill

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTheSorterAgreesWithASortInMemoryAndLeavesNoFile(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	for seed := range 100 {
		want := rapid.SliceOf(rapid.SliceOfN(rapid.ByteMax(3), 1, 20)).Example(seed)
		s := sorter{limit: seed + 1}
		for _, record := range want {
			if err := s.add(record); err != nil {
				t.Fatal(err)
			}
			if len(s.arena) > max(s.limit, len(record)) {
				t.Fatalf("it holds %d bytes", len(s.arena))
			}
		}
		var got [][]byte
		for record, err := range s.sorted() {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, bytes.Clone(record))
		}
		slices.SortFunc(want, bytes.Compare)
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if err := s.close(); err != nil {
			t.Fatal(err)
		}
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Fatal(left, err)
		}
	}
}
