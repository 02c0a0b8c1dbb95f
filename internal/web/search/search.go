// Package search matches what someone types against services, and ranks the matches.
package search

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxWords is how many words of a query count. Each costs a pass over every service.
const maxWords = 16

// plainLetters spells the letters whose stroke or ligature Unicode does not decompose.
var plainLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ð", "d", "ı", "i", "æ", "ae", "œ", "oe")

// Fold drops case and accents, so that "zurich" finds "Zürich".
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return plainLetters.Replace(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(text))))
}

// WorstRank is that of a match which needs more than the title and the name.
const WorstRank = 3

// Query is the folded words of a search. An empty one matches everything.
type Query []string

// Parse reads a search as it was typed.
func Parse(text string) Query {
	words := strings.Fields(Fold(text))
	return words[:min(len(words), maxWords)]
}

// Rank reports whether each word is in the title, the name or one of the other
// texts. A lower rank is a better match: the whole title or name, then whole words
// of them, then parts of them, and last a match that needs the other texts.
func (q Query) Rank(title, name string, others ...string) (rank int, matches bool) {
	if len(q) == 0 {
		return 0, true
	}
	title = Fold(title)
	own := title + " " + name
	if !q.within(own) {
		return WorstRank, q.within(own + " " + Fold(strings.Join(others, " ")))
	}
	asked, titleWords, nameWords := words(strings.Join(q, " ")), words(title), words(name)
	missing := func(word string) bool { return !slices.Contains(titleWords, word) && !slices.Contains(nameWords, word) }
	switch {
	case slices.Equal(asked, titleWords), slices.Equal(asked, nameWords):
		return 0, true
	case !slices.ContainsFunc(asked, missing):
		return 1, true
	default:
		return 2, true
	}
}

func (q Query) within(text string) bool {
	return !slices.ContainsFunc(q, func(word string) bool { return !strings.Contains(text, word) })
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
}
