package notify

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

func TestCheckNamesTheKeyAtFaultAndNoSecret(t *testing.T) {
	const hook = "https://hooks.test/" + hidden
	type channel = monitor.Channel
	for _, c := range []struct {
		channel   channel
		key, says string
	}{
		{channel{}, "", "no kind"},
		{channel{Webhook: hook, Slack: hook}, "slack", "one kind"},
		{channel{Slack: "hooks.test/" + hidden}, "slack", "not a URL"},
		{channel{Slack: hook + "\n"}, "slack", "line break"},
		{channel{Slack: secret.Text(hook + strings.Repeat("a", maxValueBytes))}, "slack", "longer"},
		{channel{Slack: hook, Secret: hidden}, "secret", "does not take"},
		{channel{Slack: hook, GroupWait: new(monitor.Duration(monitor.Day))}, "group-wait", "10m"},
		{channel{Webhook: hook, Secret: "whsec_" + hidden + "!"}, "secret", "base64"},
		{channel{Webhook: hook, Headers: map[string]string{"X": hidden + "\r\nY: z"}}, "headers", "line break"},
		{channel{Telegram: "1:" + hidden}, "to", "needs"},
		{channel{Telegram: hook, To: "1"}, "telegram", "token"},
		{channel{Matrix: hook, Token: hidden, To: "#ops:x"}, "to", "internal id"},
		{channel{Ntfy: "https://ntfy.test/"}, "ntfy", "topic"},
		{channel{Ntfy: hook, Priority: new(6)}, "priority", "1 to 5"},
		{channel{PagerDuty: hook}, "pagerduty", "integration key"},
		{channel{SMTP: "smtp://u:" + hidden + "/x@h", From: "a@x", To: "b@x"}, "smtp", "percent-encode"},
		{channel{SMTP: "smtp://h?tls=maybe", From: "a@x", To: "b@x"}, "smtp", "tls=off"},
		{channel{SMTP: "smtp://h", From: "a@x", To: "b@x c@x"}, "to", "commas"},
		{channel{HTTP: "https://{{.Reason}}/"}, "http", "host"},
		{channel{HTTP: "https://x.test{{.Reason}}"}, "http", "host"},
		{channel{HTTP: hook, Body: `{"r": {{.Reason}}}`}, "body", "inside quotes"},
		{channel{HTTP: hook, Body: `{{if .Resolved}}{{.Raeson}}{{end}}`}, "body", "Raeson"},
		{channel{HTTP: hook, Body: `{{range 9999999999}}x{{end}}`}, "body", "no loop"},
		{channel{HTTP: hook, Body: `{{urlquery .Reason}}`}, "body", "escaped for you"},
		{channel{HTTP: hook, Method: "YELL"}, "method", "POST"},
	} {
		err, ok := errors.AsType[*KeyError](Check(&c.channel))
		if !ok || err.Key != c.key || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), hidden) {
			t.Errorf("got %v, want %q about %q", err, c.says, c.key)
		}
	}
}

func TestAMaskedChannelShowsNoSecretAndSavesBackUnchanged(t *testing.T) {
	for kind, stored := range httpChannels("https://x.test") {
		shown := secret.Masked(stored)
		if text, err := json.Marshal(shown); err != nil || strings.Contains(string(text), hidden) {
			t.Errorf("%s: %s, %v", kind, text, err)
		}
		shown, _ = secret.Keep(shown, stored, func(*monitor.Channel) string { return "" })
		if diff := cmp.Diff(httpChannels("https://x.test")[kind], shown); diff != "" {
			t.Errorf("%s: %s", kind, diff)
		}
	}
}
