package formats

import (
	"regexp"
	"strings"
)

// A spreadsheet runs a cell that starts with = + - or @, and a reason quotes what
// a target sent. A cell also starts after a semicolon, a tab or a line break in a
// spreadsheet that is set to another separator, as it is in much of Europe.
// Apostrophes that were already there get one more, so that rearm is exact.
const (
	cellStart = `(^|[;\t\r\n])`
	formula   = `('*[ "]*[=+@-])`
	triggers  = "=+@-"
)

var (
	armed    = regexp.MustCompile(cellStart + formula)
	disarmed = regexp.MustCompile(cellStart + `'` + formula)
)

// Disarm puts an apostrophe before whatever a spreadsheet would run.
func Disarm(cell string) string {
	if !strings.ContainsAny(cell, triggers) {
		return cell
	}
	return armed.ReplaceAllString(cell, `$1'$2`)
}

// rearm undoes Disarm.
func rearm(cell string) string {
	if !strings.Contains(cell, "'") {
		return cell
	}
	return disarmed.ReplaceAllString(cell, `$1$2`)
}
