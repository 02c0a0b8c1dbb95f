package manage

import (
	"cmp"
	"strconv"
)

const (
	defaultPageSize = 20
	maxPageSize     = 100
)

// Paging asks for one page of a list.
type Paging struct {
	// Size is 1 to 100, or 0 for the default.
	Size int
	// Cursor is the Next of the page before, and empty for the first.
	Cursor string
}

// Page is a part of a list.
type Page[T any] struct {
	Items []T
	// Next is empty on the last page.
	Next string
}

func pageSize(size int) (int, error) {
	if size < 0 || size > maxPageSize {
		return 0, invalid("size", "use 1 to %d", maxPageSize)
	}
	return cmp.Or(size, defaultPageSize), nil
}

// pageByID pages a list that is ordered by falling id. fetch returns up to limit
// items below an id, or from the top for 0.
func pageByID[T any](paging Paging, id func(T) int64, fetch func(before int64, limit int) ([]T, error)) (page Page[T], err error) {
	size, err := pageSize(paging.Size)
	if err != nil {
		return page, err
	}
	var before int64
	if paging.Cursor != "" {
		before, err = strconv.ParseInt(paging.Cursor, 10, 64)
		if err != nil || before < 1 {
			return page, invalid("cursor", "the cursor is malformed: pass nextCursor as it was returned")
		}
	}
	page.Items, err = fetch(before, size+1)
	if len(page.Items) > size {
		page.Items, page.Next = page.Items[:size], strconv.FormatInt(id(page.Items[size-1]), 10)
	}
	return page, err
}
