package experiment

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestUnsetTimeoutsMakeRoomForThoseThatAreSet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var given [5]time.Duration
		var below time.Duration
		for i := range given {
			if rapid.Bool().Draw(t, "set") {
				below += time.Duration(rapid.Int64Range(int64(time.Millisecond), int64(time.Hour)).Draw(t, "gap"))
				given[i] = below
			}
		}
		got, err := Timeouts{Barrier: given[0], Lock: given[1], Statement: given[2], Actor: given[3], Run: given[4]}.Layered()
		layers := []time.Duration{0, got.Barrier, got.Lock, got.Statement, got.Actor, got.Run}
		for i, want := range given {
			if err != nil || layers[i+1] <= layers[i] || want != 0 && layers[i+1] != want {
				t.Fatalf("%v became %v: %v", given, layers[1:], err)
			}
		}
	})
}
