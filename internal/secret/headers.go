package secret

import (
	"fmt"
	"log/slog"
	"maps"
	"strings"
)

// Headers are those of a request. Each value is secret unless IsPublicHeader.
type Headers map[string]string

// Format prints the headers with Mask in place of each secret.
func (h Headers) Format(f fmt.State, verb rune) {
	format(f, verb, map[string]string(h.replace("", mask)))
}

// LogValue logs what Format prints.
func (h Headers) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(h)) }

func (h Headers) replace(key string, f replacer) Headers {
	replaced := maps.Clone(h)
	for name, value := range h {
		if value != "" {
			replaced[name] = f(slot{place: place{key, strings.ToLower(name)}, value: value, secret: !IsPublicHeader(name)})
		}
	}
	return replaced
}

// IsPublicHeader reports whether a request header has a standard meaning that is
// no credential. Any other name may be somebody's X-Key.
func IsPublicHeader(name string) bool {
	switch strings.ToLower(name) {
	case "accept", "accept-charset", "accept-encoding", "accept-language", "cache-control", "connection",
		"content-encoding", "content-language", "content-type", "dnt", "host", "origin", "pragma", "prefer", "range",
		"sec-websocket-key", "sec-websocket-version", "upgrade", "user-agent", "x-forwarded-proto", "x-requested-with":
		return true
	default:
		return false
	}
}
