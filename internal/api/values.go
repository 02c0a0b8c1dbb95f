package api

import (
	"fmt"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tocsin/tocsin/internal/monitor"
)

// instant is a time as the API writes it.
type instant time.Time

func (t instant) MarshalText() ([]byte, error) { return []byte(monitor.FormatTime(time.Time(t))), nil }

func (t *instant) UnmarshalText(text []byte) error {
	parsed, err := monitor.ParseTime(string(text))
	if err != nil || !parsed.HasOffset {
		return fmt.Errorf("%.40q is not an RFC 3339 time, such as 2027-01-31T09:00:00Z; in a query, write + as %%2B", text)
	}
	*t = instant(parsed.Time)
	return monitor.CheckTime(parsed.Time)
}

func (t instant) std() time.Time { return time.Time(t) }

func (instant) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Format: "date-time"}
}

// when is null for the zero time.
func when(t time.Time) *instant {
	if t.IsZero() {
		return nil
	}
	return new(instant(t))
}

func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func id(n int64) string { return strconv.FormatInt(n, 10) }

// millis is nil for a duration that was not measured.
func millis(d time.Duration) *int64 {
	if d < 0 {
		return nil
	}
	return new(d.Milliseconds())
}

// each never returns nil, which JSON would write as null.
func each[A, B any](items []A, show func(A) B) []B {
	shown := make([]B, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return shown
}

// ifFound makes show take a use case's two results.
func ifFound[A, B any](show func(A) B) func(A, error) (B, error) {
	return func(found A, err error) (shown B, _ error) {
		if err == nil {
			shown = show(found)
		}
		return shown, err
	}
}
