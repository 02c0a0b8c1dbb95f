package history

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"
)

// maxListed is how many columns, arguments or values of a row are shown.
const maxListed = 6

const column = `[\w"$.?]+(?: (?i:AS) [\w"]+)?`

var (
	longList  = regexp.MustCompile(fmt.Sprintf(`%s(?:, ?%[1]s){%d,}`, column, maxListed))
	parameter = regexp.MustCompile(`\$\d+`)
)

// shortened leaves out the middle of an ORM's statement, and the end of a wide row.
func (s Step) shortened() Step {
	short := func(values []string) []string {
		if len(values) > maxListed {
			return append(slices.Clone(values[:maxListed-1]), "…")
		}
		return values
	}
	s.SQL, s.Args, s.Rows = longList.ReplaceAllString(strings.Join(strings.Fields(s.SQL), " "), "…"), short(s.Args), slices.Clone(s.Rows)
	for i, row := range s.Rows {
		s.Rows[i] = short(row)
	}
	return s
}

// oneLine is a step with its arguments in their places, and the start of its answer.
func (s Step) oneLine(width int) string {
	args := s.Args
	s = s.shortened()
	text := parameter.ReplaceAllStringFunc(strings.ReplaceAll(s.Text(), `"`, ""), func(name string) string {
		if n, _ := strconv.Atoi(name[1:]); n >= 1 && n <= len(args) { // 0 if it is too large
			return cut(args[n-1], width/4)
		}
		return name
	})
	answer := ""
	if lines := s.answer(); len(lines) > 0 {
		answer = " " + cut(strings.TrimSpace(lines[len(lines)-1]), width/3)
	}
	return cut(text, width-uniseg.StringWidth(answer)) + answer
}

// cut makes a text fit on one line of a column.
func cut(text string, width int) string {
	text = printable(strings.Join(strings.Fields(text), " "))
	if uniseg.StringWidth(text) <= width {
		return text
	}
	kept := ""
	for clusters := uniseg.NewGraphemes(text); clusters.Next() && uniseg.StringWidth(kept)+clusters.Width() < width; {
		kept += clusters.Str()
	}
	return kept + "…"
}
