package page

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

var markdownCases = map[string]string{
	"**a** ~~b~~ `<c>`\nd":                    "<p><strong>a</strong> <del>b</del> <code>&lt;c&gt;</code><br>\nd</p>",
	"<script>alert(1)</script>":               "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
	"a <img src=x onerror=alert(1)>":          "<p>a &lt;img src=x onerror=alert(1)&gt;</p>",
	"[a](https://example.org/?b=\"c)":         `<p><a href="https://example.org/?b=%22c" rel="nofollow noopener">a</a></p>`,
	"see https://example.org/why.":            `<p>see <a href="https://example.org/why" rel="nofollow noopener">https://example.org/why</a>.</p>`,
	"![a](https://example.org/b.png)":         `<p><a href="https://example.org/b.png" rel="nofollow noopener">a</a></p>`,
	"[*a*](JavaScript:alert(1))":              "<p><em>a</em></p>",
	"[a](&#106;avascript:alert(1)) [b](/c)":   "<p>a b</p>",
	"[a]\n\n[a]: data:text/html,b":            "<p>a</p>",
	"<javascript:alert(1)> ![a](//b.example)": "<p>javascript:alert(1) a</p>",
	"# a": "<h4>a</h4>",
}

func TestMarkdownKeepsMarkupAsTextAndOnlySafeLinks(t *testing.T) {
	for source, want := range markdownCases {
		if got := strings.TrimSpace(string(Markdown(source))); got != want {
			t.Errorf("%q gives %q, want %q", source, got, want)
		}
	}
	bomb := strings.Repeat("[a] ", 600) + "\n\n[a]: https://example.org/" + strings.Repeat("b", 2500)
	if n := len(Markdown(bomb)); n > 2*len(bomb) {
		t.Errorf("%d bytes become %d", len(bomb), n)
	}
}

func FuzzMarkdownHasNothingThatLoadsOrRuns(f *testing.F) {
	for source := range markdownCases {
		f.Add(source)
	}
	elements, link := strings.Fields("p br hr h4 em strong del code pre blockquote ul ol li a"), regexp.MustCompile(`^(?i:https?://|mailto:)`)
	f.Fuzz(func(t *testing.T, source string) {
		tokens := html.NewTokenizer(strings.NewReader(string(Markdown(source))))
		for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
			token := tokens.Token()
			unsafe := slices.ContainsFunc(token.Attr, func(a html.Attribute) bool {
				return !slices.Contains([]string{"rel", "class", "start"}, a.Key) && (a.Key != "href" || !link.MatchString(a.Val))
			})
			if unsafe || kind != html.TextToken && !slices.Contains(elements, token.Data) {
				t.Errorf("%q gives %s", source, token)
			}
		}
	})
}
