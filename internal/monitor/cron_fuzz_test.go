package monitor

import (
	"testing"
	"time"
)

func FuzzACronThatParsesOnlyMovesForward(f *testing.F) {
	for _, expression := range []string{"0 2 * * SUN", "@daily", "*/5 1-5,9 L * FRI-SUN", "30 2 29 FEB *", "0 0 15W * *", "0 0 * * 5#2", "0 0 30 2 *", "0 0 * * 5L"} {
		f.Add(expression, uint32(1_806_192_000))
	}
	f.Fuzz(func(t *testing.T, expression string, seconds uint32) {
		if cron, err := ParseCron(expression, "Europe/Berlin"); err == nil {
			movesForward(t, cron.After, time.Unix(int64(seconds), 0))
		}
		if crontab, err := ParseCrontab(expression, "Europe/Berlin"); err == nil {
			movesForward(t, crontab.After, time.Unix(int64(seconds), 0))
		}
	})
}

func movesForward(t *testing.T, after func(time.Time) (time.Time, bool), from time.Time) {
	t.Helper()
	for range 3 {
		next, ok := after(from)
		if !ok {
			return
		}
		if !next.After(from) || next.Second() != 0 {
			t.Fatalf("after %s comes %s", from, next)
		}
		from = next
	}
}
