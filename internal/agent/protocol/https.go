package protocol

import (
	"crypto/rand"
	"strings"
)

// The routes that agents call, under the server's URL.
const (
	// HelloPath takes a POST of a Hello, and replies with an Answer.
	HelloPath = "/agent/v1/hello"
	// ResultsPath and a packet's id take a PUT of its body, and reply with 204 after the commit.
	ResultsPath = "/agent/v1/results/"
	// UnusableHeader marks the reply for ErrUnusable. A status alone could be a proxy's.
	UnusableHeader = "Tocsin-Unusable"
)

const tokenPrefix = "tocsin-agent."

// NewToken returns the text of a token. It spells out its location, so that an agent
// knows whose results it keeps before it has reached a server. Servers go by their records.
func NewToken(location string) string { return tokenPrefix + location + "." + rand.Text() }

// LocationInToken is empty for text that NewToken did not make.
func LocationInToken(token string) string {
	rest, ours := strings.CutPrefix(token, tokenPrefix)
	location, _, whole := strings.Cut(rest, ".")
	if !ours || !whole || CheckLocation(location) != nil {
		return ""
	}
	return location
}
