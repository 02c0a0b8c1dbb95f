package writer

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// lossyStore keeps each batch number once, as the store does. While it is away
// it commits but does not answer, which is the worst way to fail.
type lossyStore struct {
	away    atomic.Bool
	last    int64
	commits int
	stored  []int64
}

func (s *lossyStore) record(_ context.Context, batch store.Batch) (store.Recorded, error) {
	if batch.Number > s.last {
		s.last = batch.Number
		s.commits++
		for _, r := range batch.Results {
			s.stored = append(s.stored, r.Order.N)
		}
	}
	if s.away.Load() {
		return store.Recorded{}, errors.New("the connection broke")
	}
	return store.Recorded{}, nil
}

func (s *lossyStore) wantInOrder(t *testing.T, n int) {
	t.Helper()
	for i, got := range s.stored {
		if got != int64(i) {
			t.Fatalf("row %d is result %d", i, got)
		}
	}
	if len(s.stored) != n {
		t.Errorf("%d results are stored, want %d", len(s.stored), n)
	}
}

func start(t *testing.T) (w *Writer, s *lossyStore, log *bytes.Buffer, stop func() error) {
	s, log = new(lossyStore), new(bytes.Buffer)
	w = New(s.record, slog.New(slog.NewTextHandler(log, nil)), nil)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- w.Run(ctx) }()
	return w, s, log, func() error { cancel(); return <-done }
}

func TestResultsShareCommitsAndAShutdownStoresTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s, _, stop := start(t)
		for n := range int64(1000) {
			time.Sleep(time.Millisecond)
			w.Add(monitor.Result{Order: monitor.Order{N: n}})
		}
		if err := stop(); err != nil {
			t.Fatal(err)
		}
		if s.wantInOrder(t, 1000); s.commits > 6 {
			t.Errorf("a second's results took %d commits", s.commits)
		}
	})
}

func TestAnOutageLosesOnlyWhatIsPastTheBoundAndSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s, log, stop := start(t)
		s.away.Store(true)
		for n := range int64(capacity + 7) {
			w.Add(monitor.Result{Order: monitor.Order{N: n}})
		}
		time.Sleep(time.Minute)
		if w.Err() == nil {
			t.Error("the writer is ready while the database is away")
		}
		s.away.Store(false)
		if err := errors.Join(stop(), w.Err()); err != nil {
			t.Fatal(err)
		}
		if s.wantInOrder(t, capacity); !strings.Contains(log.String(), "dropped=7") {
			t.Errorf("the log does not count the drops:\n%s", log)
		}
	})
}

func TestAShutdownWithoutADatabaseEndsAndCountsWhatIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s, _, stop := start(t)
		s.away.Store(true)
		w.Add(monitor.Result{})
		w.Add(monitor.Result{})
		if err := stop(); err == nil || !strings.HasPrefix(err.Error(), "2 results were not stored") {
			t.Errorf("got %v", err)
		}
	})
}
