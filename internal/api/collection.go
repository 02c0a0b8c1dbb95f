package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
)

// collection is the routes of a manage.Collection, whose definitions have the JSON form Shown.
type collection[T any, Shown definition] struct {
	of manage.Collection[T]
	// what names one of them, and path is that of the list.
	what, path string
	// show is given what is stored, and read what was sent.
	show func(context.Context, auth.Principal, ...*T) ([]Shown, error)
	read func(Shown) (*T, error)
	name func(*Shown) *string
}

func (c collection[T, Shown]) op(method, id, summary string) op {
	return op{id: id + "-" + strings.ReplaceAll(c.what, " ", "-"), route: method + " " + c.path + "/{id}", summary: summary + " " + article(c.what), admin: true}
}

func article(noun string) string {
	if strings.ContainsAny(noun[:1], "aeiou") {
		return "an " + noun
	}
	return "a " + noun
}

func (c collection[T, Shown]) showOne(ctx context.Context, p auth.Principal, item *T, err error) (one Shown, _ error) {
	if err != nil {
		return one, err
	}
	shown, err := c.show(ctx, p, item)
	if err != nil {
		return one, err
	}
	return shown[0], nil
}

// addReads adds the list, and the route that reads one.
func (c collection[T, Shown]) addReads(s *server) {
	route(s, op{id: "list-" + strings.ReplaceAll(c.what, " ", "-") + "s", route: "GET " + c.path, summary: "List the " + c.what + "s", admin: true},
		func(ctx context.Context, p auth.Principal, _ *struct{}) (list[Shown], error) {
			items, err := c.of.List(ctx, p)
			if err != nil {
				return list[Shown]{}, err
			}
			shown, err := c.show(ctx, p, items...)
			return list[Shown]{shown}, err
		})
	versioned(s, c.op("GET", "get", "Read"), func(ctx context.Context, p auth.Principal, in *Named) (Shown, error) {
		item, err := c.of.Get(ctx, p, in.ID)
		return c.showOne(ctx, p, item, err)
	})
}

// addChanges adds the routes that create, replace and delete one.
func (c collection[T, Shown]) addChanges(s *server) {
	create := c.op("POST", "create", "Add")
	create.route, create.status = "POST "+c.path, http.StatusCreated
	versioned(s, create, func(ctx context.Context, p auth.Principal, in *struct{ Body Shown }) (Shown, error) {
		item, err := c.read(in.Body)
		if err == nil {
			item, err = c.of.Create(ctx, p, item)
		}
		return c.showOne(ctx, p, item, err)
	})
	versioned(s, c.op("PUT", "update", "Replace"), func(ctx context.Context, p auth.Principal, in *struct {
		Guarded
		Body Shown
	}) (none Shown, _ error) {
		if err := in.named(c.name(&in.Body)); err != nil {
			return none, err
		}
		item, err := c.read(in.Body)
		if err == nil {
			item, err = c.of.Update(ctx, p, item, in.version())
		}
		return c.showOne(ctx, p, item, err)
	})
	route(s, c.op("DELETE", "delete", "Delete"), func(ctx context.Context, p auth.Principal, in *Guarded) (nothing, error) {
		return nothing{}, c.of.Delete(ctx, p, in.ID, in.version())
	})
}
