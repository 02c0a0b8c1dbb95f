package serial

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
)

var (
	// word matches a timestamp, or a run of the characters that numbers, names and tokens are made of.
	word = regexp.MustCompile(`\d{4}-\d\d-\d\d[ T][\d:.]+(Z|[+-][\d:]+)?|[\pL\pN_+=.$-]+`)
	uuid = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	// maskedRun matches what is left of a token that has slashes in it, as base64 may.
	maskedRun = regexp.MustCompile(`[/ ]*…[/ …]*`)
)

// apart makes each UUID a word of its own.
func apart(text string) string { return uuid.ReplaceAllString(text, " $0 ") }

// masks hide what differs between two runs of one order. In such a column a word counts only if
// both runs of some order had it, so the rest of a document, an array or a text is still compared.
type masks struct {
	clocks bool                       // every time near the present is masked
	stable map[string]map[string]bool // by "table.column"
	whole  map[string]bool            // the columns that differ even so
	common map[string]map[string]bool // the words of both runs, for every column
}

func (m *masks) names() []string { return slices.Sorted(maps.Keys(m.stable)) }

func (m *masks) apply(table, column, value string) string {
	if m.clocks {
		value = idle.MaskClocks(value)
	}
	stable, changes := m.stable[table+"."+column]
	if !changes {
		return value
	}
	// Two readings of a coarse clock are often the same.
	return maskedRun.ReplaceAllString(word.ReplaceAllStringFunc(apart(idle.MaskClocks(value)), func(w string) string {
		if stable[w] || w == "NULL" {
			return w
		}
		return "…"
	}), "…")
}

// shared says where each generated token stands that stands in several places. The token differs from
// run to run, but who ends up with the same one does not.
func (m *masks) shared(e Ending, skip func(table, column string) bool) view {
	const shortest = 16
	places := map[string][]string{}
	for name, t := range e.tables {
		for _, column := range t.Columns {
			stable, changes := m.stable[name+"."+column]
			if !changes || skip(name, column) {
				continue
			}
			for _, w := range word.FindAllString(apart(idle.MaskClocks(strings.Join(valuesOf(t, column), " "))), -1) {
				if len(w) >= shortest && !stable[w] {
					places[w] = append(places[w], name+"."+column)
				}
			}
		}
	}
	t := backend.Table{Columns: []string{"places"}}
	for _, all := range places {
		if slices.Sort(all); len(all) > 1 {
			t.Rows = append(t.Rows, []string{strings.Join(all, " = ")})
		}
	}
	slices.SortFunc(t.Rows, slices.Compare)
	return view{"the same generated value": t}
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
	for _, w := range word.FindAllString(apart(strings.Join(first, "\x00")), -1) {
		inFirst[w] = true
	}
	for _, w := range word.FindAllString(apart(strings.Join(second, "\x00")), -1) {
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
