package web

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// This file moves the steps of a flow or of a route about in a posted form.

// arrangeKey names the buttons that add, remove and move steps.
const arrangeKey = "arrange"

func stepKey(i int) string { return fmt.Sprintf("steps[%d].", i) }

func stepAnchor(i int) string { return fmt.Sprint("step-", i+1) }

// cutSteps takes each step's values out of a post. Each has the key always. One step more
// than is allowed is enough to be refused for it.
func cutSteps(sent url.Values, always string) (rows []url.Values) {
	for i := 0; i <= monitor.MaxSteps && sent.Has(stepKey(i)+always); i++ {
		rows = append(rows, valuesOfStep(sent, i))
	}
	maps.DeleteFunc(sent, func(key string, _ []string) bool { return strings.HasPrefix(key, "steps[") })
	return rows
}

func valuesOfStep(all url.Values, i int) url.Values {
	row := url.Values{}
	for key, values := range all {
		if key, found := strings.CutPrefix(key, stepKey(i)); found {
			row[key] = values
		}
	}
	return row
}

// putSteps puts back what cutSteps took.
func putSteps(sent url.Values, rows []url.Values) {
	for i, row := range rows {
		for key, values := range row {
			sent[stepKey(i)+key] = values
		}
	}
}

// arrange does to the steps what a button asks for.
func arrange(rows []url.Values, asked string, blank url.Values) []url.Values {
	action, number, _ := strings.Cut(asked, " ")
	switch i, err := strconv.Atoi(number); {
	case action == "add":
		rows = append(rows, blank)
	case err != nil || i < 0 || i >= len(rows):
	case action == "remove":
		rows = slices.Delete(rows, i, i+1)
	case action == "raise" && i > 0:
		rows[i-1], rows[i] = rows[i], rows[i-1]
	}
	return rows
}
