package schedule

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

func TestTokenKeepsEveryChoice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tag := rapid.Uint32Range(0, maxTag)
		want := &token{script: rapid.Bool().Draw(t, "script")}
		want.moves = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) move {
			c := Choice{actor: rapid.IntRange(0, experiment.MaxActors).Draw(t, "actor"), step: tag.Draw(t, "step")}
			c.fault = rapid.SampledFrom(append([]history.Fault{""}, experiment.Faults()...)).Draw(t, "fault")
			c.after = c.fault == history.Kill && rapid.Bool().Draw(t, "after")
			c = rapid.SampledFrom([]Choice{c, c, {}, skipTime, restartBroker, waitFor(time.Second)}).Draw(t, "choice")
			return move{c, want.script && rapid.Bool().Draw(t, "writes")}
		}), 1, -1).Draw(t, "moves")
		if !want.script {
			want.digest, want.labels = rapid.Uint32().Draw(t, "digest"), rapid.SliceOf(tag).Draw(t, "labels")
		}
		got, err := parseToken(" " + want.String() + "\r\n")
		if err != nil || got.script != want.script || got.digest != want.digest || !slices.Equal(got.moves, want.moves) || !slices.Equal(got.labels, want.labels) {
			t.Fatalf("%s came back as %v: %v", want, got, err)
		}
	})
}

func TestLettersOfATokenKeepTheirMeaning(t *testing.T) {
	for text, want := range map[string][]Choice{
		"v1-a2AbBzC_DcE-0000002a": {
			{}, {fault: "before-commit"}, {actor: 1, fault: "after-commit"}, {actor: 25, fault: "before-publish"},
			{actor: 26, fault: "before-confirm"}, {actor: 2, fault: "before-ack"},
		},
		"v2-aFb.000ff2K++G+.003e9-0000002a": {
			{fault: "kill"}, {actor: 1, step: 255}, {actor: 1, step: 255, fault: "kill", after: true}, skipTime, restartBroker, waitFor(time.Second),
		},
	} {
		got, err := parseToken(text)
		if err != nil || got.digest != 42 || !slices.EqualFunc(got.moves, want, func(m move, c Choice) bool { return m.Choice == c }) {
			t.Errorf("%s gave %+v: %v", text, got, err)
		}
	}
}

func FuzzTokenIsRefusedOrEncodesToTheSameChoices(f *testing.F) {
	for _, seed := range []string{"v1-ab3a2-f0553ec0", "v1--00000000", "v1-a01Aa_9E-ffffffff", "v1-A-00000000", "v2-", "v2s-a.12345W+", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, token string) {
		parsed, err := parseToken(token)
		if err != nil {
			return
		}
		if again, err := parseToken(parsed.String()); err != nil || again.digest != parsed.digest || !slices.Equal(again.moves, parsed.moves) {
			t.Errorf("%q came back as %q: %v", token, parsed, err)
		}
	})
}

func TestTokenOfImpossibleLengthIsRefused(t *testing.T) {
	for _, token := range []string{"v1-a0-00000000", "v1-a999999b999999-00000000", "v1-a99999999999-00000000"} {
		if _, err := parseToken(token); err == nil {
			t.Errorf("%s was accepted", token)
		}
	}
}
