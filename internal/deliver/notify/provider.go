package notify

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// provider is what sets one kind of channel apart.
type provider struct {
	check func(*monitor.Channel) error
	// build is nil for mail, the one kind that is not HTTP.
	build func(*monitor.Channel, message) ([]request, error)
}

// one is build for a provider that takes a message in one request.
func one(build func(*monitor.Channel, message) (request, error)) func(*monitor.Channel, message) ([]request, error) {
	return func(c *monitor.Channel, m message) ([]request, error) {
		r, err := build(c, m)
		return []request{r}, err
	}
}

// providerOf needs a channel that has a kind.
func providerOf(c *monitor.Channel) provider {
	kind, _ := c.Kind()
	return map[string]provider{
		"webhook":      {checkWebhook, one(webhookRequest)},
		"slack":        {checkAddress, one(slackRequest)},
		"discord":      {checkAddress, one(discordRequest)},
		"teams":        {checkAddress, one(teamsRequest)},
		"mattermost":   {checkAddress, one(mattermostRequest)},
		"telegram":     {checkTelegram, one(telegramRequest)},
		"matrix":       {checkMatrix, one(matrixRequest)},
		"ntfy":         {checkNtfy, one(ntfyRequest)},
		"gotify":       {checkGotify, one(gotifyRequest)},
		"pushover":     {checkPushover, one(pushoverRequest)},
		"pagerduty":    {checkKey, pagerDutyRequests},
		"alertmanager": {checkAddress, alertmanagerRequests},
		"apprise":      {checkAddress, one(appriseRequest)},
		"http":         {checkCustom, one(customRequest)},
		"smtp":         {checkMail, nil},
	}[kind.Key]
}

type request struct {
	method, url string
	header      http.Header
	body        []byte
}

type object = map[string]any

func newRequest(method, address, contentType string, body []byte) request {
	return request{method, address, http.Header{"Content-Type": {contentType}}, body}
}

func jsonRequest(method, address string, value any) (request, error) {
	body, err := marshal(value)
	return newRequest(method, address, "application/json", body), err
}

// marshal leaves <, > and & as they are: conditions are full of them, and their
// escapes would count sixfold against a provider's size limit.
func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// withQuery adds parameters to those that the address already has.
func withQuery(address string, query url.Values) string {
	address, _, _ = strings.Cut(address, "#")
	if strings.Contains(address, "?") {
		return address + "&" + query.Encode()
	}
	return address + "?" + query.Encode()
}

func under(base, path string) string { return strings.TrimRight(base, "/") + path }

// setIf sets a key for which a provider refuses an empty value.
func setIf[T comparable](o object, key string, value T) {
	var zero T
	if value != zero {
		o[key] = value
	}
}
