package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Payload is the JSON of an event as webhooks and the broker carry it.
func (s *Sender) Payload(e monitor.Event) ([]byte, error) {
	return message{events: []monitor.Event{e}, externalURL: s.externalURL}.payload()
}

func (m message) payload() ([]byte, error) {
	type data struct {
		ID             string            `json:"id"`
		Service        string            `json:"service,omitempty"`
		Problem        monitor.Problem   `json:"problem,omitempty"`
		About          string            `json:"about,omitempty"`
		Sequence       int64             `json:"sequence"`
		Incident       int64             `json:"incident,omitempty,string"`
		Reason         string            `json:"reason,omitempty"`
		Title          string            `json:"title,omitempty"`
		Group          string            `json:"group,omitempty"`
		Since          string            `json:"since,omitempty"`
		Until          string            `json:"until,omitempty"`
		URL            string            `json:"url,omitempty"`
		Restored       bool              `json:"restored,omitempty"`
		Labels         map[string]string `json:"labels,omitempty"`
		Runbook        string            `json:"runbook,omitempty"`
		AcknowledgeURL string            `json:"acknowledgeUrl,omitempty"`
		By             string            `json:"by,omitempty"`
		ByLink         bool              `json:"byLink,omitempty"`
	}
	e := m.events[0]
	d := data{
		e.ID, e.Service, e.Problem, e.About, e.Sequence, e.Incident, e.Reason, e.Title, e.Group, "", "", m.link(), e.Restored,
		e.Labels, e.Runbook, m.acknowledgeURL(e), e.By, e.ByLink,
	}
	if !e.Since.IsZero() {
		d.Since = monitor.FormatTime(e.Since)
	}
	if !e.Until.IsZero() {
		d.Until = monitor.FormatTime(e.Until)
	}
	return marshal(struct {
		Type      monitor.EventType `json:"type"`
		Timestamp string            `json:"timestamp"`
		Data      data              `json:"data"`
	}{e.Type, monitor.FormatTime(e.At), d})
}

func checkWebhook(c *monitor.Channel) error {
	if _, err := signingKey(string(c.Secret)); err != nil {
		return err
	}
	return checkAddress(c)
}

func webhookRequest(c *monitor.Channel, m message) (request, error) {
	body, err := m.payload()
	if err != nil {
		return request{}, err
	}
	// The time is the attempt's, as receivers refuse an old one as a replay.
	id, timestamp := m.events[0].ID, strconv.FormatInt(time.Now().Unix(), 10)
	r := newRequest(http.MethodPost, string(c.Webhook), "application/json", body)
	r.header.Set("Webhook-Id", id)
	r.header.Set("Webhook-Timestamp", timestamp)
	if c.Secret != "" {
		key, err := signingKey(string(c.Secret))
		if err != nil {
			return request{}, err
		}
		r.header.Set("Webhook-Signature", sign(key, id, timestamp, body))
	}
	return r, nil
}

func signingKey(secret string) ([]byte, error) {
	encoded, standard := strings.CutPrefix(secret, "whsec_")
	if !standard {
		return []byte(secret), nil
	}
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil || len(key) == 0 {
		return nil, badKey("secret", "what follows whsec_ must be base64")
	}
	return key, nil
}

func sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
