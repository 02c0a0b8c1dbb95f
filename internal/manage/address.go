package manage

import (
	"regexp"
	"strings"

	"golang.org/x/net/idna"
)

// RFC 5321's limits of an address, and of the part before its @.
const maxAddress, maxLocalPart = 254, 64

// addressForm has no quotes, comments or names, and no % or !, by which some servers route.
// Each of those would be one more spelling of a stranger's mailbox.
var addressForm = regexp.MustCompile(`^[a-z0-9_][a-z0-9_'+=&#/-]*(\.[a-z0-9_'+=&#/-]+)*@([a-z0-9-]+\.)+[a-z][a-z0-9-]+$`)

// readAddress returns a mail address in lower case, with its domain as DNS spells it.
func readAddress(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if len(typed) > maxAddress {
		return "", invalid("", "an address has at most %d characters", maxAddress)
	}
	local, domain, _ := strings.Cut(typed, "@")
	domain, err := idna.Lookup.ToASCII(domain)
	address := strings.ToLower(local) + "@" + domain
	if err != nil || len(local) > maxLocalPart || len(address) > maxAddress || !addressForm.MatchString(address) {
		return "", invalid("", "give one mail address, such as ann@example.org")
	}
	return address, nil
}

// mailboxOf is the same for the spellings that big providers deliver to one person: with any
// tag after a +, and with dots anywhere.
func mailboxOf(address string) string {
	local, domain, _ := strings.Cut(address, "@")
	local, _, _ = strings.Cut(local, "+")
	if domain == "googlemail.com" {
		domain = "gmail.com"
	}
	return strings.ReplaceAll(local, ".", "") + "@" + domain
}
