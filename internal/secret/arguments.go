package secret

import (
	"regexp"
	"strconv"
	"strings"
)

// beforeCredential finds where a credential begins in what may be a malformed address:
// at the end of the group that matched.
var beforeCredential = regexp.MustCompile(`(?is)(?:^|://)([^:/@]*:)[^/].*@|(://)[^/?#]+@|((?:pass|pwd|token|secret|key|sig)\w*=).`)

// MaskArguments returns a message with Mask in place of the rest of each argument, from its
// first credential on. An error may quote an argument that was given in the wrong place,
// escaped or cut short. A password is known by what precedes it, since hiding the word
// postgres wherever it stands would tell what the password is.
func MaskArguments(message string, arguments []string) string {
	for _, argument := range arguments {
		quoted := strconv.Quote(argument)
		for _, spelling := range []string{quoted[1 : len(quoted)-1], argument} {
			message = maskArgument(message, spelling)
		}
	}
	return message
}

func maskArgument(message, argument string) string {
	const fewest = 3 // A shorter match is chance.
	groups := beforeCredential.FindStringSubmatchIndex(argument)
	if groups == nil {
		return message
	}
	start := max(groups[3], groups[5], groups[7])
	lead, credential := argument[max(0, start-2):start], argument[start:]
	var out strings.Builder
	for {
		before, after, found := strings.Cut(message, lead)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		out.WriteString(lead)
		message = after
		if n := commonPrefix(after, credential); n >= min(fewest, len(credential)) {
			out.WriteString(Mask)
			message = after[n:]
		}
	}
}
