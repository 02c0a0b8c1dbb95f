package expfile

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/faultwindow/backend/service"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

const maxServices = 16

var serviceName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

func serviceVariable(name string) string {
	return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_URL"
}

// http reads the other services, each with fixed replies or with a command that stands in for it.
func (r *reader) http(n *yaml.Node) {
	taken := map[string]bool{"DATABASE_URL": true, "AMQP_URL": true, "APP_URL": true, "JDBC_URL": true, "SPRING_DATASOURCE_URL": true}
	for _, pair := range r.pairs(n, "http") {
		config := service.Config{Name: pair.Key.Value}
		switch variable := serviceVariable(config.Name); {
		case !serviceName.MatchString(config.Name):
			r.fail(pair.Key, "the name of a service has letters, digits, - and _")
		case taken[variable]:
			r.fail(pair.Key, "%s is taken, so this service needs another name", variable)
		case len(r.services) == maxServices:
			r.fail(pair.Key, "an experiment has at most %d services", maxServices)
		default:
			taken[variable] = true
		}
		found := r.fields(pair.Value, "a service", keys{"replies": nil, "command": nil, "env": nil})
		switch r.oneOf(pair.Value, "a service", found, "replies", "command") {
		case "replies":
			r.only(found, "replies")
			routes := r.replies(found["replies"])
			config.Start = func(context.Context) (http.Handler, func(), error) { return routes, nil, nil }
		case "command":
			standIn := &apps{command: r.command(found["command"]), readyLimit: defaultReadyLimit, byURL: map[string]*app{}}
			if found["env"] != nil {
				standIn.command.env = r.variables(found["env"])
			}
			config.Start = standIn.standIn
		}
		r.services = append(r.services, config)
	}
}

func (r *reader) replies(n *yaml.Node) *service.Routes {
	routes := new(service.Routes)
	for _, pair := range r.pairs(n, "replies") {
		status, body, header := http.StatusOK, "", http.Header{}
		r.fields(pair.Value, "a reply", keys{
			"status":  func(n *yaml.Node) { status = r.integer(n, 200, 599) },
			"body":    func(n *yaml.Node) { body = r.scalar(n) },
			"headers": func(n *yaml.Node) { header = r.headers(n) },
		})
		if header.Get("Content-Type") == "" && json.Valid([]byte(body)) {
			header.Set("Content-Type", "application/json")
		}
		err := routes.Add(r.route(pair.Key), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			maps.Copy(w.Header(), header)
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body) // It is written to memory.
		}))
		if err != nil {
			r.fail(pair.Key, "%v", err)
		}
	}
	return routes
}

// route reads a method and a path, the method in any letter case.
func (r *reader) route(n *yaml.Node) string {
	words := strings.Fields(r.text(n))
	if len(words) != 2 || !strings.HasPrefix(words[1], "/") || strings.Contains(words[1], "?") {
		r.fail(n, "a request is a method and a path with no query, such as POST /charges/{id}")
		return "GET /"
	}
	return strings.ToUpper(words[0]) + " " + words[1]
}

// standIn starts the command, and passes calls on to it.
func (a *apps) standIn(ctx context.Context) (http.Handler, func(), error) {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, end)()
	running, err := a.start(life, experiment.Env{})
	if err != nil {
		end()
		return nil, nil, err
	}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: strings.TrimPrefix(running.URL, "http://")})
		},
		Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true},
		ErrorHandler: func(_ http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				panic(a.command.explain(err, &a.at(running.URL).output))
			}
		},
	}
	return proxy, func() { running.Stop(); end() }, nil
}

func (r *reader) callCount(found map[string]*yaml.Node) experiment.Check {
	name, pattern, key := found["http"].Value, "", ""
	if !slices.ContainsFunc(r.services, func(s service.Config) bool { return s.Name == name }) {
		r.fail(found["http"], "there is no service %.60q under http", name)
	}
	if n := found["request"]; n != nil {
		pattern = r.route(n)
		if err := new(service.Routes).Add(pattern, http.NotFoundHandler()); err != nil {
			r.fail(n, "%v", err)
		}
	}
	if n := found["key"]; n != nil {
		key = r.text(n)
	}
	return service.Count(name, pattern, key, r.integer(found["count"], 0, maxCount))
}
