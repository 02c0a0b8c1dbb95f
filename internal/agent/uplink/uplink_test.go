package uplink

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tocsin/tocsin/internal/agent/protocol"
)

func answerWith(l *lease, a protocol.Answer) (assigned bool) {
	l.accept(a, func(Assignment) { assigned = true })
	return assigned
}

func TestLateAnswersAssignNothing(t *testing.T) {
	u := new(lease)
	for i, c := range []struct {
		answer  protocol.Answer
		assigns bool
	}{
		{protocol.Answer{N: 2, Epoch: 1, Version: "b"}, true},
		{protocol.Answer{N: 1, Epoch: 1, Version: "a"}, false},
		{protocol.Answer{N: 3, Epoch: 1, Version: "a", Unchanged: true}, false},
		{protocol.Answer{N: 4, Epoch: 1, Version: "b", Unchanged: true}, false},
		{protocol.Answer{N: 5, Epoch: 3, Version: "b", Unchanged: true}, true},
	} {
		if answerWith(u, c.answer) != c.assigns {
			t.Errorf("answer %d: want %v", i, c.assigns)
		}
	}
}

func TestAfterAnOutageAStandbyGivesTheHolderATermToReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := new(lease)
		yieldsFor := func() time.Duration {
			start := time.Now()
			for {
				answerWith(u, protocol.Answer{N: u.last.N + 1})
				if time.Sleep(protocol.HelloEvery); !u.yields() {
					return time.Since(start)
				}
			}
		}
		if u.yields() {
			t.Error("a new agent must replace a dead one at once")
		}
		yieldsFor()
		time.Sleep(time.Minute)
		if !u.yields() || yieldsFor() < protocol.Term {
			t.Error("it asked for the location too soon")
		}
	})
}

func TestAFullBufferDropsItsOldestAndCountsThem(t *testing.T) {
	b := buffer{limit: 3}
	var dropped int
	for i := range 5 {
		dropped = b.add(fmt.Append(nil, i))
	}
	if got := fmt.Sprintf("%s %s", b.take(2), b.take(2)); dropped != 2 || got != "[2 3] [4]" {
		t.Error(dropped, got)
	}
}
