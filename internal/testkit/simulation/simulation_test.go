package simulation

import "testing"

// The first of the million histories that bench/simulation plays.
func TestEveryOutageReachesSomebodyOrSomebodyIsToldThatItCannot(t *testing.T) {
	for seed := range uint64(3000) {
		if err := Run(seed); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAReminderThatIsForwardedAndThenWithdrawnLeavesTheOutageAsTheLastWord(t *testing.T) {
	if err := Run(238989); err != nil {
		t.Fatal(err)
	}
}
