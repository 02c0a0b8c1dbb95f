package gatus

import (
	"cmp"
	"strings"

	"github.com/tocsin/tocsin/internal/importer"
)

// fill writes a provider's settings as a channel, and reports whether there is such a kind.
func fill(kind string, b *block, channel *importer.Entry) bool {
	// Each pair is one of our keys and one of Gatus's.
	carry := func(pairs ...string) {
		for i := 0; i < len(pairs); i += 2 {
			if key := pairs[i]; key == "priority" || key == "thread" {
				channel.SetNumber(key, b.text(pairs[i+1]))
			} else {
				channel.Set(key, b.text(pairs[i+1]))
			}
		}
	}
	switch kind {
	case "slack":
		carry("slack", "webhook-url")
	case "discord":
		carry("discord", "webhook-url", "mention", "message-content")
	case "teams-workflows":
		carry("teams", "webhook-url")
	case "teams":
		carry("teams", "webhook-url")
		b.note("tocsin sends an Adaptive Card, as Teams workflows expect: replace the URL if it is a retired Office 365 connector's")
	case "mattermost":
		carry("mattermost", "webhook-url", "to", "channel")
	case "telegram":
		carry("telegram", "token", "to", "id", "thread", "topic-id", "api-url", "api-url")
	case "pagerduty":
		carry("pagerduty", "integration-key")
	case "gotify":
		carry("gotify", "server-url", "token", "token")
		priority(b, channel, "5")
	case "pushover":
		carry("pushover", "application-token", "to", "user-key", "sound", "sound", "device", "device")
		priority(b, channel, "0")
	case "matrix":
		channel.Set("matrix", cmp.Or(b.text("server-url"), "https://matrix-client.matrix.org"))
		carry("token", "access-token", "to", "internal-room-id")
	case "ntfy":
		channel.Set("ntfy", strings.TrimRight(cmp.Or(b.text("url"), "https://ntfy.sh"), "/")+"/"+b.text("topic"))
		carry("token", "token")
		priority(b, channel, "3")
	case "email":
		mail(b, channel)
	case "googlechat", "rocketchat":
		importer.TextWebhook(channel, b.text("webhook-url"))
	case "n8n", "zapier":
		carry("webhook", "webhook-url")
		b.note("the workflow now gets tocsin's event, whose fields differ from Gatus's")
	case "custom":
		custom(b, channel)
	default:
		return false
	}
	return true
}

// priority writes Gatus's default out, since ours is louder. Gatus takes 0 for unset too.
func priority(b *block, channel *importer.Entry, usual string) {
	given := b.text("priority")
	if given == "" || given == "0" {
		given = usual
	}
	channel.SetNumber("priority", given)
}

func mail(b *block, channel *importer.Entry) {
	from, user, password, port := b.text("from"), b.text("username"), b.text("password"), b.text("port")
	user = cmp.Or(user, from)
	if password == "" {
		user = ""
	}
	server := importer.MailServer(port == "465", user, b.text("host"), port)
	if b.child("client").flag("insecure", false) {
		server += "?tls=insecure"
	}
	if isReference(port) {
		b.note("if the port is 465, change smtp:// to smtps://")
	}
	channel.Set("smtp", server)
	channel.Set("secret", password)
	channel.Set("from", from)
	channel.Set("to", b.text("to"))
}

func custom(b *block, channel *importer.Entry) {
	words := b.child("placeholders").child("ALERT_TRIGGERED_OR_RESOLVED")
	address, body := b.text("url"), b.text("body")
	word := func(state string) string {
		if !words.has(state) {
			return state
		}
		text := words.text(state)
		// Gatus left a line break raw inside a JSON string, which some receivers forgive.
		if strings.HasPrefix(strings.TrimSpace(body), "{") {
			text = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(text)
		}
		return importer.Template(text)
	}
	placeholders := strings.NewReplacer(
		"[ENDPOINT_NAME]", "{{.Title}}", "[ENDPOINT_GROUP]", "{{.Group}}", "[ENDPOINT_URL]", "{{.Link}}",
		"[ALERT_DESCRIPTION]", "{{.Summary}}", "[RESULT_ERRORS]", "{{.Reason}}", "[RESULT_CONDITIONS]", "{{.Reason}}",
		"[ALERT_TRIGGERED_OR_RESOLVED]", "{{if .Resolved}}"+word("RESOLVED")+"{{else}}"+word("TRIGGERED")+"{{end}}",
	)
	for _, change := range [][2]string{
		{"[ENDPOINT_URL]", "the link to the service's page, as the address that is checked may hold a secret"},
		{"[ALERT_DESCRIPTION]", "a line that says what happened"},
		{"[RESULT_CONDITIONS]", "the reason of the failure"},
	} {
		if strings.Contains(address+body, change[0]) {
			b.note("%s becomes %s", change[0], change[1])
		}
	}
	channel.Set("http", placeholders.Replace(importer.Template(address)))
	channel.Set("method", cmp.Or(b.text("method"), "GET"))
	copyHeaders(b.child("headers"), channel)
	channel.Set("body", placeholders.Replace(importer.Template(body)))
}
