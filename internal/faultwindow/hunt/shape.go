package hunt

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/expfile"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A shape is the requests of one route that wrote with the same statements.
type shape struct {
	route    string      // the method, and the path with a * for each argument
	requests []*exchange // those that succeeded come first
	touched  gate.Footprint
	writes   bool
}

var (
	literal = regexp.MustCompile(`'(?:[^']|'')*'|\b\d+\b`)
	// identifier tells an id from a word such as v2 or oauth2.
	identifier = regexp.MustCompile(`^\d+$|\d.*\D.*\d|\d{3}`)
)

func title(r expfile.Request) string { return r.Method + " " + pathOf(r) }

func pathOf(r expfile.Request) string {
	path, _, _ := strings.Cut(r.Path, "?")
	return path
}

// arguments has the values that a request gave its statements, in lower case.
func (f footprint) arguments() map[string]bool {
	all := map[string]bool{}
	for _, step := range f.steps {
		for _, value := range append(literal.FindAllString(step.Text, -1), step.Args...) {
			all[strings.ToLower(strings.Trim(value, "'"))] = true
		}
	}
	return all
}

// route takes a part of the path for an argument if it looks like an id, or reached the database.
// The first part is a name in any case, and so is one that follows an argument: /orders/7/cancel.
func (x *exchange) route() string {
	arguments, parts := x.arguments(), strings.Split(pathOf(x.Request), "/")
	for i, part := range parts {
		value, _ := url.PathUnescape(part) // The server has parsed it.
		isVerb := i == len(parts)-1 && i > 0 && parts[i-1] == "*"
		if identifier.MatchString(value) || i > 1 && !isVerb && value != "" && arguments[strings.ToLower(value)] {
			parts[i] = "*"
		}
	}
	return x.Method + " " + strings.Join(parts, "/")
}

// writeLabels tells apart what one route does, as when all requests go to /graphql.
func (f footprint) writeLabels() string {
	var labels []string
	for _, step := range f.steps {
		if step.Wrote {
			labels = append(labels, literal.ReplaceAllString(step.Label, "?"))
		}
	}
	slices.Sort(labels)
	return strings.Join(slices.Compact(labels), "\x00")
}

// shapesOf groups a recording, in the order of first use. A request that was refused joins each shape
// of its route, since it may succeed in another state.
func shapesOf(recorded []*exchange) (shapes []*shape) {
	byKey, byRoute := map[[2]string]*shape{}, map[string][]*shape{}
	add := func(x *exchange, route, labels string) {
		s := byKey[[2]string{route, labels}]
		if s == nil {
			s = &shape{route: route, touched: gate.Footprint{}, writes: labels != ""}
			byKey[[2]string{route, labels}], byRoute[route], shapes = s, append(byRoute[route], s), append(shapes, s)
		}
		s.requests = append(s.requests, x)
		s.touched.Add(x.touched)
	}
	for _, x := range recorded {
		if len(x.steps) > 0 && succeeded(x.reply.status) {
			add(x, x.route(), x.writeLabels())
		}
	}
	for _, x := range recorded {
		if len(x.steps) == 0 || succeeded(x.reply.status) {
			continue
		}
		route := x.route()
		for _, s := range byRoute[route] {
			s.requests = append(s.requests, x)
		}
		if byRoute[route] == nil {
			add(x, route, "")
		}
	}
	return shapes
}

// retarget returns the path of a request of one route, aimed at what a request of another names:
// /orders/1/ship beside /orders/2/cancel becomes /orders/2/ship.
func retarget(path, route, otherPath, otherRoute string) string {
	path, query, hasQuery := strings.Cut(path, "?")
	parts, others := strings.Split(path, "/"), strings.Split(otherPath, "/")
	names, otherNames := strings.Split(route, "/"), strings.Split(otherRoute, "/")
	for i := 1; i < min(len(names), len(otherNames)) && names[i] == otherNames[i]; i++ {
		parts[i] = others[i]
	}
	if path = strings.Join(parts, "/"); hasQuery {
		path += "?" + query
	}
	return path
}
