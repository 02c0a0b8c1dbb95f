package condition

import (
	"strings"
	"testing"
)

func TestARegexThatRepeatsItselfIntoAHugeProgramIsRefused(t *testing.T) {
	if _, err := Parse(`[BODY] == regex((abcdefghij){1000})`); err == nil || !strings.Contains(err.Error(), "at most 4096 parts") {
		t.Errorf("got %v", err)
	}
	mustParse(t, `[BODY] == regex(^\w{1,1000}@[a-z.]{1,255}$)`)
}

func TestQuestionMarksAfterAStarAreCountedOnce(t *testing.T) {
	g, err := parseGlob("*" + strings.Repeat("?", 4000) + "b")
	if want := "(?s)^" + strings.Repeat(".", 4000) + ".*b$"; err != nil || g.expression.String() != want {
		t.Fatalf("the star does not come last: %v", err)
	}
	if !g.match(strings.Repeat("a", 5000)+"b", nil) || g.match(strings.Repeat("a", 3999)+"b", nil) {
		t.Error("the pattern has changed its meaning")
	}
}

func TestAMatchThatIsGivenUpFailsWhicheverWayItIsAsked(t *testing.T) {
	done, slow := make(chan struct{}), strings.Repeat("?", 4000)
	close(done)
	facts := &Facts{Answered: true, Header: map[string][]string{"A": {strings.Repeat("a", 4<<20)}}, Status: 200, Done: done}
	for _, text := range []string{"[HEADER].a == pat(*a" + slow + "b)", "[HEADER].a != pat(*a" + slow + "b)", `[HEADER].a != regex(a.{1000}b)`, "has([BODY].a) == false"} {
		if seen, passed := mustParse(t, text).Evaluate(facts); passed || seen != outOfTime {
			t.Errorf("%.30s: saw %.30q, passed %t", text, seen, passed)
		}
	}
	if _, passed := mustParse(t, "[STATUS] == 200").Evaluate(facts); !passed {
		t.Error("a condition that takes no time was given up too")
	}
}
