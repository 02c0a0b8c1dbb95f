package kuma

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/importer"
)

// notification is a provider's settings on their way to being a channel.
type notification struct {
	row
	channel importer.Entry
	used    map[string]bool
	note    func(format string, args ...any)
}

func (s *Source) notifications() {
	var titles []importer.Titled
	for _, r := range s.tables["notification"] {
		titles = append(titles, importer.Titled{Title: r.word("name")})
	}
	for i, name := range importer.Names(titles) {
		r := s.tables["notification"][i]
		subject := fmt.Sprintf("notification %q (%d)", r.raw("name"), r.id("id"))
		var settings map[string]any
		if r.decode("config", &settings) != nil {
			s.Note(subject, "not carried over, so NO ALERT goes there: its settings are not JSON")
			continue
		}
		n := &notification{row: newRow(settings), used: map[string]bool{}, note: func(format string, args ...any) { s.Note(subject, format, args...) }}
		prefix := n.fill()
		if prefix == "" {
			n.note("not carried over, so NO ALERT goes there: tocsin has no %q channel; an http or apprise channel may reach it", n.raw("type"))
			continue
		}
		if !s.AddChannel(subject, name, &n.channel) {
			continue
		}
		s.channels[r.id("id")] = name
		// The settings also keep the fields of any other provider that was tried in the form.
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			ours := slices.ContainsFunc(strings.Fields(prefix), func(p string) bool { return strings.HasPrefix(fieldName(key), p) })
			if text := n.raw(key); ours && !n.used[fieldName(key)] && text != "" && text != "false" && text != "0" {
				n.note("not carried over: %q", key)
			}
		}
	}
}

func (n *notification) take(key string) string {
	n.used[fieldName(key)] = true
	return n.word(key)
}

// carry takes pairs of one of our keys and one of Kuma's.
func (n *notification) carry(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		if key, value := pair[0], n.take(pair[1]); key == "priority" || key == "thread" {
			n.channel.SetNumber(key, value)
		} else {
			n.channel.Set(key, value)
		}
	}
}

// fill returns how the names of the provider's fields start, or "" for one that has no channel here.
func (n *notification) fill() (prefixes string) {
	switch kind := n.raw("type"); kind {
	case "slack":
		n.carry("slack", "slackwebhookURL")
		if n.take("slackchannelnotify") == "true" {
			n.channel.Set("mention", "<!channel>")
		}
	case "discord":
		n.carry("discord", "discordWebhookUrl", "mention", "discordPrefixMessage")
		switch n.take("discordChannelType") {
		case "createNewForumPost":
			n.carry("thread-name", "postName")
		case "postToThread":
			n.channel.Set("discord", n.channel.Get("discord")+"?thread_id="+n.take("threadId"))
		}
	case "teams":
		n.carry("teams", "webhookUrl")
	case "telegram":
		n.carry("telegram", "telegramBotToken", "to", "telegramChatID", "thread", "telegramMessageThreadID", "api-url", "telegramServerUrl")
	case "mattermost":
		n.carry("mattermost", "mattermostWebhookUrl")
		n.channel.Set("to", strings.ToLower(n.take("mattermostchannel")))
	case "gotify":
		n.carry("gotify", "gotifyserverurl", "token", "gotifyapplicationToken", "priority", "gotifyPriority")
	case "PagerDuty":
		n.carry("pagerduty", "pagerdutyIntegrationKey")
		if base, found := strings.CutSuffix(n.word("pagerdutyIntegrationUrl"), "/v2/enqueue"); found {
			n.take("pagerdutyIntegrationUrl")
			n.channel.Set("api-url", strings.TrimPrefix(base, "https://events.pagerduty.com"))
		}
	case "pushover":
		n.carry("pushover", "pushoverapptoken", "to", "pushoveruserkey", "priority", "pushoverpriority", "sound", "pushoversounds", "device", "pushoverdevice")
	case "matrix":
		n.carry("matrix", "homeserverUrl", "token", "accessToken", "to", "internalRoomId")
	case "ntfy":
		n.ntfy()
	case "smtp":
		n.mail()
		return "smtp custom htmlbody"
	case "webhook":
		n.webhook()
	case "GoogleChat":
		importer.TextWebhook(&n.channel, n.take("googleChatWebhookURL"))
	case "rocket.chat":
		importer.TextWebhook(&n.channel, n.take("rocketwebhookURL"))
		return "rocket"
	default:
		return ""
	}
	return fieldName(n.raw("type"))
}

func (n *notification) ntfy() {
	server := strings.TrimRight(cmp.Or(n.take("ntfyserverurl"), "https://ntfy.sh"), "/")
	switch n.take("ntfyAuthenticationMethod") {
	case "usernamePassword":
		server = importer.WithPassword(server, n.raw("ntfyusername"), n.raw("ntfypassword"))
	case "accessToken":
		defer n.carry("token", "ntfyaccesstoken")
	}
	n.used["ntfyusername"], n.used["ntfypassword"], n.used["ntfyaccesstoken"] = true, true, true
	n.channel.Set("ntfy", server+"/"+n.take("ntfytopic"))
	// Unless it is told otherwise, Kuma sends an outage one step above the usual priority.
	usual, _ := strconv.Atoi(n.take("ntfyPriority"))
	down, _ := strconv.Atoi(n.take("ntfyPriorityDown"))
	n.channel.SetNumber("priority", strconv.Itoa(cmp.Or(down, min(cmp.Or(usual, 4)+1, 5))))
}

func (n *notification) mail() {
	server := importer.MailServer(n.take("smtpSecure") == "true", n.take("smtpUsername"), n.take("smtpHost"), n.take("smtpPort"))
	if insecure := n.take("smtpIgnoreTLSError") == "true"; n.take("smtpIgnoreSTARTTLS") == "true" && !n.is("smtpSecure") {
		server += "?tls=off"
	} else if insecure {
		server += "?tls=insecure"
	}
	n.channel.Set("smtp", server)
	if n.take("smtpPassword") != "" {
		n.channel.Set("secret", n.text("smtpPassword"))
	}
	n.carry("from", "smtpFrom")
	to := slices.DeleteFunc([]string{n.take("smtpTo"), n.take("smtpCC")}, func(list string) bool { return list == "" })
	n.channel.Set("to", strings.ReplaceAll(strings.Join(to, ", "), ";", ","))
}

var liquid = regexp.MustCompile(`\{\{\s*([^{}]*?)\s*\}\}|\{%`)

func (n *notification) webhook() {
	defer func() {
		if copyHeaders(n.row, "webhookAdditionalHeaders", &n.channel) {
			n.take("webhookAdditionalHeaders")
		}
	}()
	if n.take("webhookContentType") == "custom" {
		complete := true
		body := liquid.ReplaceAllStringFunc(n.text("webhookCustomBody"), func(tag string) string {
			action := map[string]string{
				"msg": "{{.Message}}", "name": "{{.Title}}", "monitorJSON.name": "{{.Title}}", "monitorJSON['name']": "{{.Title}}",
				"status": "{{.Status}}", "heartbeatJSON.msg": "{{.Reason}}", "heartbeatJSON['msg']": "{{.Reason}}",
			}[liquid.FindStringSubmatch(tag)[1]]
			complete = complete && action != ""
			return action
		})
		if complete {
			n.take("webhookCustomBody")
			n.channel.Set("http", importer.Template(n.take("webhookURL")))
			n.channel.Set("body", body)
			return
		}
	}
	n.carry("webhook", "webhookURL")
	n.note("the receiver now gets a POST of tocsin's event, whose fields differ from Kuma's; an http channel can send a body of your own")
}
