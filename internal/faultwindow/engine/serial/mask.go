package serial

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/backend"
)

// word matches a timestamp, or a run of the characters that numbers, names, UUIDs and tokens are made of.
var word = regexp.MustCompile(`\d{4}-\d\d-\d\d[ T][\d:.]+(Z|[+-][\d:]+)?|[\pL\pN_+/=.$-]+`)

// masks hide what differs between two runs of one order. In such a column a word counts only if
// both runs of some order had it, so the rest of a document, an array or a text is still compared.
type masks struct {
	stable map[string]map[string]bool // by "table.column"
	whole  map[string]bool            // the columns that differ even so
	common map[string]map[string]bool // the words of both runs, for every column
}

func (m *masks) names() []string { return slices.Sorted(maps.Keys(m.stable)) }

func (m *masks) apply(table, column, value string) string {
	stable, changes := m.stable[table+"."+column]
	if !changes {
		return value
	}
	return word.ReplaceAllStringFunc(value, func(w string) string {
		if stable[w] || w == "NULL" {
			return w
		}
		return "…"
	})
}

// learn compares two runs of one order. It returns false if more than values differ.
func (m *masks) learn(first, second Ending, skip func(table, column string) bool) bool {
	if m.stable == nil {
		m.stable, m.whole, m.common = map[string]map[string]bool{}, map[string]bool{}, map[string]map[string]bool{}
	}
	for name, t := range first.tables {
		other := second.tables[name]
		if skip(name, "*") {
			continue
		}
		if len(t.Rows) != len(other.Rows) {
			return false
		}
		for _, column := range t.Columns {
			key, a, b := name+"."+column, valuesOf(t, column), valuesOf(other, column)
			m.addCommon(key, a, b)
			if skip(name, column) || slices.Equal(a, b) {
				continue
			}
			if _, isResult := first.actors[name]; isResult && column == resultColumn {
				return false
			}
			m.stable[key] = m.common[key]
			for i := range min(len(a), len(b)) {
				a[i], b[i] = m.apply(name, column, a[i]), m.apply(name, column, b[i])
			}
			slices.Sort(a)
			slices.Sort(b)
			m.whole[key] = m.whole[key] || !slices.Equal(a, b)
		}
	}
	return true
}

func (m *masks) addCommon(key string, first, second []string) {
	if m.common[key] == nil {
		m.common[key] = map[string]bool{}
	}
	inFirst := map[string]bool{}
	for _, w := range word.FindAllString(strings.Join(first, "\x00"), -1) {
		inFirst[w] = true
	}
	for _, w := range word.FindAllString(strings.Join(second, "\x00"), -1) {
		if inFirst[w] {
			m.common[key][w] = true
		}
	}
}

func valuesOf(t backend.Table, column string) (values []string) {
	if at := slices.Index(t.Columns, column); at >= 0 {
		for _, row := range t.Rows {
			values = append(values, row[at])
		}
	}
	slices.Sort(values)
	return values
}
