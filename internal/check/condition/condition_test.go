package condition

import (
	"fmt"
	"math/big"
	"net/http"
	"net/netip"
	gopath "path"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const document = `{"db":"UP","load":0.9,"big":9007199254740993,"million":1000000,"text":"12.50","version":"1.10",
	"s":{"a.b":"ok","q\"x":1},"items":[1,[2,3],{"id":"x"}],"none":null,"empty":"","ok":true,"content-type":"json",
	"trap":"pat(*)","list":"any(UP, DOWN)","uptime":"2h","huge":1e999999999,"words":"a == b && c","name":"Größe"}`

func sampleFacts(body string) *Facts {
	return &Facts{
		Connected: true, Answered: true, Status: 200, ResponseTime: 120*time.Millisecond + 700*time.Microsecond,
		IP: netip.MustParseAddr("::ffff:192.0.2.1"), DNSRcode: "NOERROR", Body: body,
		Certificate: Expiry{Of: "example.org", Left: 3*24*time.Hour + time.Minute},
		Header:      http.Header{"Content-Type": {"application/json"}, "Vary": {"a", "b"}, "Age": {"7"}},
	}
}

func mustParse(t testing.TB, text string) *Condition {
	t.Helper()
	c, err := Parse(text)
	if err != nil {
		t.Fatalf("Parse(%q): %v", text, err)
	}
	return c
}

var passing = []string{
	`[STATUS] == 200`, `[STATUS]==200`, "  [status]\t<  300 ", `[STATUS] == "200"`, `[STATUS] == 200.0`, `199 < [STATUS]`, `200 >= [STATUS]`,
	`[STATUS] == any(200, 304)`, `any(200,304) == [STATUS]`, `[STATUS] != any(500, 503)`, `[STATUS] == pat(2??)`,
	`[RESPONSE_TIME] == 120`, `[RESPONSE_TIME] < 0.5s`, `[CONNECTED] == True`, `[DNS_RCODE] == noerror`,
	`[IP] == 192.0.2.1`, `[IP] == pat(192.0.2.*)`, `[CERTIFICATE_EXPIRATION] > 3d`, `[CERTIFICATE_EXPIRATION] < 73h`,
	`[BODY].db == UP`, `[BODY].db == "UP"`, `[BODY].db == 'UP'`, `[BODY].db != DOWN`, `[BODY].db == any("a, b", UP, 5)`,
	`[BODY].load > 0.5`, `[BODY].load < .95`, `[BODY].big > 9007199254740992`, `[BODY].million == 1000000`, `[BODY].million == 1e6`,
	`[BODY].text == 12.5`, `[BODY].text > "12"`, `[BODY].version == "1.10"`, `[BODY].version != "1.1"`, `[BODY].million == "1e6"`,
	`[BODY].huge > 1e400`, `[BODY].uptime > 90m`, `[BODY].ok == true`, `[BODY].none == null`, `[BODY].db != null`,
	`[BODY].s["a.b"] == ok`, `[BODY]["s"]['a.b']==ok`, `[BODY].s["q\"x"] == 1`, `[BODY].content-type == json`,
	`[BODY].items[1][0] == 2`, `[BODY].items[2].id == x`, `[BODY].items[1] == [2,3]`, `[BODY].empty == ""`, `[BODY] != ""`,
	`len([BODY].items) == 3`, `len([BODY].db) == 2`, `len([BODY]) > 100`, `has([BODY].empty) == true`, `has([BODY].none) == false`,
	`has([BODY].nope) == false`, `has([BODY].load.more) == false`, `has([BODY].items.id) == false`, `has([BODY].s[0]) == false`,
	`[BODY].words == "a == b && c"`, `[BODY].words == pat(*== b &&*)`, `[BODY] == pat(*"db":"UP"*Größe*)`, `[BODY].name == pat(Gr??e)`,
	`[BODY].db == pat([T-V][!a-z])`, `[BODY].trap == "pat(*)"`, `[BODY].trap == pat(pat(\*))`,
	`[HEADER].content-type == application/json`, `[HEADER]["Content-Type"] == pat(*/json)`, `[HEADER].vary == a, b`, `[HEADER].age < 60`,
	`has([HEADER].etag) == false`, `[BODY].load < [BODY].million`, `[BODY].db != [BODY].trap`,
}

func TestConditionsPass(t *testing.T) {
	for _, text := range passing {
		if seen, passed := mustParse(t, text).Evaluate(sampleFacts(document)); !passed {
			t.Errorf("%s failed, seeing %q", text, seen)
		}
	}
}

func TestAFailureShowsTheValueOrWhyThereIsNone(t *testing.T) {
	for text, want := range map[string]string{
		`[STATUS] == 503`:                  `[STATUS] (200) == 503`,
		`300 <= [STATUS]`:                  `300 <= [STATUS] (200)`,
		`[BODY].nope < 5`:                  `[BODY].nope (missing) < 5`,
		`[BODY].nope != 5`:                 `[BODY].nope (missing) != 5`,
		`[BODY].none != DOWN`:              `[BODY].none (null) != DOWN`,
		`[BODY].none != null`:              `[BODY].none (null) != null`,
		`[BODY].db < 5`:                    `[BODY].db (not a number: UP) < 5`,
		`[BODY].db != 0`:                   `[BODY].db (not a number: UP) != 0`,
		`[BODY].empty == 0`:                `[BODY].empty (not a number: ) == 0`,
		`[BODY].empty != ""`:               `[BODY].empty (empty) != ""`,
		`[BODY].uptime > 5`:                `[BODY].uptime (not a number: 2h) > 5`,
		`[BODY].big == 9007199254740992`:   `[BODY].big (9007199254740993) == 9007199254740992`,
		`len([BODY].nope) == 0`:            `len([BODY].nope) (missing) == 0`,
		`[BODY].items[3] == 1`:             `[BODY].items[3] (missing) == 1`,
		`[BODY].trap == UP`:                `[BODY].trap (pat(*)) == UP`,
		`[BODY].db == [BODY].trap`:         `[BODY].db (UP against pat(*)) == [BODY].trap`,
		`[BODY].db == [BODY].list`:         `[BODY].db (UP against any(UP, DOWN)) == [BODY].list`,
		`[BODY].db != [BODY].nope`:         `[BODY].db (UP against missing) != [BODY].nope`,
		`[BODY].db == pat(U)`:              `[BODY].db (UP) == pat(U)`,
		`[HEADER].etag != x`:               `[HEADER].etag (missing) != x`,
		`[CERTIFICATE_EXPIRATION] > 14d`:   `[CERTIFICATE_EXPIRATION] (3d left for example.org) > 14d`,
		`[DOMAIN_EXPIRATION] < 14d`:        `[DOMAIN_EXPIRATION] (not looked up) < 14d`,
		`[STATUS] != any(100, 200.0, 300)`: `[STATUS] (200) != any(100, 200.0, 300)`,
	} {
		c := mustParse(t, text)
		if seen, passed := c.Evaluate(sampleFacts(document)); passed || c.Explain(seen) != want {
			t.Errorf("%s: passed = %t, explained as %s, want %s", text, passed, c.Explain(seen), want)
		}
	}
}

func TestBodiesAsServersSendThem(t *testing.T) {
	for _, c := range []struct {
		body, text string
		want       bool
	}{
		{"OK\r\n", `[BODY] == OK`, true},
		{"{\"a\":1}\n", `[BODY].a == 1`, true},
		{"[1,2,3]\n", `len([BODY]) == 3`, true},
		{`[{"a":1}]`, `[BODY][0].a == 1`, true},
		{"[not json", `len([BODY]) == 9`, true},
		{"a/b\nc", `[BODY] == pat(a*c)`, true},
		{"ab", `[BODY] == pat(a/b)`, false},
		{"aba", `[BODY] == pat(ab*ba)`, false},
		{"<html>", `[BODY].a != 1`, false},
		{`{"a":1} trailing`, `[BODY].a == 1`, false},
		{"<html>", `has([BODY].a) == false`, true},
		{"", `has([BODY]) == false`, true},
		{"010", `[BODY] == 10`, true},
		{"0x10", `[BODY] == 16`, false},
		{"NaN", `[BODY] != 1`, false},
		{strings.Repeat("[", 100_000), `[BODY][0] == 1`, false},
	} {
		if seen, passed := mustParse(t, c.text).Evaluate(sampleFacts(c.body)); passed != c.want {
			t.Errorf("%s on %.20q = %t, seeing %.40q", c.text, c.body, passed, seen)
		}
	}
}

func TestWhatWasNeverSeenPassesNothing(t *testing.T) {
	for _, text := range []string{`[STATUS] < 400`, `[BODY] != x`, `has([BODY].error) == false`, `[IP] != 192.0.2.1`, `[CERTIFICATE_EXPIRATION] < 1d`} {
		if seen, passed := mustParse(t, text).Evaluate(&Facts{}); passed {
			t.Errorf("%s passed on a dead host, seeing %q", text, seen)
		}
	}
	if seen, passed := mustParse(t, `has([BODY].error) == false`).Evaluate(&Facts{Answered: true, BodyMissing: "too large"}); passed || seen != "too large" {
		t.Errorf("a body that was cut off gave %q, %t", seen, passed)
	}
}

func TestADNSBodyEqualsAnyOfItsRecords(t *testing.T) {
	facts := &Facts{Answered: true, Body: "192.0.2.1\n192.0.2.2", Records: []string{"192.0.2.1", "192.0.2.2"}}
	for text, want := range map[string]bool{`[BODY] == 192.0.2.1`: true, `[BODY] == 192.0.2.2`: true, `[BODY] != 192.0.2.1`: false, `[BODY] != 192.0.2.3`: true} {
		if _, passed := mustParse(t, text).Evaluate(facts); passed != want {
			t.Errorf("%s = %t", text, passed)
		}
	}
}

func TestExpectsNoConnectionInAnySpelling(t *testing.T) {
	for text, want := range map[string]bool{
		`[CONNECTED] == false`: true, `[connected]!=true`: true, `false == [CONNECTED]`: true,
		`[CONNECTED] == true`: false, `[CONNECTED] == any(true, false)`: false, `[BODY] == false`: false,
	} {
		if got := mustParse(t, text).ExpectsNoConnection(); got != want {
			t.Errorf("%s: %t", text, got)
		}
	}
}

var refused = map[string]string{
	``:                                          "one of == !=",
	`[STATUS] = 200`:                            "one of == !=",
	`[STATUS] === 200`:                          "one of == !=",
	`[STATUS] => 200`:                           "one of == !=",
	`has([BODY].a)`:                             "one of == !=",
	`[BODY] !=`:                                 "each side",
	`[STATSU] != 500`:                           "[STATSU] is not a placeholder",
	`[RESPONSE TIME] < 500`:                     "is not a placeholder",
	`[BODY].a == [CONTEXT].id`:                  "[CONTEXT] is not a placeholder",
	`STATUS == 200`:                             "neither side",
	`[STATUS] >= 200 && [STATUS] < 400`:         "list each condition",
	`[BODY] == pat(a*)||[BODY] == pat(b*)`:      "any(a, b)",
	`[BODY] == "a" || [BODY] == "b"`:            "any(a, b)",
	`[BODY] == it's || [BODY] == it's not`:      "any(a, b)",
	`[BODY].a == x OR [BODY].a == y`:            "any(a, b)",
	`[STATUS] == OK`:                            "not a number",
	`[STATUS] == 2xx`:                           "not a number",
	`[STATUS] < 5s`:                             "not a number",
	`[BODY].a < soon`:                           "not a number",
	`[CERTIFICATE_EXPIRATION] > 2 weeks`:        "a duration such as",
	`[CONNECTED] == yes`:                        "true or false",
	`[CONNECTED] > 0`:                           "compares numbers",
	`[IP] == 192.0.2.0/24`:                      "not an IP address",
	`[DNS_RCODE] == 0`:                          "NOERROR",
	`[STATUS].code == 200`:                      "takes no path",
	`[HEADER] == x`:                             "name of one header",
	`[BODY]. == 1`:                              "a key must follow",
	`[BODY]..a == 1`:                            "a key must follow",
	`[BODY]a == 1`:                              "expected . or [",
	`[BODY].a[1:2] == 1`:                        "hold an index",
	`[BODY].a[*] == 1`:                          "hold an index",
	`[BODY].a[0 == 1`:                           "not closed",
	`[BODY].*.a == 1`:                           "no wildcards",
	`[BODY].a.length() == 1`:                    "no wildcards",
	`len(abc) == 3`:                             "takes a placeholder",
	`len([STATUS]) == 3`:                        "works on [BODY]",
	`[BODY] == pat(*ok*`:                        "end their side with )",
	`[BODY] == PAT(*ok*)`:                       "lower case",
	`[BODY] == pat([a)`:                         "bad pattern",
	`[STATUS] < any(1, 2)`:                      "== and != only",
	`[STATUS] == any()`:                         "plain values",
	`[BODY] == any(pat(a*), b)`:                 "plain values",
	"[BODY] == a\x00":                           "NUL",
	`[BODY] == ` + strings.Repeat("a", 5000):    "at most 4096",
	`[BODY]` + strings.Repeat(".a", 33) + `==1`: "more than 32",
}

func TestParseRefusesWhatCouldOnlyMislead(t *testing.T) {
	for text, want := range refused {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.60q) = %v, want an error with %q", text, err, want)
		}
	}
}

