package condition

import "strings"

// call returns the argument of text if it has the form function(argument).
func call(function, text string) (argument string, ok bool) {
	argument, ok = strings.CutPrefix(text, function+"(")
	if !ok {
		return "", false
	}
	return strings.CutSuffix(argument, ")")
}

// cutQuoted reads the quoted text that text starts with. A backslash escapes the
// quote and itself, and is otherwise just a character.
func cutQuoted(text string) (inside, rest string, ok bool) {
	if text == "" || text[0] != '"' && text[0] != '\'' {
		return "", "", false
	}
	var unescaped []byte
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == text[0]:
			return string(unescaped), text[i+1:], true
		case text[i] == '\\' && i+1 < len(text) && (text[i+1] == text[0] || text[i+1] == '\\'):
			i++
		}
		unescaped = append(unescaped, text[i])
	}
	return "", "", false
}

// splitList cuts the argument of any() at each comma outside of quotes.
func splitList(list string) (items []string) {
	for {
		list = strings.TrimSpace(list)
		start := 0
		if _, rest, ok := cutQuoted(list); ok {
			start = len(list) - len(rest)
		}
		comma := strings.IndexByte(list[start:], ',')
		if comma < 0 {
			return append(items, list)
		}
		items = append(items, strings.TrimSpace(list[:start+comma]))
		list = list[start+comma+1:]
	}
}
