package writer

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tocsin/tocsin/internal/check/spool"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// lossyStore keeps each batch number once, as the store does. While it is away
// it commits but does not answer, which is the worst way to fail.
type lossyStore struct {
	away atomic.Bool
	// slowFrom is the size of a batch that never ends in time.
	slowFrom int
	last     map[string]int64
	commits  int
	stored   []int64
}

var errBroken = errors.New("the connection broke")

func (s *lossyStore) Record(ctx context.Context, batch store.Batch) (store.Recorded, error) {
	if s.slowFrom > 0 && len(batch.Results) >= s.slowFrom {
		<-ctx.Done()
		return store.Recorded{}, ctx.Err()
	}
	if batch.Number > s.last[batch.Writer] {
		s.last[batch.Writer] = batch.Number
		s.commits++
		for _, r := range batch.Results {
			s.stored = append(s.stored, r.Order.N)
		}
	}
	if s.away.Load() {
		return store.Recorded{}, errBroken
	}
	return store.Recorded{}, nil
}

func (s *lossyStore) Withdraw(_ context.Context, writer string, number int64) (bool, error) {
	if s.last[writer] < number {
		s.last[writer] = number + 1
	}
	if s.away.Load() {
		return false, errBroken
	}
	return s.last[writer] == number, nil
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

func newStore() *lossyStore { return &lossyStore{last: map[string]int64{}} }

func start(t *testing.T, s *lossyStore, file spool.File) (w *Writer, log *bytes.Buffer, stop func() error) {
	log = new(bytes.Buffer)
	w = New(s, file, slog.New(slog.NewTextHandler(log, nil)), nil)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- w.Run(ctx) }()
	return w, log, func() error { cancel(); return <-done }
}

func TestResultsShareCommitsAndAShutdownStoresTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore()
		w, _, stop := start(t, s, "")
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
		s := newStore()
		w, log, stop := start(t, s, "")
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
		s := newStore()
		w, _, stop := start(t, s, "")
		s.away.Store(true)
		w.Add(monitor.Result{})
		w.Add(monitor.Result{})
		if err := stop(); err == nil || !strings.HasPrefix(err.Error(), "2 results were not stored") {
			t.Errorf("got %v", err)
		}
	})
}

func TestABatchThatIsTooSlowIsSplit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore()
		s.slowFrom = 1000
		w, _, stop := start(t, s, "")
		for n := range int64(3000) {
			w.Add(monitor.Result{Order: monitor.Order{N: n}})
		}
		time.Sleep(5 * time.Minute)
		if err := stop(); err != nil {
			t.Fatal(err)
		}
		s.wantInOrder(t, 3000)
	})
}

func TestABatchIsBoundedByItsBytes(t *testing.T) {
	s := newStore()
	w := New(s, "", slog.New(slog.DiscardHandler), nil)
	for n := range int64(10) {
		w.Add(monitor.Result{Order: monitor.Order{N: n}, Reason: strings.Repeat("x", maxBatchBytes/4)})
	}
	if err := w.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.wantInOrder(t, 4)
}

func TestWhatAShutdownCouldNotStoreIsStoredOnceAfterTheNextStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, file := newStore(), spool.In(t.TempDir(), "test")
		s.away.Store(true)
		for run := range int64(2) {
			w, _, stop := start(t, s, file)
			for n := range int64(1200) {
				w.Add(monitor.Result{Order: monitor.Order{N: 1200*run + n}})
				synctest.Wait()
			}
			if err := stop(); err != nil {
				t.Fatal(err)
			}
		}
		kept, err := os.ReadFile(string(file))
		if err != nil {
			t.Fatal(err)
		}
		s.away.Store(false)
		for range 2 { // The second is as if a crash had kept the file from being removed.
			_, _, stop := start(t, s, file)
			if err := stop(); err != nil {
				t.Fatal(err)
			}
			s.wantInOrder(t, 2400)
			if _, err := os.Stat(string(file)); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the file is still there: %v", err)
			}
			if err := os.WriteFile(string(file), kept, 0o600); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestResultsThatWaitLoseTheirDetailOnceTheyTakeTooMuchMemory(t *testing.T) {
	w := New(newStore(), spool.In(t.TempDir(), "database", "listen"), slog.New(slog.DiscardHandler), nil)
	large := monitor.Result{Reason: "refused", Detail: monitor.Detail{Conditions: []monitor.Observation{{Value: strings.Repeat("a", 1<<20)}}}}
	for range 100 {
		w.Add(large)
	}
	if last := w.queue[99]; w.queue[0].Detail.IsZero() || !last.Detail.IsZero() || last.Reason != "refused" {
		t.Errorf("the last of 100 MiB of results has the reason %q and %d conditions", last.Reason, len(last.Detail.Conditions))
	}
	for w.waiting() > 0 {
		if err := w.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	w.Add(large)
	if w.queue[0].Detail.IsZero() {
		t.Error("details are still dropped with nothing waiting")
	}
}