func TestDecimalsOrderLikeRationals(t *testing.T) {
	numbers := rapid.StringMatching(`-?[0-2]{1,3}(\.[0-2]{1,3})?(e-?[0-3])?`)
	rapid.Check(t, func(t *rapid.T) {
		a, b := numbers.Draw(t, "a"), numbers.Draw(t, "b")
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		ours, _ := parseDecimal(a)
		other, _ := parseDecimal(b)
		if got := ours.compare(other); got != x.Cmp(y) {
			t.Fatalf("%s against %s = %d", a, b, got)
		}
	})
}

func TestPatternsMatchLikeTheStandardLibrarys(t *testing.T) {
	patterns := rapid.StringMatching(`(a|b|\*|\*|\?|\[ab\]|\[\^a\]|\[a-c\]|\\\*|\\\\|\.){0,4}`)
	rapid.Check(t, func(t *rapid.T) {
		pattern, text := patterns.Draw(t, "pattern"), rapid.StringMatching(`[abc*.\\]{0,4}`).Draw(t, "text")
		g, err := parseGlob(pattern)
		if err != nil {
			t.Fatal(err)
		}
		if want, _ := gopath.Match(pattern, text); g.match(text, nil) != want {
			t.Fatalf("%q on %q is not %t", pattern, text, want)
		}
	})
}

