package condition

import (
	"net/http"
	"strings"
	"testing"
)

const parts = `{"leader": "web", "none": null, "names": ["Gr\u00f6\u00dfe", "a\/b", "q\""], "load": 1.50, "parts": [
	{"id": "web", "state": "good", "core": true, "lag": 2, "tags": ["a", "b"]},
	{"id": "queue", "state": "bad", "core": true, "lag": 40, "tags": ["a"]},
	{"id": "a]b", "state": "good", "lag": 3}]}`

func TestPathsWithFiltersAndIndexesFromTheEnd(t *testing.T) {
	for _, c := range []struct {
		text, seen string
		passed     bool
	}{
		{`[BODY].parts[?@.id=='web'].state == good`, "good", true},
		{`[BODY].parts[?(@.id == "queue" && @.lag > 5)].state == good`, "bad", false},
		{`[BODY].parts[?@.id=='a]b'].lag < 5`, "3", true},
		{`[BODY].parts[?@.id==$.leader].tags[-1] == b`, "b", true},
		{`[BODY].parts[?match(@.id, 'w.*')].lag == 2`, "2", true},
		{`[BODY].parts[?@.id=='gone'].state != bad`, "no match", false},
		{`[BODY].parts[?@.lag<10].state == good`, "all 2 matches", true},
		{`[BODY].parts[?@.core==true].state == good`, "bad", false},
		{`[BODY].parts[?@.core==true].state != bad`, "bad", false},
		{`[BODY].parts[?@.lag<10].core == true`, "missing", false},
		{`[BODY].leader == [BODY].parts[?@.core].id`, "web against 2 matches", false},
		{`len([BODY].parts[?@.state=='good']) == 2`, "2", true},
		{`len([BODY].parts[?@.state=='bad']) == 0`, "1", false},
		{`len([BODY].parts[?@.state=='lost']) == 0`, "0", true},
		{`len([BODY].gone[?@.state=='bad']) == 0`, "missing", false},
		{`len([BODY].leader[?@.state=='bad']) == 0`, "missing", false},
		{`len([BODY].parts[?@.core].tags) == 2`, "1", false},
		{`has([BODY].parts[?@.lag>30]) == false`, "true", false},
		{`[BODY].parts[-1].lag == 3`, "3", true},
		{`[BODY].parts[-3].id == web`, "web", true},
		{`[BODY].parts[-4].id != web`, "missing", false},

		{`[BODY].health.status? != unhealthy`, "missing", true},
		{`[BODY].none? != unhealthy`, "null", true},
		{`[BODY].none? != null`, "null", false},
		{`[HEADER].x-error?!=yes`, "missing", true},
		{`[BODY].leader? != web`, "web", false},
		{`[BODY].health? == ok`, "missing", false},

		{`[BODY].names == pat(*Größe*a/b*)`, `["Größe","a/b","q\""]`, true},
	} {
		if seen, passed := mustParse(t, c.text).Evaluate(sampleFacts(parts)); seen != c.seen || passed != c.passed {
			t.Errorf("%s saw %q and passed: %t", c.text, seen, passed)
		}
	}
}

func TestWhatWasNeverReadIsNotKnownToBeAbsent(t *testing.T) {
	c := mustParse(t, "[BODY].health? != unhealthy")
	for _, facts := range []*Facts{{}, sampleFacts("<h1>Bad gateway</h1>"), {Answered: true, BodyMissing: "too large"}} {
		if seen, passed := c.Evaluate(facts); passed {
			t.Errorf("it passed on %q", seen)
		}
	}
}

func TestAFilterHasLimits(t *testing.T) {
	for text, want := range map[string]string{
		`[BODY][?@.a=1] == 1`:            "RFC 9535",
		`[BODY][?@..a] == 1`:             "no ..",
		`[BODY][?@[0,0][0,0]] == 1`:      "no list",
		`[BODY][?@.a, ?@.b] == 1`:        "no list",
		`[BODY][?$[?$[?@.a]]] == 1`:      "reads $",
		`compact([BODY].a) == 1`:         "whole body",
		`[BODY] == pat(*[STORE].token*)`: "whole side",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
	many := sampleFacts("[" + strings.Repeat("0,", maxMatches) + "0]")
	if seen, passed := mustParse(t, "has([BODY][?@==0]) == false").Evaluate(many); passed || !strings.Contains(seen, "more than 10000") {
		t.Errorf("saw %q", seen)
	}
}

func TestCompactIsTheBodyAsJavaScriptWouldWriteIt(t *testing.T) {
	for body, want := range map[string]string{
		"{ \"a\": [1.50, 1e2, true],\n \"b c\": \"\\u00f6 <\\n\" }": `{"a":[1.5,100,true],"b c":"ö <\n"}`,
		`"quoted"`:  "quoted",
		`{ no json`: `{ no json`,
	} {
		if seen, _ := mustParse(t, "compact([BODY]) == x").Evaluate(sampleFacts(body)); seen != want {
			t.Errorf("%s became %s", body, seen)
		}
	}
}

func TestSourcesOfStoredValues(t *testing.T) {
	page := &Facts{Answered: true, Header: http.Header{"Content-Type": {"text/html"}}, Body: `<input value="a&#43;b&amp;c&copy=1">`}
	for _, c := range []struct {
		text  string
		facts *Facts
		want  string
	}{
		{`[BODY].parts[?@.lag>30].id`, sampleFacts(parts), "queue"},
		{`[BODY].parts[?@.core].id`, sampleFacts(parts), "error: 2 matches"},
		{`[BODY].none`, sampleFacts(parts), "error: null"},
		{`[HEADER].age`, sampleFacts(""), "7"},
		{`regex(value="([^"]+)")`, page, "a+b&c&copy=1"},
		{`regex(name="([^"]+)")`, page, "error: no match"},
	} {
		source, err := ParseSource(c.text)
		if err != nil {
			t.Fatal(err)
		}
		got, err := source.Extract(c.facts)
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != c.want {
			t.Errorf("%s gave %q", c.text, got)
		}
	}
	for _, text := range []string{"token", "regex(a)", "regex((a)(b))", "[IP]", "[STORE].a"} {
		if _, err := ParseSource(text); err == nil {
			t.Errorf("%s is taken", text)
		}
	}
}
