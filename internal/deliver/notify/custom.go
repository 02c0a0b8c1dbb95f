package notify

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const customLimit = 2000

// fields is what the templates of a custom request see.
type fields struct {
	ID, Type, Service, Title, Group, Status, Reason string
	At, Since, Link, Summary, Message               string
	Runbook, AcknowledgeURL, By                     string
	Labels                                          map[string]string
	Problem, About                                  string
	Sequence, Incident                              int64
	Resolved                                        bool
}

func (m message) fields() fields {
	e := m.events[0]
	return fields{
		ID: e.ID, Type: string(e.Type), Service: cmp.Or(e.Service, "tocsin"), Title: cmp.Or(e.Title, e.Service, label(e)), Group: e.Group,
		Problem: string(e.Problem), About: e.About, Runbook: e.Runbook, AcknowledgeURL: m.acknowledgeURL(e), By: e.By, Labels: e.Labels,
		Status: string(levelOf(e).status()), Reason: e.Reason,
		At: monitor.FormatTime(e.At), Since: monitor.FormatTime(cmp.Or(e.Since, e.At)),
		Link: m.link(), Summary: m.subject(), Message: m.text(plain(), customLimit),
		Sequence: e.Sequence, Incident: e.Incident, Resolved: e.Ends(),
	}
}

func sample(t monitor.EventType) message {
	return message{events: []monitor.Event{{
		ID: "id", Type: t, At: time.Unix(0, 0), Service: "service", Group: "group", Reason: "reason", Sequence: 1, Incident: 1,
	}}}
}

// fixedHost matches a URL in which no value could choose who is called.
var fixedHost = regexp.MustCompile(`^(?i:https?)://[^/?#{]+([/?#]|$)`)

func checkCustom(c *monitor.Channel) error {
	if !fixedHost.MatchString(string(c.HTTP)) {
		return badKey("http", "not a URL that starts with http:// or https:// and a host written out in full")
	}
	methods := []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	if c.Method != "" && !slices.Contains(methods, strings.ToUpper(c.Method)) {
		return badKey("method", "use one of %s", strings.Join(methods, ", "))
	}
	for _, t := range []monitor.EventType{monitor.ServiceDown, monitor.ServiceUp, monitor.ServiceDegraded, monitor.ServiceReminder} {
		r, err := customRequest(c, sample(t))
		if err != nil {
			return err
		}
		if err := checkURL("http", r.url); err != nil {
			return err
		}
		if len(r.body) > 0 && isJSON(r.header.Get("Content-Type")) && !json.Valid(r.body) {
			return badKey("body", `not valid JSON for a %s event: put text inside quotes, as in "{{.Reason}}"`, t)
		}
	}
	return nil
}

func customRequest(c *monitor.Channel, m message) (request, error) {
	values := m.fields()
	address, err := fill(string(c.HTTP), values, escapeURL)
	if err != nil {
		return request{}, &KeyError{"http", err}
	}
	if c.Body == "" {
		return request{method: cmp.Or(strings.ToUpper(c.Method), http.MethodGet), url: address}, nil
	}
	contentType, err := customType(c)
	if err != nil {
		return request{}, &KeyError{"body", err}
	}
	body, err := fill(string(c.Body), values, escapeFor(contentType))
	if err != nil {
		return request{}, &KeyError{"body", err}
	}
	return newRequest(cmp.Or(strings.ToUpper(c.Method), http.MethodPost), address, contentType, []byte(body)), nil
}

var (
	jsonShape = regexp.MustCompile(`^(\{|\[\s*[{"])`)
	formShape = regexp.MustCompile(`^[\w.\[\]-]+=\S*$`)
)

// customType goes by a sample, so that no real value can change how it is escaped.
func customType(c *monitor.Channel) (string, error) {
	for name, value := range c.Headers {
		if strings.EqualFold(name, "Content-Type") {
			return value, nil
		}
	}
	body, err := fill(string(c.Body), sample(monitor.ServiceDown).fields(), escapeURL)
	switch body = strings.TrimSpace(body); {
	case jsonShape.MatchString(body):
		return "application/json", err
	case strings.HasPrefix(body, "<"):
		return "application/xml", err
	case formShape.MatchString(body):
		return "application/x-www-form-urlencoded", err
	default:
		return "text/plain; charset=utf-8", err
	}
}

func isJSON(contentType string) bool {
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	mediaType = strings.TrimSpace(mediaType)
	return strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
}

func escapeFor(contentType string) escaper {
	switch t := strings.ToLower(contentType); {
	case strings.Contains(t, "json"):
		return escapeJSON
	case strings.Contains(t, "x-www-form-urlencoded"):
		return escapeURL
	case strings.Contains(t, "xml"), strings.Contains(t, "html"):
		return escapeXML
	default:
		return func(s string) (string, error) { return s, nil }
	}
}

// escapeURL is right in a path, a query and a form alike.
func escapeURL(s string) (string, error) {
	return strings.ReplaceAll(url.QueryEscape(s), "+", "%20"), nil
}

func escapeJSON(s string) (string, error) {
	quoted, err := marshal(s)
	if err != nil {
		return "", err
	}
	return string(quoted[1 : len(quoted)-1]), nil
}

func escapeXML(s string) (string, error) {
	var out strings.Builder
	err := xml.EscapeText(&out, []byte(s))
	return out.String(), err
}
