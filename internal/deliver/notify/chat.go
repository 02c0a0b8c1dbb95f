package notify

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// The most text that each provider takes in one message.
const (
	slackLimit      = 4000 // past this it splits the message, through any markup
	discordLimit    = 4096 // an embed's description
	mattermostLimit = 16383
	telegramLimit   = 4096
	teamsLimit      = 4000  // keeps the card around it under 28 KB
	matrixLimit     = 12000 // sent twice and JSON-escaped, in an event of 64 KiB
)

func slackRequest(c *monitor.Channel, m message) (request, error) {
	mention := m.mention(c)
	return jsonRequest(http.MethodPost, string(c.Slack), object{
		"text":         mention + m.text(slackMarkup(), slackLimit-len(mention)),
		"unfurl_links": false,
		"unfurl_media": false,
	})
}

func mattermostRequest(c *monitor.Channel, m message) (request, error) {
	mention := m.mention(c)
	post := object{"text": mention + m.text(markdownMarkup(), mattermostLimit-len(mention))}
	setIf(post, "channel", c.To)
	return jsonRequest(http.MethodPost, string(c.Mattermost), post)
}

// discordVersion matches the start of a webhook's path. The address that Discord hands
// out names no version, and so gets one that counts its retry times in milliseconds.
var discordVersion = regexp.MustCompile(`/api(/v\d)?/webhooks/`)

// discordRequest keeps the events in an embed, where a mention calls nobody.
func discordRequest(c *monitor.Channel, m message) (request, error) {
	post := object{
		"embeds": []object{{
			"description": m.text(markdownMarkup(), discordLimit),
			"color":       [...]int{0x0969da, 0x2da44e, 0xd4a72c, 0xcf222e}[m.level()],
		}},
		"allowed_mentions": object{"parse": []string{}},
	}
	if mention := m.mention(c); mention != "" {
		post["content"] = mention
		post["allowed_mentions"] = object{"parse": []string{"users", "roles", "everyone"}}
	}
	setIf(post, "thread_name", clip(oneLine(c.ThreadName), 100))
	// Without wait, Discord answers 204 even for a message that it then fails to save.
	return jsonRequest(http.MethodPost, withQuery(discordVersion.ReplaceAllString(string(c.Discord), "/api/v10/webhooks/"), url.Values{"wait": {"true"}}), post)
}

// teamsRequest writes text runs, the one element of a card that reads no Markdown.
func teamsRequest(c *monitor.Channel, m message) (request, error) {
	block := func(run object, spacing string) object {
		run["type"] = "TextRun"
		return object{"type": "RichTextBlock", "spacing": spacing, "inlines": []object{run}}
	}
	color := [...]string{"Accent", "Good", "Warning", "Attention"}[m.level()]
	blocks := []object{block(object{"text": m.subject(), "weight": "Bolder", "size": "Medium", "color": color}, "None")}
	for paragraph := range strings.SplitSeq(m.body(plain(), teamsLimit), "\n\n") {
		spacing := "Default"
		for line := range strings.SplitSeq(paragraph, "\n") {
			blocks = append(blocks, block(object{"text": line}, spacing))
			spacing = "None"
		}
	}
	card := object{
		"$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
		"type":    "AdaptiveCard", "version": "1.4", "body": blocks, "msteams": object{"width": "Full"},
	}
	if link := m.link(); link != "" {
		actions := []object{{"type": "Action.OpenUrl", "title": "Open in Tocsin", "url": link}}
		if latest := m.latest(); len(latest) == 1 && m.acknowledgeURL(latest[0]) != "" { // A text run makes no link of an address.
			actions = append(actions, object{"type": "Action.OpenUrl", "title": "Acknowledge", "url": m.acknowledgeURL(latest[0])})
		}
		card["actions"] = actions
	}
	return jsonRequest(http.MethodPost, string(c.Teams), object{
		"type":        "message",
		"attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}},
	})
}

var telegramToken = regexp.MustCompile(`^\d+:[\w-]+$`)

func checkTelegram(c *monitor.Channel) error {
	if !telegramToken.MatchString(string(c.Telegram)) {
		return badKey("telegram", "not a bot's token, which looks like 123456:ABC-def")
	}
	return nil
}

func telegramRequest(c *monitor.Channel, m message) (request, error) {
	post := object{
		"chat_id": c.To, "text": m.text(htmlMarkup(), telegramLimit), "parse_mode": "HTML",
		"link_preview_options": object{"is_disabled": true},
	}
	setIf(post, "message_thread_id", c.Thread)
	api := cmp.Or(string(c.APIURL), "https://api.telegram.org")
	return jsonRequest(http.MethodPost, under(api, "/bot"+string(c.Telegram)+"/sendMessage"), post)
}

func checkMatrix(c *monitor.Channel) error {
	if !strings.HasPrefix(c.To, "!") {
		return badKey("to", "use the room's internal id, which starts with !, not its alias")
	}
	return checkAddress(c)
}

func matrixRequest(c *monitor.Channel, m message) (request, error) {
	// The homeserver drops a repeat of a transaction id, so a retry posts once. Some do
	// so across rooms, so the id differs for each.
	transaction := fmt.Sprintf("%x", sha256.Sum256([]byte(c.To+"\n"+m.id())))[:32]
	path := "/_matrix/client/v3/rooms/" + url.PathEscape(c.To) + "/send/m.room.message/" + transaction
	r, err := jsonRequest(http.MethodPut, under(string(c.Matrix), path), object{
		"msgtype":        "m.text",
		"body":           m.text(plain(), matrixLimit),
		"format":         "org.matrix.custom.html",
		"formatted_body": strings.ReplaceAll(m.text(htmlMarkup(), matrixLimit), "\n", "<br>"),
		"m.mentions":     object{}, // turns off the search for @room and names in the text
	})
	r.header.Set("Authorization", "Bearer "+string(c.Token))
	return r, err
}
