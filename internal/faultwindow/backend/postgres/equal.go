package postgres

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

// Equal checks that a query returns want: one value, a slice for one row or one column, or a slice
// of slices for a table. Values are compared as text, numbers by value, and nil is NULL.
func Equal(query string, want any) experiment.Check {
	return func(ctx context.Context, o *experiment.Observer) error {
		got, err := Rows(ctx, o, query)
		if err != nil {
			return err
		}
		var table [][]any
		switch values, isList := elements(want); {
		case !isList:
			table = [][]any{{want}}
		case len(values) > 0 && len(got) == 1 && len(got[0]) > 1 && !isSlice(values[0]):
			table = [][]any{values}
		default:
			for _, value := range values {
				row, isRow := elements(value)
				if !isRow {
					row = []any{value}
				}
				table = append(table, row)
			}
		}
		if slices.EqualFunc(table, got, func(w []any, g []string) bool { return slices.EqualFunc(w, g, sameValue) }) {
			return nil
		}
		expected := make([][]string, len(table))
		for i, row := range table {
			for j, value := range row {
				expected[i] = append(expected[i], valueText(value))
				if _, isBool := value.(bool); isBool && i < len(got) && j < len(got[i]) {
					got[i][j] = cmp.Or(map[string]string{"t": "true", "f": "false"}[got[i][j]], got[i][j])
				}
			}
		}
		return fmt.Errorf("%s: expected %s, was %s", strings.Join(strings.Fields(query), " "), experiment.RowsText(expected), experiment.RowsText(got))
	}
}

func isSlice(v any) bool {
	_, isBytes := v.([]byte)
	return !isBytes && reflect.ValueOf(v).Kind() == reflect.Slice
}

func elements(v any) (all []any, ok bool) {
	if !isSlice(v) {
		return nil, false
	}
	for _, element := range reflect.ValueOf(v).Seq2() {
		all = append(all, element.Interface())
	}
	return all, true
}

func valueText(v any) string {
	switch v := v.(type) {
	case nil:
		return "NULL"
	case []byte:
		return fmt.Sprintf(`\x%x`, v)
	}
	return fmt.Sprint(v)
}

var numberPattern = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]{1,3})?$`)

func sameValue(want any, got string) bool {
	text := valueText(want)
	switch reflect.ValueOf(want).Kind() { //nolint:exhaustive // all others may be numbers
	case reflect.String:
		return text == got
	case reflect.Bool:
		return text == got || text[:1] == got
	}
	if numberPattern.MatchString(text) && numberPattern.MatchString(got) {
		w, _ := new(big.Rat).SetString(text)
		g, _ := new(big.Rat).SetString(got)
		return w.Cmp(g) == 0
	}
	return text == got
}
