package api

import (
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
)

// Named is the input of a route about one definition. Like the other parts of
// inputs, it is exported because huma reads embedded structs only if they are.
type Named struct {
	ID string `path:"id" doc:"The name."`
}

// Guarded is the input of a change to one definition.
type Guarded struct {
	Named
	IfMatch string `header:"If-Match" doc:"The ETag that was read. If it is no longer current, the answer is 412."`
}

// version takes a weak tag too, which is what a compressing proxy makes of ours.
func (g Guarded) version() int64 {
	if g.IfMatch == "" || g.IfMatch == "*" {
		return manage.AnyVersion
	}
	// Versions only rise, so of several tags only the highest can be current.
	newest := int64(-1)
	for tag := range strings.SplitSeq(g.IfMatch, ",") {
		n, err := strconv.ParseInt(strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`), 10, 64)
		if err == nil && n != manage.AnyVersion {
			newest = max(newest, n)
		}
	}
	return newest
}

// named gives a body the name in its path, which it may leave out but not contradict.
func (n Named) named(name *string) error {
	if *name != "" && *name != n.ID {
		return badRequest("name", "a name is permanent, and this is not the one in the path")
	}
	*name = n.ID
	return nil
}

// Paged is the input of a route that is walked by cursor.
type Paged struct {
	Size   int    `query:"size"   default:"20" minimum:"1" maximum:"100"`
	Cursor string `query:"cursor" doc:"nextCursor of the page before."`
}

// Sliced is the input of a list of services, which is whole unless a part is asked for.
type Sliced struct {
	Size   int    `query:"size"   minimum:"1" maximum:"1000" doc:"Without it, and without a cursor, the list is whole."`
	Cursor string `query:"cursor" doc:"nextCursor of the page before."`
}

// Span is the input of a route about a stretch of time.
type Span struct {
	From bound `query:"from" doc:"The first moment included."`
	To   bound `query:"to"   doc:"The first moment left out."`
}

// bound is a time in a query. The zero time is one too, so it cannot stand for none.
type bound struct {
	instant
	given bool
}

func (b *bound) UnmarshalText(text []byte) error {
	b.given = true
	return b.instant.UnmarshalText(text)
}

func (b *bound) ifGiven() *time.Time {
	if !b.given {
		return nil
	}
	return new(b.std())
}

// serial is an id in a path.
type serial string

// number is 0, which nothing has, for text that is no id.
func (s serial) number() int64 {
	n, err := strconv.ParseInt(string(s), 10, 64)
	if err != nil {
		return 0
	}
	return n
}
