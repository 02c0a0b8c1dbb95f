package notify

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tocsin/tocsin/internal/monitor"
)

// channelTest is the type of the event that Sender.Test makes up.
const channelTest monitor.EventType = "channel.test"

const maxTitleBytes = 120

// level is how bad the news is.
type level int

const (
	// aside is news that says nothing of how a service is.
	aside level = iota
	good
	poor
	bad
)

func levelOf(e monitor.Event) level {
	switch e.Type {
	case monitor.ServiceDown, monitor.ServiceReminder, monitor.ProblemRaised:
		return bad
	case monitor.ServiceDegraded:
		return poor
	case monitor.ServiceAcknowledged, monitor.MaintenanceStarted, monitor.MaintenanceEnded:
		return aside
	default:
		return good
	}
}

func (l level) status() monitor.Status {
	return [...]monitor.Status{monitor.Unknown, monitor.Up, monitor.Degraded, monitor.Down}[l]
}

func (l level) word() string { return [...]string{"with other news", "up", "degraded", "down"}[l] }

func (l level) symbol() string { return [...]string{"ℹ️", "✅", "⚠️", "🚨"}[l] }

// message is one or more events, oldest first, that are sent together.
type message struct {
	events      []monitor.Event
	externalURL string
	// acknowledgeToken is nil if the message is to have no such link.
	acknowledgeToken func(incident int64) string
}

// latest has the last event of each service, worst news first.
func (m message) latest() []monitor.Event {
	var latest []monitor.Event
	place := map[string]int{}
	for _, e := range m.events {
		switch i, seen := place[e.Subject()]; {
		case !seen:
			place[e.Subject()] = len(latest)
			latest = append(latest, e)
		case !e.IsAside() || latest[i].IsAside():
			latest[i] = e
		}
	}
	slices.SortStableFunc(latest, func(a, b monitor.Event) int { return cmp.Compare(levelOf(b), levelOf(a)) })
	return latest
}

// level is that of the worst news that still holds.
func (m message) level() level { return levelOf(m.latest()[0]) }

// mention calls people for bad news, and in a test so that it can be seen to work.
func (m message) mention(c *monitor.Channel) string {
	if c.Mention == "" || (m.level() <= good && m.events[0].Type != channelTest) {
		return ""
	}
	return c.Mention + " "
}

// id is the same whenever the same events are sent together.
func (m message) id() string {
	sum := sha256.New()
	for _, e := range m.events {
		sum.Write([]byte(e.ID + "\n"))
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// subject is one line of plain text.
func (m message) subject() string {
	latest := m.latest()
	if len(latest) == 1 {
		return headline(latest[0])
	}
	var counts [bad + 1]int
	for _, e := range latest {
		counts[levelOf(e)]++
	}
	var parts []string
	for l := bad; l >= aside; l-- {
		if counts[l] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[l], l.word()))
		}
	}
	return fmt.Sprintf("%s %d services: %s", m.level().symbol(), len(latest), strings.Join(parts, ", "))
}

// link leads to the service, or to the dashboard if there are several.
func (m message) link() string {
	if latest := m.latest(); len(latest) == 1 {
		return m.linkTo(latest[0])
	}
	return m.externalURL
}

func (m message) linkTo(e monitor.Event) string {
	if m.externalURL == "" || e.Type == channelTest || e.Problem != "" {
		return m.externalURL
	}
	return m.externalURL + "/services/" + e.Service
}

// acknowledgeURL is empty unless the event is bad news of an incident.
func (m message) acknowledgeURL(e monitor.Event) string {
	if m.externalURL == "" || m.acknowledgeToken == nil || e.Incident == 0 || levelOf(e) != bad {
		return ""
	}
	return m.externalURL + monitor.AcknowledgePath + m.acknowledgeToken(e.Incident)
}

func label(e monitor.Event) string {
	if e.Problem != "" {
		return strings.TrimSpace("Tocsin's " + string(e.Problem) + " " + e.About)
	}
	return clip(oneLine(cmp.Or(e.Title, e.Service)), maxTitleBytes)
}

func headline(e monitor.Event) string {
	l := levelOf(e)
	switch {
	case e.Type == channelTest:
		return "🔔 A test from Tocsin"
	case e.Type == monitor.ProblemRaised:
		return l.symbol() + " " + label(e) + " has a problem"
	case e.Type == monitor.ProblemResolved:
		return l.symbol() + " " + label(e) + " is well again"
	case e.Type == monitor.ServiceUp && e.Reason != "": // it was removed, and has not recovered
		return "🔕 " + label(e) + " is no longer watched"
	case e.Type == monitor.ServiceAcknowledged:
		return l.symbol() + " " + label(e) + " is acknowledged by " + clip(oneLine(e.By), maxTitleBytes/2)
	case e.Type == monitor.MaintenanceStarted:
		return l.symbol() + " " + label(e) + " is in maintenance"
	case e.Type == monitor.MaintenanceEnded:
		return l.symbol() + " " + label(e) + " is out of maintenance"
	case e.Type == monitor.ServiceReminder:
		return l.symbol() + " " + label(e) + " is still down"
	default:
		return l.symbol() + " " + label(e) + " is " + l.word()
	}
}

// period says since when, in full: a message may be read days after it was made.
func period(e monitor.Event) string {
	if e.Restored {
		return "At " + clock(e.At) + ", after Tocsin was restored from a backup"
	}
	if e.Since.IsZero() || e.Type == channelTest {
		return "At " + clock(e.At)
	}
	lasted := monitor.Duration(max(cmp.Or(e.Until, e.At).Sub(e.Since), 0).Round(time.Second))
	switch {
	case e.Type == monitor.MaintenanceStarted:
		return fmt.Sprintf("From %s to %s", clock(e.Since), clock(e.Until))
	case e.Type == monitor.ServiceAcknowledged:
		return "Down since " + clock(e.Since)
	case e.Type == monitor.ProblemResolved, e.Type == monitor.MaintenanceEnded:
		return fmt.Sprintf("It lasted %s, from %s", lasted, clock(e.Since))
	case e.Type == monitor.ServiceUp && e.Incident != 0 && (e.Interrupted || e.Reason != ""):
		return fmt.Sprintf("The incident lasted %s, from %s", lasted, clock(e.Since))
	case e.Type == monitor.ServiceUp && e.Incident != 0:
		return fmt.Sprintf("Was down for %s, from %s", lasted, clock(e.Since))
	case e.Type == monitor.ServiceUp:
		return fmt.Sprintf("Was degraded for %s, from %s", lasted, clock(e.Since))
	case e.Type == monitor.ServiceReminder:
		return fmt.Sprintf("Since %s (%s)", clock(e.Since), lasted)
	default:
		return "Since " + clock(e.Since)
	}
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// oneLine keeps a target's words from posing as further lines of a message, or
// from reversing the rest of one.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

// clip counts bytes, which are never fewer than the characters or UTF-16 units
// that a provider counts.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	const ellipsis = "…"
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
