package notify

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// The most text that each provider takes in one message.
const (
	ntfyLimit         = 4000 // from 4,096 bytes it makes an attachment
	gotifyLimit       = 8000 // it has no limit, but a phone's screen has
	pushoverLimit     = 1024
	pushoverLinkLimit = 512
	pagerDutyLimit    = 1024
	appriseLimit      = 4000 // Apprise shortens it again for each service
)

// priority is the channel's for an outage. Other news is never louder than usual.
func (m message) priority(c *monitor.Channel, usual, urgent int) int {
	if c.Priority != nil {
		urgent = *c.Priority
	}
	if m.level() == bad {
		return urgent
	}
	return min(usual, urgent)
}

func checkNtfy(c *monitor.Channel) error {
	if u, err := url.Parse(string(c.Ntfy)); err == nil && u.Host != "" && strings.Trim(u.Path, "/") == "" {
		return badKey("ntfy", "end the URL with the topic, as in https://ntfy.sh/TOPIC")
	}
	return cmp.Or(checkAddress(c), checkPriority(c, 1, 5))
}

// ntfyRequest uses the query, since a header cannot be trusted to carry UTF-8.
func ntfyRequest(c *monitor.Channel, m message) (request, error) {
	query := url.Values{"title": {m.subject()}, "priority": {strconv.Itoa(m.priority(c, 3, 4))}}
	if link := m.link(); link != "" {
		query.Set("click", link)
	}
	address := withQuery(strings.TrimRight(string(c.Ntfy), "/"), query)
	r := newRequest(http.MethodPost, address, "text/plain; charset=utf-8", []byte(m.body(plain(), ntfyLimit)))
	if c.Token != "" {
		r.header.Set("Authorization", "Bearer "+string(c.Token))
	}
	return r, nil
}

func checkGotify(c *monitor.Channel) error { return cmp.Or(checkAddress(c), checkPriority(c, 0, 10)) }

func gotifyRequest(c *monitor.Channel, m message) (request, error) {
	extras := object{"client::display": object{"contentType": "text/plain"}}
	if link := m.link(); link != "" {
		extras["client::notification"] = object{"click": object{"url": link}}
	}
	r, err := jsonRequest(http.MethodPost, under(string(c.Gotify), "/message"), object{
		"title": m.subject(), "message": m.body(plain(), gotifyLimit), "priority": m.priority(c, 5, 8), "extras": extras,
	})
	r.header.Set("X-Gotify-Key", string(c.Token))
	return r, err
}

func checkKey(c *monitor.Channel) error {
	if kind, key := c.Kind(); strings.ContainsAny(key, "/ ") {
		return badKey(kind.Key, "give %s here; another server's address goes under api-url", kind.Value)
	}
	return nil
}

func checkPushover(c *monitor.Channel) error { return cmp.Or(checkKey(c), checkPriority(c, -2, 2)) }

func pushoverRequest(c *monitor.Channel, m message) (request, error) {
	priority := m.priority(c, 0, 1)
	post := object{
		"token": string(c.Pushover), "user": c.To, "title": m.subject(), "message": m.body(plain(), pushoverLimit),
		"priority": priority, "timestamp": m.events[len(m.events)-1].At.Unix(),
	}
	if priority == 2 { // an emergency is refused unless it says how to repeat
		post["retry"], post["expire"] = 60, 3600
	}
	if link := m.link(); len(link) <= pushoverLinkLimit {
		setIf(post, "url", link)
	}
	setIf(post, "sound", c.Sound)
	setIf(post, "device", c.Device)
	return jsonRequest(http.MethodPost, under(cmp.Or(string(c.APIURL), "https://api.pushover.net"), "/1/messages.json"), post)
}

// appriseRequest cannot know where its text will land, so it disarms mentions.
func appriseRequest(c *monitor.Channel, m message) (request, error) {
	post := object{
		"title":  noMention(m.subject()),
		"body":   m.body(markup{noMention, noMention, noMention, plain().link}, appriseLimit),
		"type":   [...]string{"info", "success", "warning", "failure"}[m.level()],
		"format": "text",
	}
	setIf(post, "tag", c.To)
	return jsonRequest(http.MethodPost, string(c.Apprise), post)
}
