package manage

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Entry is what a list shows of a service's definition.
type Entry struct {
	Name, Label, Group string
	// URL has its secrets masked, and is empty for a heartbeat.
	URL    string
	Paused bool

	def     *monitor.Service
	sortKey string
}

func entryOf(svc *monitor.Service) *Entry {
	return &Entry{svc.Name, svc.Label(), svc.Group, svc.URL.WithoutKeys(), svc.Paused, svc, strings.ToLower(svc.Label())}
}

// roster is the services of one catalog in order, so that no request has to sort them.
type roster struct {
	catalog *monitor.Catalog
	// byName has the archived ones too. byGroup goes by group and then by label.
	byName, byGroup []*Entry
}

func compareNames(a, b *Entry) int { return strings.Compare(a.Name, b.Name) }

func compareGroups(a, b *Entry) int {
	return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.sortKey, b.sortKey), compareNames(a, b))
}

// rosterOf makes a catalog's from the last, by moving only the services that were edited.
func (m *Manager) rosterOf(catalog *monitor.Catalog) *roster {
	m.listing.Lock()
	defer m.listing.Unlock()
	last := &m.roster
	if last.catalog == catalog {
		return new(*last)
	}
	names, known := catalog.EditedSince(last.catalog)
	if !known {
		names, *last = slices.Collect(maps.Keys(catalog.Services)), roster{}
	}
	edited := make([]*Entry, len(names))
	for i, name := range names {
		edited[i] = entryOf(catalog.Services[name])
	}
	replaced := func(e *Entry) bool {
		_, found := slices.BinarySearch(names, e.Name)
		return found
	}
	next := roster{catalog: catalog, byName: merge(last.byName, replaced, edited, compareNames)}
	next.byGroup = merge(last.byGroup, replaced, slices.DeleteFunc(edited, func(e *Entry) bool { return e.def.Meta.Archived }), compareGroups)
	*last = next
	return &next
}

// merge returns the sorted entries without those that are replaced, and with the fresh ones.
func merge(sorted []*Entry, replaced func(*Entry) bool, fresh []*Entry, compare func(a, b *Entry) int) []*Entry {
	slices.SortFunc(fresh, compare)
	kept := slices.DeleteFunc(slices.Clone(sorted), replaced)
	merged := make([]*Entry, 0, len(kept)+len(fresh))
	for _, e := range fresh {
		before, _ := slices.BinarySearchFunc(kept, e, compare)
		merged, kept = append(append(merged, kept[:before]...), e), kept[before:]
	}
	return append(merged, kept...)
}

// maxListSize is the largest page of a list of services.
const maxListSize = 1000

// pageByName returns the wanted entries after a cursor. Without a size that is all of them.
func (r *roster) pageByName(paging Paging, wanted func(*Entry) bool) (page Page[*Entry], _ error) {
	if paging.Size < 0 || paging.Size > maxListSize {
		return page, invalid("size", "use 1 to %d", maxListSize)
	}
	after, err := base64.RawURLEncoding.DecodeString(paging.Cursor)
	if err != nil || paging.Cursor != "" && monitor.CheckName(string(after)) != nil {
		return page, invalid("cursor", "the cursor is malformed: pass nextCursor as it was returned")
	}
	size := paging.Size
	if paging.Cursor != "" {
		size = cmp.Or(size, maxPageSize)
	}
	first := sort.Search(len(r.byName), func(i int) bool { return r.byName[i].Name > string(after) })
	for _, e := range r.byName[first:] {
		if !wanted(e) {
			continue
		}
		if size > 0 && len(page.Items) == size {
			page.Next = base64.RawURLEncoding.EncodeToString([]byte(page.Items[size-1].Name))
			break
		}
		page.Items = append(page.Items, e)
	}
	return page, nil
}
