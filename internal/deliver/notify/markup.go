package notify

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	// maxDetailed is how many events of a burst get a paragraph of their own.
	maxDetailed    = 10
	maxReasonBytes = 500
	minReasonBytes = 60
)

// markup writes for one provider. Each function takes plain text, which stays text.
type markup struct {
	text, bold, code, link func(string) string
}

func plain() markup {
	same := func(s string) string { return s }
	return markup{same, same, same, same}
}

func enclosed(before string, escape func(string) string, after string) func(string) string {
	return func(s string) string { return before + escape(s) + after }
}

// noMention puts a zero-width space after each @, where no escape stops a mention.
func noMention(s string) string { return strings.ReplaceAll(s, "@", "@\u200b") }

func noBacktick(s string) string { return strings.ReplaceAll(s, "`", "'") }

func htmlMarkup() markup {
	escape := func(s string) string { return html.EscapeString(noMention(s)) }
	return markup{
		text: escape,
		bold: enclosed("<b>", escape, "</b>"),
		code: enclosed("<code>", html.EscapeString, "</code>"),
		link: func(s string) string { return fmt.Sprintf(`<a href="%s">%[1]s</a>`, html.EscapeString(s)) },
	}
}

// slackMarkup has the only three escapes that Slack knows. They stop every
// mention and labelled link, which all begin with <.
func slackMarkup() markup {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	return markup{
		text: escape,
		bold: enclosed("*", escape, "*"),
		code: enclosed("`", func(s string) string { return escape(noBacktick(s)) }, "`"),
		link: enclosed("<", escape, ">"),
	}
}

var (
	markdownSyntax = regexp.MustCompile("[\\\\`*_~|#>\\[\\]()]")
	// Mattermost rewrites Slack's <!channel>, <@user> and <url|label> before it
	// reads the Markdown, so inside code too.
	slackSyntax = regexp.MustCompile(`<([!@])|<([^<|]+)\|`)
)

func markdownMarkup() markup {
	defuse := func(s string) string {
		return slackSyntax.ReplaceAllStringFunc(s, func(match string) string { return "‹" + match[1:] })
	}
	escape := func(s string) string { return markdownSyntax.ReplaceAllString(noMention(defuse(s)), `\$0`) }
	return markup{
		text: escape,
		bold: enclosed("**", escape, "**"),
		code: enclosed("`", func(s string) string { return defuse(noBacktick(s)) }, "`"),
		link: plain().link,
	}
}

// text is the subject and the body, for a provider that has one field for both.
func (m message) text(k markup, limit int) string {
	subject := k.bold(m.subject()) + "\n"
	return subject + m.body(k, limit-len(subject))
}

// body takes at most limit bytes. It says less until it fits, since cutting
// marked-up text could leave a tag open.
func (m message) body(k markup, limit int) string {
	if len(m.events) == 1 {
		for reason := maxReasonBytes; reason >= minReasonBytes; reason /= 2 {
			if body := m.details(k, m.events[0], reason); len(body) <= limit {
				return body
			}
		}
		return k.text(period(m.events[0]))
	}
	if len(m.events) <= maxDetailed {
		if body := m.paragraphs(k, m.events); len(body) <= limit {
			return body
		}
	}
	// A long burst keeps where each service stands now, and drops how it got there.
	latest := m.latest()
	detailed := min(len(latest), maxDetailed)
	for len(m.paragraphs(k, latest[:detailed])) > limit/2 {
		detailed--
	}
	body := m.paragraphs(k, latest[:detailed])
	var ending string
	if earlier := len(m.events) - len(latest); earlier > 0 {
		ending = fmt.Sprintf("\nEarlier events not shown: %d", earlier)
	}
	if link := m.link(); link != "" && len(k.link(link)) < limit/4 {
		ending += "\n" + k.link(link)
	}
	return strings.TrimSpace(body + "\n" + roll(k, latest[detailed:], limit-len(body)-len(ending)-1) + ending)
}

func (m message) paragraphs(k markup, events []monitor.Event) string {
	paragraphs := make([]string, len(events))
	for i, e := range events {
		paragraphs[i] = k.bold(headline(e)) + "\n" + m.details(k, e, maxReasonBytes/2)
	}
	return strings.Join(paragraphs, "\n\n")
}

func (m message) details(k markup, e monitor.Event, reasonBytes int) string {
	var lines []string
	if reason := oneLine(e.Reason); reason != "" {
		lines = append(lines, k.code(clip(reason, reasonBytes)))
	}
	when := period(e)
	if e.Group != "" {
		when += " · " + clip(oneLine(e.Group), maxTitleBytes)
	}
	lines = append(lines, k.text(when))
	if link := m.linkTo(e); link != "" {
		lines = append(lines, k.link(link))
	}
	// A runbook is a user's text, and goes first where space is short.
	if e.Runbook != "" && levelOf(e) >= poor && reasonBytes >= maxReasonBytes/4 {
		lines = append(lines, k.text("Runbook: ")+k.link(inertURL(e.Runbook)))
	}
	if link := m.acknowledgeURL(e); link != "" {
		lines = append(lines, k.text("Acknowledge: ")+k.link(link))
	}
	return strings.Join(lines, "\n")
}

// roll names as many services as fit, on a line for each level, and counts the rest.
func roll(k markup, events []monitor.Event, limit int) string {
	const countBytes = len("\n… and 1000000 more")
	var out strings.Builder
	for i, e := range events {
		entry := ", " + k.text(label(e))
		if l := levelOf(e); i == 0 || l != levelOf(events[i-1]) {
			entry = "\n" + l.symbol() + " " + l.word() + ": " + k.text(label(e))
		}
		if out.Len()+len(entry)+countBytes > limit {
			return out.String() + fmt.Sprintf("\n… and %d more", len(events)-i)
		}
		out.WriteString(entry)
	}
	return out.String()
}

// markupInURL is what would end a link in some provider's markup, or start a mention.
var markupInURL = regexp.MustCompile("[\\s\\\\`*|<>\\[\\]()@\"'\\p{Z}\\p{C}]")

// inertURL percent-encodes those characters in a user's link, which still leads to the same page.
func inertURL(link string) string {
	return markupInURL.ReplaceAllStringFunc(link, func(match string) (encoded string) {
		for _, b := range []byte(match) {
			encoded += fmt.Sprintf("%%%02X", b)
		}
		return encoded
	})
}
