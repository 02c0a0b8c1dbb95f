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

// A Request is one question to the app.
type Request struct {
	Method, Path, Body string
	Header             http.Header
	Store              map[string]string // what to keep of the response, by name
}

// request is one that knows its file.
type request struct {
	Request
	file *reader
}

// Ask returns an actor that sends one request to the file's app.
func (f *File) Ask(r Request) func(context.Context, experiment.Env) history.ActorResult {
	return requests{{r, f.reader}}.act
}

func (r *reader) request(line, headers, body *yaml.Node) request {
	req := request{Request{Header: http.Header{}}, r}
	if parts := requestLine.FindStringSubmatch(strings.TrimSpace(line.Value)); parts != nil {
		req.Method, req.Path = parts[1], r.withSecrets(parts[2])
	}
	if _, err := url.ParseRequestURI(req.Path); err != nil {
		r.fail(line, "a request is a method and a path, such as POST /orders?item=1")
	}
	if r.apps == nil {
		r.fail(line, "a request needs an app to go to")
	}
	if body != nil {
		req.Body = r.withSecrets(r.scalar(body))
	}
	if headers != nil {
		req.Header = r.headers(headers)
	}
	for name, values := range req.Header {
		for i := range values {
			values[i] = r.withSecrets(values[i])
			r.noteCredentials(name, values[i])
		}
	}
	if req.Header.Get("Content-Type") == "" && json.Valid([]byte(stored.ReplaceAllString(req.Body, "0"))) {
		req.Header.Set("Content-Type", "application/json")
	}
	return req
}

func (r request) ask(ctx context.Context, env experiment.Env, v *visit) history.ActorResult {
	result := r.send(ctx, env.AppURL, v)
	app := r.file.apps.at(env.AppURL)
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
func (r Request) send(ctx context.Context, base string, v *visit) history.ActorResult {
	req, err := http.NewRequestWithContext(ctx, r.Method, base+v.fillPath(r.Path), strings.NewReader(v.fillBody(r.Body, r.Header.Get("Content-Type"))))
	if err != nil {
		return history.ActorResult{Err: experiment.Break(err)}
	}
	for name, values := range r.Header {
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
