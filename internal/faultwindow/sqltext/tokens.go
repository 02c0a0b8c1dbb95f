package sqltext

import "strings"

// Spans returns where each of the statement's Words starts and ends in its Text.
func (s Statement) Spans() [][2]int {
	spans := make([][2]int, 0, len(s.Words))
	for i := 0; i < len(s.Text); {
		word, n := token(s.Text[i:])
		if word != "" {
			spans = append(spans, [2]int{i, i + n})
		}
		i += n
	}
	return spans
}

var escapes = strings.NewReplacer("''", "'", `\'`, "'", `\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t")

// Unquote returns the text of a string literal. It returns false for any other token.
func Unquote(literal string) (string, bool) {
	switch {
	case strings.HasPrefix(literal, "'"):
		return strings.ReplaceAll(strings.TrimSuffix(literal[1:], "'"), "''", "'"), true
	case strings.HasPrefix(literal, "e'"), strings.HasPrefix(literal, "E'"):
		return escapes.Replace(strings.TrimSuffix(literal[2:], "'")), true
	case strings.HasPrefix(literal, "$"):
		if n := strings.IndexByte(literal[1:], '$'); n >= 0 {
			tag := literal[:n+2]
			return strings.TrimSuffix(literal[len(tag):], tag), true
		}
	}
	return "", false
}

// Quote returns a string literal for text, whatever standard_conforming_strings is.
func Quote(text string) string {
	return "E'" + strings.NewReplacer("'", "''", `\`, `\\`).Replace(text) + "'"
}

// Name returns the name that one of a statement's Words spells, or "" if it is no identifier.
func Name(word string) string {
	if inner, quoted := strings.CutPrefix(word, `"`); quoted {
		return strings.ReplaceAll(strings.TrimSuffix(inner, `"`), `""`, `"`)
	}
	if word == "" || !isLetterOrDigit(word[0]) {
		return ""
	}
	return word
}
