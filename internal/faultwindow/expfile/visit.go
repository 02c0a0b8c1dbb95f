package expfile

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

const maxRequests = 100

var (
	// stored matches the use of a value that an earlier response gave. Braces part its name from what follows.
	stored = regexp.MustCompile(`\[STORE\]\.(\w+|\{\w+\})`)
	// source matches what can be kept of a response: a header, the body, a part of its JSON, the
	// first group of a pattern in it, or a cookie.
	source = regexp.MustCompile(`^(?:\[HEADER\]\.([\w-]+(?:\[\d+\])?)|\[BODY\]((?:\.[\w-]+|\[\d+\])*)|regex\((.+)\)|\[COOKIE\]\.(\S+))$`)
)

// requests is an actor that asks the app several things, as one browser would.
type requests []request

func (r *reader) requests(n *yaml.Node) requests {
	return r.requestList(n, maps.Clone(r.known), maxRequests)
}

// requestList adds what the requests store to known.
func (r *reader) requestList(n *yaml.Node, known map[string]bool, limit int) (all requests) {
	for _, item := range items(n) {
		found := map[string]*yaml.Node{"request": item}
		if item.Kind != yaml.ScalarNode {
			found = r.fields(item, "a request", keys{"request": nil, "headers": nil, "body": nil, "store": nil})
			if r.oneOf(item, "a request", found, "request") == "" {
				continue
			}
		}
		req := r.request(found["request"], found["headers"], found["body"])
		for _, use := range stored.FindAllStringSubmatch(fmt.Sprint(req.Path, " ", req.Header, " ", req.Body), -1) {
			if !known[strings.Trim(use[1], "{}")] {
				r.fail(item, "no earlier request stores %.60s", use[1])
			}
		}
		if found["store"] != nil {
			req.Store = r.store(found["store"], known)
		}
		all = append(all, req)
	}
	if len(items(n)) == 0 || len(all) > limit {
		r.fail(n, "a list has 1 to %d requests", limit)
	}
	return all
}

func (r *reader) store(n *yaml.Node, known map[string]bool) map[string]string {
	store := map[string]string{}
	for _, pair := range r.pairs(n, "store") {
		from := r.text(pair.Value)
		if parts := source.FindStringSubmatch(from); parts == nil {
			r.fail(pair.Value, `a value to store is written "[BODY].order.id", "[HEADER].Location", "[COOKIE].session" or "regex(id=(\d+))"`)
		} else if _, err := regexp.Compile(parts[3]); err != nil {
			r.fail(pair.Value, "%v", err)
		}
		store[pair.Key.Value], known[pair.Key.Value] = from, true
	}
	return store
}

// act stops at the first request that fails or is refused. The actor's result is its last response.
func (all requests) act(ctx context.Context, env experiment.Env) (result history.ActorResult) {
	v := newVisit(all[0].file.secrets)
	maps.Copy(v.values, env.Given)
	for _, r := range all {
		if result = r.askAndStore(ctx, env, v); result.Err != nil || result.HTTPStatus >= http.StatusBadRequest {
			break
		}
	}
	return result
}

func (r request) askAndStore(ctx context.Context, env experiment.Env, v *visit) history.ActorResult {
	result := r.ask(ctx, env, v)
	if result.Err != nil || result.HTTPStatus >= http.StatusBadRequest {
		return result
	}
	for name, from := range r.Store {
		var ok bool
		if v.values[name], ok = v.find(from, result.Output); !ok {
			result.Err = fmt.Errorf("the answer to %s %s has no %s", r.Method, r.Path, from)
			break
		}
	}
	return result
}

// A visit is what one run of an actor remembers between its requests.
type visit struct {
	jar    http.CookieJar
	header http.Header // of the latest response
	values map[string]string
}

func newVisit(values map[string]string) *visit {
	jar, _ := cookiejar.New(nil) // It has no way to fail.
	v := &visit{jar: jar, values: map[string]string{}}
	maps.Copy(v.values, values)
	return v
}

func (v *visit) find(from, body string) (string, bool) {
	switch parts := source.FindStringSubmatch(from); {
	case parts[1] != "":
		return inHeader(v.header, parts[1])
	case parts[2] != "":
		return inJSON(json.RawMessage(body), strings.FieldsFunc(parts[2], func(c rune) bool { return strings.ContainsRune(".[]", c) }))
	case parts[4] != "":
		for _, cookie := range slices.Backward((&http.Response{Header: v.header}).Cookies()) {
			if cookie.Name == parts[4] {
				return cookie.Value, true
			}
		}
		return "", false
	case parts[3] != "":
		match := regexp.MustCompile(parts[3]).FindStringSubmatch(body)
		if match == nil {
			return "", false
		}
		return match[min(1, len(match)-1)], true
	}
	return strings.TrimSpace(body), true
}

// inHeader returns a header, or with an index one of the parts between its slashes.
func inHeader(header http.Header, name string) (string, bool) {
	name, index, indexed := strings.Cut(strings.TrimSuffix(name, "]"), "[")
	value := header.Get(name)
	if indexed {
		parts := strings.Split(value, "/")
		i, err := strconv.Atoi(index)
		if err != nil || i >= len(parts) {
			return "", false
		}
		value = parts[i]
	}
	return value, value != ""
}

// inJSON follows keys and indexes. It returns a string without its quotes, and any other value as it is written.
func inJSON(value json.RawMessage, path []string) (text string, ok bool) {
	for _, key := range path {
		var (
			object map[string]json.RawMessage
			list   []json.RawMessage
		)
		if i, err := strconv.Atoi(key); err == nil && json.Unmarshal(value, &list) == nil && 0 <= i && i < len(list) {
			value = list[i]
		} else if json.Unmarshal(value, &object) == nil && object[key] != nil {
			value = object[key]
		} else {
			return "", false
		}
	}
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return text, true
}

func (v *visit) fill(text string, escape func(string) string) string {
	return stored.ReplaceAllStringFunc(text, func(use string) string {
		return escape(v.values[strings.Trim(strings.TrimPrefix(use, "[STORE]."), "{}")])
	})
}

func (v *visit) fillPath(path string) string {
	return v.fill(path, func(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") })
}

func (v *visit) fillBody(body, contentType string) string {
	return v.fill(body, func(value string) string {
		switch {
		case strings.Contains(contentType, "json"):
			return escapeJSON(value)
		case strings.Contains(contentType, "form-urlencoded"):
			return url.QueryEscape(value)
		}
		return value
	})
}

func escapeJSON(value string) string {
	quoted, _ := json.Marshal(value) // A string always encodes.
	return string(quoted[1 : len(quoted)-1])
}