func FuzzCondition(f *testing.F) {
	for _, text := range passing {
		f.Add(text, document)
	}
	for text := range refused {
		f.Add(text, "[1,{}]")
	}
	f.Fuzz(func(t *testing.T, text, body string) {
		c, err := Parse(text)
		if err != nil {
			return
		}
		seen, passed := c.Evaluate(sampleFacts(body))
		if !strings.Contains(c.Explain(seen), seen) {
			t.Errorf("%q does not show %q", c.Explain(seen), seen)
		}
		if _, again := mustParse(t, c.String()).Evaluate(sampleFacts(body)); again != passed {
			t.Errorf("%q means something else once printed", text)
		}
		if _, passed := c.Evaluate(&Facts{}); passed && c.Needs()&^(Connected|ResponseTime) != 0 {
			t.Errorf("%q passes with no answer", text)
		}
	})
}

func ExampleCondition_Explain() {
	c, _ := Parse("[STATUS] == 200")
	seen, passed := c.Evaluate(&Facts{Answered: true, Status: 503})
	fmt.Println(passed, c.Explain(seen))
	// Output: false [STATUS] (503) == 200
}

func TestRegexSearchesTheValue(t *testing.T) {
	for text, want := range map[string]bool{
		"[BODY] != regex(o.)": false, "[BODY] == regex(o.)": true, "[BODY] == regex(^k)": false, "[BODY] == regex((?i)^(OK|fine)$)": true, `[STATUS] == regex(^2\d\d$)`: true,
	} {
		c, err := Parse(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if _, got := c.Evaluate(&Facts{Answered: true, Status: 200, Body: "ok"}); got != want {
			t.Errorf("%s is %t", text, got)
		}
	}
	for _, text := range []string{"[BODY] == regex(a**)", "[BODY] > regex(a)", "[BODY] == Regex(a)"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}
