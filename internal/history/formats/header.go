package formats

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const unknownColumn = -1

func isRequired(column int) bool {
	return column == colService || column == colStatus || column == colCheckedAt
}

// columnOf takes checked_at, checkedAt and "Checked At" alike.
func columnOf(heading string) int {
	if column := slices.Index(columnNames[:], heading); column >= 0 {
		return column
	}
	heading = letters(heading)
	if heading == "servicename" {
		return colService
	}
	return slices.IndexFunc(columnNames[:], func(name string) bool { return letters(name) == heading })
}

func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// missingColumns names the required columns that are not among the headings.
func missingColumns(headings []string) []string {
	var missing []string
	for column, name := range columnNames {
		if isRequired(column) && !slices.ContainsFunc(headings, func(h string) bool { return columnOf(h) == column }) {
			missing = append(missing, name)
		}
	}
	return missing
}

// layout gives the column that each heading stands for.
func (o Options) layout(headings []string) ([]int, error) {
	if missing := missingColumns(headings); len(missing) > 0 {
		return nil, fmt.Errorf("no column is named %s: a history file needs service, status and checked_at", strings.Join(missing, " or "))
	}
	columns := make([]int, 0, len(headings))
	for _, heading := range headings {
		column := columnOf(heading)
		if column == unknownColumn {
			o.ignore(heading)
		} else if slices.Contains(columns, column) {
			return nil, fmt.Errorf("two columns stand for %s: remove or rename one", columnNames[column])
		}
		columns = append(columns, column)
	}
	return columns, nil
}

func (o Options) ignore(heading string) {
	heading = strings.TrimSpace(heading)
	if heading != "" && o.Ignored != nil {
		o.Ignored(heading)
	}
}
