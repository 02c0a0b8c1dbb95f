package notify

import (
	"encoding/json"
	"encoding/xml"
	"net/url"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

func TestATemplatesValuesArriveIntactWhereverTheyLand(t *testing.T) {
	e := down("api")
	e.Reason = "line one\nsays \"no\" \\ & <b> 50% a+b=c ?#/ Größe 🚨"
	fromJSON := func(r received) (text string, err error) {
		var v struct{ R string }
		err = json.Unmarshal([]byte(r.body), &v)
		return v.R, err
	}
	for name, c := range map[string]struct {
		path, body, contentType, method string
		read                            func(received) (string, error)
	}{
		"JSON":          {"", `{"r": "{{.Reason}}", "n": {{.Sequence}}, "ok": {{.Resolved}}}`, "", "POST", fromJSON},
		"JSON, branch":  {"", `{{if .Resolved}}{}{{else}}{"r":"{{.Reason}}"}{{end}}`, "", "POST", fromJSON},
		"JSON, by type": {"", `{"r": "{{.Reason}}"}`, "Application/Vnd.X+JSON; charset=utf-8", "POST", fromJSON},
		"form": {"", `to=me&r={{.Reason}}`, "", "POST", func(r received) (string, error) {
			form, err := url.ParseQuery(r.body)
			return form.Get("r"), err
		}},
		"XML": {"", `<r>{{.Reason}}</r>`, "", "POST", func(r received) (text string, err error) {
			err = xml.Unmarshal([]byte(r.body), &text)
			return text, err
		}},
		"text":  {"", `{{.Reason}}`, "", "POST", func(r received) (string, error) { return r.body, nil }},
		"query": {"/?r={{.Reason}}", "", "", "GET", func(r received) (string, error) { return r.URL.Query().Get("r"), nil }},
		"path":  {"/{{.Reason}}", "", "", "GET", func(r received) (string, error) { return r.URL.Path[1:], nil }},
	} {
		r := capture(t, func(base string) *monitor.Channel {
			channel := &monitor.Channel{HTTP: secret.Text(base + c.path), Body: secret.Text(c.body)}
			if c.contentType != "" {
				channel.Headers = map[string]string{"content-type": c.contentType}
			}
			return channel
		}, e)
		if got, err := c.read(r); err != nil || got != e.Reason || r.Method != c.method {
			t.Errorf("%s: %s %q, %v", name, r.Method, got, err)
		}
	}
}
