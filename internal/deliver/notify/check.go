package notify

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	maxValueBytes   = 4 << 10
	maxBodyBytes    = 64 << 10
	maxMentionBytes = 300
	maxHeaders      = 50
	maxGroupWait    = 10 * time.Minute
)

// KeyError is a fault in a channel's definition. It never quotes a secret.
type KeyError struct {
	// Key is the YAML key at fault, and empty for the channel as a whole.
	Key string
	Err error
}

func (e *KeyError) Error() string {
	if e.Key == "" {
		return e.Err.Error()
	}
	return e.Key + ": " + e.Err.Error()
}

func (e *KeyError) Unwrap() error { return e.Err }

func badKey(key, format string, args ...any) error {
	return &KeyError{Key: key, Err: fmt.Errorf(format, args...)}
}

// Check says, with no I/O, why nothing could be sent to the channel. The error
// is a *KeyError. The channel's name is not checked.
func Check(c *monitor.Channel) error {
	kind, address := c.Kind()
	var names []string
	for _, k := range monitor.ChannelKinds() {
		names = append(names, k.Key)
		if k.Key != kind.Key && *k.Field(c) != "" {
			return badKey(k.Key, "a channel has one kind, and this one is already %s: make it two channels", kind.Key)
		}
	}
	if address == "" {
		return badKey("", "the channel has no kind: set one of %s", strings.Join(names, ", "))
	}
	if err := checkValue(kind.Key, address); err != nil {
		return err
	}
	if err := checkOptions(c, kind); err != nil {
		return err
	}
	return providerOf(c).check(c)
}

func checkOptions(c *monitor.Channel, kind monitor.ChannelKind) error {
	set := func(is bool) string {
		if is {
			return "set"
		}
		return ""
	}
	for _, option := range [][2]string{
		{"secret", string(c.Secret)}, {"token", string(c.Token)}, {"to", c.To}, {"from", c.From}, {"mention", c.Mention},
		{"sound", c.Sound}, {"device", c.Device}, {"api-url", string(c.APIURL)}, {"method", c.Method}, {"body", string(c.Body)},
		{"thread", set(c.Thread != 0)}, {"thread-name", c.ThreadName}, {"priority", set(c.Priority != nil)},
		{"headers", set(len(c.Headers) > 0)}, {"group-wait", set(c.GroupWait != nil)}, {"group-by", c.GroupBy},
	} {
		key, value := option[0], option[1]
		switch {
		case value == "" && slices.Contains(kind.Required, key):
			return badKey(key, "a %s channel needs this key", kind.Key)
		case value != "" && !kind.Takes(key):
			return badKey(key, "a %s channel does not take this key; it takes %s", kind.Key,
				strings.Join(slices.Concat(kind.Required, kind.Optional), ", "))
		}
		if err := checkValue(key, value); err != nil {
			return err
		}
	}
	if w := c.GroupWait; w != nil && (w.Std() < 0 || w.Std() > maxGroupWait) {
		return badKey("group-wait", "use 0s to %s", monitor.Duration(maxGroupWait))
	}
	if len(c.Mention) > maxMentionBytes {
		return badKey("mention", "longer than %d bytes", maxMentionBytes)
	}
	if c.APIURL != "" {
		if err := checkURL("api-url", string(c.APIURL)); err != nil {
			return err
		}
	}
	return checkHeaders(c.Headers)
}

func checkValue(key, value string) error {
	limit := maxValueBytes
	if key == "body" {
		limit = maxBodyBytes
	}
	switch {
	case len(value) > limit:
		return badKey(key, "longer than %d bytes", limit)
	case key != "body" && !httpguts.ValidHeaderFieldValue(value):
		return badKey(key, "has a line break or a control character")
	}
	return nil
}

func checkHeaders(headers map[string]string) error {
	if len(headers) > maxHeaders {
		return badKey("headers", "more than %d headers", maxHeaders)
	}
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return badKey("headers", "%.60q is not a header's name", name)
		}
		if err := checkValue("headers", value); err != nil {
			return badKey("headers", "%s: %w", name, errors.Unwrap(err))
		}
	}
	return nil
}

func checkURL(key, address string) error {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return badKey(key, "not a URL that starts with http:// or https://")
	}
	return nil
}

func checkAddress(c *monitor.Channel) error {
	kind, address := c.Kind()
	return checkURL(kind.Key, address)
}

func checkPriority(c *monitor.Channel, lowest, highest int) error {
	if p := c.Priority; p != nil && (*p < lowest || *p > highest) {
		return badKey("priority", "use %d to %d", lowest, highest)
	}
	return nil
}
