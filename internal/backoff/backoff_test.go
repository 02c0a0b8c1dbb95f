package backoff

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"
)

func TestDelayDoublesToItsCeilingWithJitter(t *testing.T) {
	const ceiling = 20 * time.Second
	for failures, most := range map[int]time.Duration{1: time.Second, 3: 4 * time.Second, 6: ceiling, math.MaxInt: ceiling} {
		seen := map[time.Duration]bool{}
		for range 100 {
			d := Delay(failures, ceiling)
			seen[d] = true
			if d < most/2 || d > most {
				t.Fatalf("after %d failures: %s, want %s to %s", failures, d, most/2, most)
			}
		}
		if len(seen) < 50 {
			t.Errorf("after %d failures: only %d different delays", failures, len(seen))
		}
	}
}

func TestWithGraceEndsThatLongAfterItsParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		parent, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		ctx, stop := WithGrace(parent, time.Second)
		defer stop()
		if Sleep(ctx, time.Hour) || time.Since(start) != time.Minute+time.Second {
			t.Errorf("ended after %s", time.Since(start))
		}
	})
}
