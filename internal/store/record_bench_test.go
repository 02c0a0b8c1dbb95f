package store_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// BenchmarkRecord is for profiles of the store alone. Each service has enough
// history for its rows to go to a page of their own.
func BenchmarkRecord(b *testing.B) {
	const services, batchSize = 10_000, 2000
	run := func(b *testing.B, database string) {
		s := storetest.Open(b, database)
		names := make([]string, services)
		for i := range names {
			names[i] = fmt.Sprintf("service-%05d", i)
		}
		if _, err := s.CreatePlaceholders(b.Context(), monitor.Placeholders(names...)); err != nil {
			b.Fatal(err)
		}
		var rows []monitor.Result
		for i, name := range names {
			rows = append(rows, storetest.Checks(name, time.Now().Add(-time.Hour), time.Second, 80)...)
			if i%100 == 99 {
				if err := s.AddHistory(b.Context(), rows); err != nil {
					b.Fatal(err)
				}
				rows = rows[:0]
			}
		}
		n, batch := int64(0), store.Batch{Writer: "writer", Results: make([]monitor.Result, batchSize)}
		for b.Loop() {
			for i := range batch.Results {
				n++
				now := time.Now()
				batch.Results[i] = monitor.Result{
					Service: names[n*7919%services], Status: monitor.Up, CheckedAt: now, Slot: now, Duration: time.Millisecond, Order: monitor.Order{Epoch: 1, N: n},
				}
			}
			batch.Number++
			if _, err := s.Record(b.Context(), batch); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(n), "µs/result")
	}
	b.Run("sqlite", func(b *testing.B) { run(b, filepath.Join(b.TempDir(), "tocsin.db")) })
	b.Run("postgres", func(b *testing.B) { run(b, servers.PostgresURL(b)) })
}
