package monitor

import (
	"reflect"
	"slices"

	"github.com/tocsin/tocsin/internal/secret"
)

// Channel is somewhere to send events. One key names its kind and holds its
// address; the other keys are options, and ChannelKinds says which kind takes which.
// The address is secret as a whole, since most addresses are the credential, and
// so is the body, where a custom request often carries its key.
type Channel struct {
	Name string `json:"name" yaml:"-"`

	Webhook      secret.Text `json:"webhook,omitempty"    yaml:"webhook,omitempty"`
	Slack        secret.Text `json:"slack,omitempty"      yaml:"slack,omitempty"`
	Discord      secret.Text `json:"discord,omitempty"    yaml:"discord,omitempty"`
	Teams        secret.Text `json:"teams,omitempty"      yaml:"teams,omitempty"`
	Mattermost   secret.Text `json:"mattermost,omitempty" yaml:"mattermost,omitempty"`
	Telegram     secret.Text `json:"telegram,omitempty"   yaml:"telegram,omitempty"`
	Matrix       secret.Text `json:"matrix,omitempty"     yaml:"matrix,omitempty"`
	Ntfy         secret.Text `json:"ntfy,omitempty"       yaml:"ntfy,omitempty"`
	Gotify       secret.Text `json:"gotify,omitempty"     yaml:"gotify,omitempty"`
	Pushover     secret.Text `json:"pushover,omitempty"   yaml:"pushover,omitempty"`
	PagerDuty    secret.Text `json:"pagerduty,omitempty"  yaml:"pagerduty,omitempty"`
	Alertmanager secret.Text `json:"alertmanager,omitempty" yaml:"alertmanager,omitempty"`
	SMTP         secret.Text `json:"smtp,omitempty"       yaml:"smtp,omitempty"`
	HTTP         secret.Text `json:"http,omitempty"       yaml:"http,omitempty"`
	Apprise      secret.Text `json:"apprise,omitempty"    yaml:"apprise,omitempty"`

	// Secret signs a webhook, or is a mail server's password.
	Secret secret.Text `json:"secret,omitempty" yaml:"secret,omitempty"`
	Token  secret.Text `json:"token,omitempty"  yaml:"token,omitempty"`
	// To is the chat, room, user, tag or comma-separated mail addresses.
	To   string `json:"to,omitempty"   yaml:"to,omitempty"`
	From string `json:"from,omitempty" yaml:"from,omitempty"`
	// Thread is a topic of a Telegram forum.
	Thread int64 `json:"thread,omitempty" yaml:"thread,omitempty"`
	// Mention goes before a message that has bad news, in the provider's own markup.
	Mention string `json:"mention,omitempty" yaml:"mention,omitempty"`
	// ThreadName is the title of the post that each message starts in a Discord forum.
	ThreadName string `json:"threadName,omitempty" yaml:"thread-name,omitempty"`
	// Priority is that of bad news, on the provider's own scale.
	Priority *int   `json:"priority,omitempty" yaml:"priority,omitempty"`
	Sound    string `json:"sound,omitempty"    yaml:"sound,omitempty"`
	Device   string `json:"device,omitempty"   yaml:"device,omitempty"`
	// APIURL replaces the public address of a provider's API.
	APIURL  secret.URL     `json:"apiUrl,omitempty"  yaml:"api-url,omitempty"`
	Method  string         `json:"method,omitempty"  yaml:"method,omitempty"`
	Headers secret.Headers `json:"headers,omitempty" yaml:"headers,omitempty"`
	Body    secret.Text    `json:"body,omitempty"    yaml:"body,omitempty"`
	// GroupWait is how long to gather a burst into one message. Nil is the
	// default, and zero sends at once.
	GroupWait *Duration `json:"groupWait,omitempty" yaml:"group-wait,omitempty"`
	// GroupBy is "group" or a label's name. Outages that share its value are one alert.
	GroupBy string `json:"groupBy,omitempty" yaml:"group-by,omitempty"`
	// Fallback is the channel that gets what this one does not take.
	Fallback string `json:"fallback,omitempty" yaml:"fallback,omitempty"`

	Meta Meta `json:"-" yaml:"-"`
}

