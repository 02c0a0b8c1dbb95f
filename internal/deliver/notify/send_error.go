package notify

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

const (
	maxCauseBytes = 300
	// maxRetryAfter keeps one wrong header from silencing a channel for days.
	maxRetryAfter = time.Hour
)

// SendError is an attempt that did not deliver.
type SendError struct {
	// Cause holds none of the channel's secrets.
	Cause string
	// Permanent is set when the same attempt would fail again.
	Permanent bool
	// Refused is set when the receiver said no in a way that either side could mend.
	Refused bool
	// Reached are the recipients who got a mail, although others did not.
	Reached []string
	// RetryAfter is how long the receiver asked to be left alone.
	RetryAfter time.Duration
	// Throttled is set when the receiver gets too many requests, whether or not it
	// said for how long.
	Throttled bool
}

func (f *SendError) Error() string { return f.Cause }

func unreachable(ctx context.Context, c *monitor.Channel, err error) *SendError {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return &SendError{Cause: "no answer in time"}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &SendError{Cause: "the receiver closed the connection without an answer"}
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok {
		// These are the system's own words, in which only a host's name can be a key.
		return &SendError{Cause: oneCause(secret.Hider(nil).With(keysInHost(c)...), dial.Error())}
	}
	return &SendError{Cause: scrub(c, err.Error())}
}

// teamsRefusal is how a Teams connector reports a failure, under the status 200.
var teamsRefusal = regexp.MustCompile(`Teams endpoint returned HTTP error ([45]\d\d)`)

// verdict is nil if the reply means that the message was taken.
func verdict(c *monitor.Channel, reply *http.Response) error {
	status := reply.StatusCode
	if c.Apprise != "" && status == http.StatusNoContent {
		return &SendError{Cause: "HTTP 204: Apprise has no configuration under this key", Refused: true}
	}
	if status/100 == 2 && c.Teams == "" {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes))
	if err != nil {
		body = fmt.Appendf(nil, "reading the reply: %v", err)
	}
	if status/100 == 2 {
		said := teamsRefusal.FindSubmatch(body)
		if said == nil {
			return nil
		}
		status, _ = strconv.Atoi(string(said[1])) // It is three digits.
	}
	return refused(c, status, reply.Header, body)
}

func refused(c *monitor.Channel, status int, header http.Header, body []byte) *SendError {
	f := &SendError{
		Cause:     strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))),
		Throttled: status == http.StatusTooManyRequests,
	}
	switch said := scrub(c, string(body)); {
	case status/100 == 3:
		f.Cause += ": redirects are not followed, so give the channel its final URL"
	case said != "":
		f.Cause += ": " + said
	}
	switch {
	case status == http.StatusTooManyRequests && c.Pushover != "":
		// Pushover says this only of the month's quota, which no retry brings back.
		f.Permanent, f.Throttled = true, false
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusTooEarly, status == http.StatusTooManyRequests:
		f.RetryAfter = retryAfter(header, body)
	case status/100 == 3, status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		f.Refused = true
	default:
		// That includes Apprise's 424, after which a retry would repeat the message on
		// those of its services that took it.
		f.Permanent = true
	}
	return f
}

// retryAfter also reads the body, where Discord, Telegram and Matrix each have
// a field of their own.
func retryAfter(header http.Header, body []byte) time.Duration {
	var seconds float64
	text := header.Get("Retry-After")
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		seconds = n
	} else if until, err := http.ParseTime(text); err == nil {
		seconds = time.Until(until).Seconds()
	}
	var said struct {
		Discord  float64 `json:"retry_after"`
		Matrix   float64 `json:"retry_after_ms"`
		Telegram struct {
			Seconds float64 `json:"retry_after"`
		} `json:"parameters"`
	}
	if seconds == 0 && json.Unmarshal(body, &said) == nil {
		seconds = max(said.Discord, said.Matrix/1000, said.Telegram.Seconds)
	}
	return time.Duration(min(max(seconds, 0), maxRetryAfter.Seconds()) * float64(time.Second))
}

// scrub makes text from a receiver or a library fit to be logged and shown: one
// short line, with no secret of the channel, whole or in part.
func scrub(c *monitor.Channel, text string) string {
	hider := secret.HiderOf(c)
	if u, err := url.Parse(string(c.SMTP)); err == nil && u.User != nil {
		password, _ := u.User.Password()
		password = cmp.Or(string(c.Secret), password)
		encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
		hider = hider.With(encode(password), encode("\x00"+u.User.Username()+"\x00"+password)) // AUTH LOGIN and AUTH PLAIN
	}
	// A receiver may quote the message, and a viewer who reads the error must not be able to acknowledge.
	return oneCause(hider, monitor.AcknowledgeTokenForm.ReplaceAllString(text, secret.Mask))
}

func oneCause(hider secret.Hider, text string) string {
	return clip(oneLine(hider.Hide(text, maxReplyBytes)), maxCauseBytes)
}

func keysInHost(c *monitor.Channel) []string {
	_, address := c.Kind()
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	return secret.KeysIn(u.Hostname())
}
