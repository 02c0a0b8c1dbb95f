package secret_test

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/secret/secrettest"
)

type definition struct {
	URL     secret.URL
	Headers secret.Headers
	Address secret.Text
}

func TestNoEchoOfASecretIsLeftWhereverTheTextIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		marker := secrettest.NewMarker(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), secrettest.Awkward)
		hider := secret.Hider(nil).With(marker.Text)
		before, after := rapid.String().Draw(t, "before")+" ", " "+rapid.String().Draw(t, "after")
		limit := rapid.IntRange(0, 300).Draw(t, "limit")
		for _, echo := range secrettest.Echoes(marker.Text) {
			if marker.In(echo) == "" {
				t.Fatalf("the test would not notice %q", echo)
			}
			if got := hider.Hide(strings.Repeat(before+echo+after, 30), limit); marker.In(got) != "" {
				t.Fatalf("%q is left of %q in %q", marker.In(got), echo, got)
			}
		}
	})
}

func TestEachPartOfADefinitionIsHiddenAndTheRestOfTheMessageStays(t *testing.T) {
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("robot:open sesame"))
	for _, c := range []struct {
		definition
		said, want string
	}{
		{definition{URL: "https://alice:hunter22@example.org"}, "alice is not malice", "[hidden] is not malice"},
		{definition{URL: "https://my%2Fkey:@example.org"}, `{"user":"my\/key"}`, `{"user":"[hidden]"}`},
		{definition{URL: "https://example.org/?key=open+sesame%21"}, "no such key: open sesame!.", "no such key: [hidden]."},
		{definition{URL: "https://example.org/?q=open%20sesame&v=json"}, "json has no open sesame", "json has no [hidden]"},
		{definition{URL: "https://example.org/health/aB3dE5fG7hI9jK1lM"}, "health: aB3dE5fG7hI9jK1lM?", "health: [hidden]?"},
		{definition{Headers: secret.Headers{"X-Key": " ab/cd/ef "}}, `"ab\/cd\/ef" &amp; 100%25`, `"[hidden]" &amp; 100%25`},
		{definition{Headers: secret.Headers{"X-Key": "größe-größe"}}, `gr\u00c3\u00b6\u00c3\u009fe-grÃ¶Ã` + "\u009fe", "[hidden]"},
		{definition{Headers: secret.Headers{"Authorization": basic}}, "Basic: robot, open sesame", "Basic: [hidden], [hidden]"},
		{definition{Headers: secret.Headers{"Accept": "text/html"}}, "not text/html", "not text/html"},
		{definition{Address: "smtp://postmaster:hunter22@example.org"}, "535 postmaster unknown", "535 [hidden] unknown"},
		{definition{Address: "correct horse battery staple and more"}, "bad: correct horse battery staple...", "bad: [hidden]..."},
	} {
		if got := secret.HiderOf(&c.definition).Hide(c.said, 1000); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAUserIsMaskedIfItIsTheKey(t *testing.T) {
	for address, want := range map[secret.URL]string{
		"https://ann:hunter2@example.org":               "https://ann:********@example.org",
		"https://mykey:X@example.org":                   "https://********:********@example.org",
		"https://aB3dE5fG7hI9jK1lM:api_key@example.org": "https://********:********@example.org",
		"postgres://ann@example.org":                    "postgres://ann@example.org",
	} {
		stored := &definition{URL: address}
		shown := secret.Masked(stored)
		kept, faults := secret.Keep(shown, stored, func(*definition) string { return "" })
		if string(shown.URL) != want || kept.URL != address || faults != nil {
			t.Errorf("%s is shown as %s, and comes back as %s (%v)", string(address), string(shown.URL), string(kept.URL), faults)
		}
	}
}

func TestAPasswordThatIsAnOrdinaryWordIsMaskedOnlyInItsPlace(t *testing.T) {
	const argument = "postgres://postgres:postgres@db/postgres"
	got := secret.MaskArguments("open postgres://db/postgres: "+argument, []string{argument})
	if want := "open postgres://db/postgres: postgres://postgres:********"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzHide(f *testing.F) {
	f.Add(`a%2Fb\/&#x2F;\ud83d\udea8&amp;%`, "a/b//🚨", 5)
	f.Fuzz(func(t *testing.T, text, value string, limit int) {
		const marker = "Zq7marker9Xk"
		if hidden := secret.Hider(nil).With(value, marker).Hide(text+marker, min(max(limit, 0), 1<<20)); strings.Contains(hidden, marker) {
			t.Errorf("%q has the secret", hidden)
		}
		secret.MaskArguments(text, []string{value})
	})
}
