package api

import (
	"context"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
)

// The bounds of a request's body.
const (
	maxBody     = 1 << 20
	bodyTimeout = 15 * time.Second
)

// op describes a route.
type op struct {
	id string
	// route is the method and the path under /api/v1.
	route   string
	summary string
	// admin refuses other scopes early, and says so in OpenAPI. Package manage checks again.
	admin bool
	// status is that of success, if not 200.
	status int
}

func (o op) operation() huma.Operation {
	method, rest, _ := strings.Cut(o.route, " ")
	scopes := []map[string][]string{{"token": {auth.ScopeMember}}, {"token": {auth.ScopeAdmin}}}
	if o.admin {
		scopes = scopes[1:]
	} else if method == http.MethodGet {
		scopes = append(scopes, map[string][]string{"token": {auth.ScopeRead}})
	}
	return huma.Operation{
		OperationID: o.id, Method: method, Path: "/api/v1" + rest, Summary: o.summary,
		Security: scopes, DefaultStatus: o.status, MaxBodyBytes: maxBody, BodyReadTimeout: bodyTimeout,
	}
}

// envelope is the body of every success.
type envelope[T any] struct {
	Code    int    `json:"code"    enum:"0"`
	Message string `json:"message" enum:"success"`
	Data    T      `json:"data"`
}

func success[T any](data T) envelope[T] { return envelope[T]{Message: "success", Data: data} }

type reply[T any] struct{ Body envelope[T] }

// list is the data of a route that is not paged.
type list[T any] struct {
	Items []T `json:"items" nullable:"false"`
}

// page is the data of a route that is walked by cursor.
type page[T any] struct {
	Items      []T     `json:"items"      nullable:"false"`
	NextCursor *string `json:"nextCursor" doc:"The cursor of the next page, and null on the last."`
}

func pageOf[A, B any](found manage.Page[A], show func(A) B) page[B] {
	return page[B]{each(found.Items, show), optional(found.Next)}
}

// nothing is the data of a route that has none to give: null.
type nothing struct{}

func (nothing) MarshalJSON() ([]byte, error)      { return []byte("null"), nil }
func (nothing) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Type: "null"} }

// register adds a route whose handler makes the whole response.
func register[I, O any](s *server, o huma.Operation, handle func(context.Context, auth.Principal, *I) (*O, error)) {
	huma.Register(s.huma, o, func(ctx context.Context, in *I) (*O, error) {
		out, err := handle(ctx, principalOf(ctx), in)
		if err != nil {
			return nil, s.problemOf(ctx, err)
		}
		return out, nil
	})
}

// route adds a route whose data goes in the envelope.
func route[I, T any](s *server, o op, handle func(context.Context, auth.Principal, *I) (T, error)) {
	register(s, o.operation(), func(ctx context.Context, p auth.Principal, in *I) (*reply[T], error) {
		data, err := handle(ctx, p, in)
		return &reply[T]{success(data)}, err
	})
}

// definition is a service, a channel or a window, as the API shows it.
type definition interface {
	identity() Stored
}

type versionedReply[T any] struct {
	ETag     string `header:"ETag"     doc:"Send it as If-Match to guard a change."`
	Location string `header:"Location" doc:"Where a new one is, relative to the request."`
	Body     envelope[T]
}

// versioned adds a route that returns one definition, with its ETag.
func versioned[I any, T definition](s *server, o op, handle func(context.Context, auth.Principal, *I) (T, error)) {
	register(s, o.operation(), func(ctx context.Context, p auth.Principal, in *I) (*versionedReply[T], error) {
		data, err := handle(ctx, p, in)
		if err != nil {
			return nil, err
		}
		out := &versionedReply[T]{ETag: data.identity().ETag, Body: success(data)}
		if o.status == http.StatusCreated {
			out.Location = path.Base(o.route) + "/" + data.identity().ID
		}
		return out, nil
	})
}
