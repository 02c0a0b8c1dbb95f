package expfile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
	"golang.org/x/net/http/httpguts"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/shell"
)

// deathNotice is how long after a failed request the app may yet prove to have crashed.
const deathNotice = 200 * time.Millisecond

// request asks the app once.
type request struct {
	method, path, body string
	header             http.Header
	store              map[string]string // what to keep of the response, by name
	apps               *apps
}

func (r *reader) request(line, headers, body *yaml.Node) request {
	req := request{header: http.Header{}, apps: r.apps}
	if parts := requestLine.FindStringSubmatch(strings.TrimSpace(line.Value)); parts != nil {
		req.method, req.path = parts[1], parts[2]
	}
	if _, err := url.ParseRequestURI(req.path); err != nil {
		r.fail(line, "a request is a method and a path, such as POST /orders?item=1")
	}
	if r.apps == nil {
		r.fail(line, "a request needs an app to go to")
	}
	if body != nil {
		req.body = r.scalar(body)
	}
	if headers != nil {
		req.header = r.headers(headers)
	}
	if req.header.Get("Content-Type") == "" && json.Valid([]byte(stored.ReplaceAllString(req.body, "0"))) {
		req.header.Set("Content-Type", "application/json")
	}
	return req
}

func (r request) ask(ctx context.Context, env experiment.Env, v *visit) history.ActorResult {
	result := r.send(ctx, env.AppURL, v)
	app := r.apps.at(env.AppURL)
	if result.Err != nil {
		select {
		case <-app.ended:
			result.Err = experiment.Break(fmt.Errorf("the app has ended: %w", app.err))
		case <-ctx.Done():
		case <-time.After(deathNotice):
		}
	}
	if result.Err != nil || result.HTTPStatus >= http.StatusInternalServerError {
		result.Log = app.output.Lines(shownLines)
	}
	return result
}

// send follows no redirect, and uses a new connection, on which net/http never repeats a request.
func (r request) send(ctx context.Context, base string, v *visit) history.ActorResult {
	req, err := http.NewRequestWithContext(ctx, r.method, base+v.fillPath(r.path), strings.NewReader(v.fillBody(r.body, r.header.Get("Content-Type"))))
	if err != nil {
		return history.ActorResult{Err: experiment.Break(err)}
	}
	for name, values := range r.header {
		for _, value := range values {
			req.Header.Add(name, v.fill(value, func(text string) string { return text }))
		}
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	for _, cookie := range v.jar.Cookies(req.URL) {
		req.AddCookie(cookie)
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return history.ActorResult{Err: err}
	}
	v.jar.SetCookies(req.URL, response.Cookies())
	v.header = response.Header
	var body shell.Tail
	_, err = io.Copy(&body, response.Body)
	return history.ActorResult{HTTPStatus: response.StatusCode, Output: body.String(), Err: errors.Join(err, response.Body.Close())}
}

func (r *reader) headers(n *yaml.Node) http.Header {
	header := http.Header{}
	for _, pair := range r.pairs(n, "headers") {
		name, value := pair.Key.Value, r.scalar(pair.Value)
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			r.fail(pair.Key, "%.60q has a character that a header cannot have", name)
		}
		header.Add(name, value)
	}
	return header
}