// ChannelKind describes one kind of channel, for checks, schemas and forms.
type ChannelKind struct {
	// Key names the kind in YAML and in JSON.
	Key   string
	Title string
	// Value says what goes under Key.
	Value string
	// Required and Optional are the YAML keys of its options.
	Required, Optional []string
	// Field points to the field under Key.
	Field func(*Channel) *secret.Text
}

// Takes reports whether the kind has the option with this YAML key.
func (k ChannelKind) Takes(option string) bool {
	return slices.Contains(k.Required, option) || slices.Contains(k.Optional, option)
}

// ChannelKinds lists every kind of channel.
func ChannelKinds() []ChannelKind {
	type keys = []string
	return []ChannelKind{
		{"webhook", "Webhook", "the URL to post to", nil, keys{"secret", "headers"}, func(c *Channel) *secret.Text { return &c.Webhook }},
		{"slack", "Slack", "the incoming webhook's URL", nil, keys{"mention", "group-wait"}, func(c *Channel) *secret.Text { return &c.Slack }},
		{"discord", "Discord", "the webhook's URL", nil, keys{"mention", "thread-name", "group-wait"}, func(c *Channel) *secret.Text { return &c.Discord }},
		{"teams", "Microsoft Teams", "the workflow's URL", nil, keys{"group-wait"}, func(c *Channel) *secret.Text { return &c.Teams }},
		{"mattermost", "Mattermost", "the incoming webhook's URL", nil, keys{"to", "mention", "group-wait"}, func(c *Channel) *secret.Text { return &c.Mattermost }},
		{"telegram", "Telegram", "the bot's token", keys{"to"}, keys{"thread", "api-url", "group-wait"}, func(c *Channel) *secret.Text { return &c.Telegram }},
		{"matrix", "Matrix", "the homeserver's URL", keys{"token", "to"}, keys{"group-wait"}, func(c *Channel) *secret.Text { return &c.Matrix }},
		{"ntfy", "ntfy", "the topic's URL", nil, keys{"token", "priority", "group-wait"}, func(c *Channel) *secret.Text { return &c.Ntfy }},
		{"gotify", "Gotify", "the server's URL", keys{"token"}, keys{"priority", "group-wait"}, func(c *Channel) *secret.Text { return &c.Gotify }},
		{"pushover", "Pushover", "the application's token", keys{"to"}, keys{"priority", "sound", "device", "api-url", "group-wait"}, func(c *Channel) *secret.Text { return &c.Pushover }},
		{"pagerduty", "PagerDuty", "the integration key", nil, keys{"api-url", "group-by"}, func(c *Channel) *secret.Text { return &c.PagerDuty }},
		{"alertmanager", "Alertmanager", "the server's URL", nil, keys{"headers"}, func(c *Channel) *secret.Text { return &c.Alertmanager }},
		{"smtp", "Mail", "smtp://user:password@host:587 or smtps://…", keys{"from", "to"}, keys{"secret", "group-wait"}, func(c *Channel) *secret.Text { return &c.SMTP }},
		{"http", "Custom request", "the URL, as a template", nil, keys{"method", "headers", "body"}, func(c *Channel) *secret.Text { return &c.HTTP }},
		{"apprise", "Apprise", "the API's /notify/KEY URL", nil, keys{"to", "headers", "group-wait"}, func(c *Channel) *secret.Text { return &c.Apprise }},
	}
}

// Kind returns the first kind whose key is set, and the value under that key.
// Both are zero if there is none.
func (c *Channel) Kind() (kind ChannelKind, address string) {
	for _, k := range ChannelKinds() {
		if address := *k.Field(c); address != "" {
			return k, string(address)
		}
	}
	return ChannelKind{}, ""
}

// SecretFields has Pushover's recipient, which is a user's key.
func (c *Channel) SecretFields() map[string]*string {
	if c.Pushover == "" {
		return nil
	}
	return map[string]*string{"to": &c.To}
}

// SendsLike reports whether two channels send the same messages to the same place.
func (c *Channel) SendsLike(other *Channel) bool {
	a, b := *c, *other
	a.Name, a.Fallback, a.Meta = b.Name, b.Fallback, b.Meta
	return reflect.DeepEqual(a, b)
}
