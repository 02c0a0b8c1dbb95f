package search_test

import (
	"testing"

	"github.com/tocsin/tocsin/internal/web/search"
)

func TestACloserMatchRanksFirstWhateverItsCaseAndAccents(t *testing.T) {
	const none = -1
	for _, c := range []struct {
		query, title, name, group string
		want                      int
	}{
		{"", "Anything", "a", "", 0},
		{"zurich", "Zürich", "a", "", 0},
		{"ZÜRICH", "Zu\u0308rich", "a", "", 0},
		{"lodz strasse", "Łódź, Straße", "a", "", 0},
		{"node 7", "Node 7", "a", "", 0},
		{"node-7", "Storage", "node-7", "", 0},
		{"node 7", "Node 7 disk", "a", "", 1},
		{"node 7", "Node 17", "a", "", 2},
		{"node 7", "Node 1", "a", "Rack 7", 3},
		{"node 7", "Node 1", "a", "Rack 8", none},
	} {
		rank, matches := search.Parse(c.query).Rank(c.title, c.name, c.group)
		if !matches {
			rank = none
		}
		if rank != c.want {
			t.Errorf("%+v has the rank %d", c, rank)
		}
	}
}
