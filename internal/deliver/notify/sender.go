package notify

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Timeout is the longest that one attempt takes, except for a mail's last step.
const Timeout = 15 * time.Second

const (
	defaultGroupWait = 5 * time.Second
	maxReplyBytes    = 16 << 10
)

// Sender makes single attempts to reach channels. It is cheap to make one for each
// version of the config.
type Sender struct {
	externalURL string
	// key is nil unless bad news is to have a link that acknowledges it.
	key monitor.LinkKey
	// pool is nil unless connections are kept.
	pool *http.Transport
	// roots replaces the system's certificate authorities for mail, in tests.
	roots *x509.CertPool
}

// NewSender returns a Sender whose messages link to pages under externalURL,
// unless that is empty.
func NewSender(externalURL string) *Sender {
	return &Sender{externalURL: strings.TrimRight(externalURL, "/")}
}

// WithKeepAlive returns a Sender for a burst of messages, which keeps so many
// connections open until it is closed.
func (s *Sender) WithKeepAlive(connections int) *Sender {
	pooled := *s
	pooled.pool = newTransport()
	// One that has sat idle for long is often dead.
	pooled.pool.DisableKeepAlives, pooled.pool.MaxIdleConnsPerHost, pooled.pool.IdleConnTimeout = false, connections, time.Second
	return &pooled
}

// WithLinks returns a Sender whose bad news has a link that acknowledges the incident.
func (s *Sender) WithLinks(key monitor.LinkKey) *Sender {
	signing := *s
	signing.key = key
	return &signing
}

// Close releases the connections of a Sender from WithKeepAlive.
func (s *Sender) Close() { s.pool.CloseIdleConnections() }

func newTransport() *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10, TLSHandshakeTimeout: Timeout}
}

// Gathers reports whether the channel takes many events in one message, and how
// long the first of them should wait for the rest.
func Gathers(c *monitor.Channel) (wait time.Duration, ok bool) {
	if kind, _ := c.Kind(); !kind.Takes("group-wait") {
		return 0, false
	}
	if c.GroupWait == nil {
		return defaultGroupWait, true
	}
	return c.GroupWait.Std(), true
}

// Test sends a message that says it is a test.
func (s *Sender) Test(ctx context.Context, c *monitor.Channel) error {
	now := time.Now()
	return s.Send(ctx, c, monitor.Event{
		ID: "test_" + rand.Text(), Type: channelTest, At: now, Since: now,
		Service: "tocsin", Reason: "This channel works.",
	})
}

// Send makes one attempt to deliver the events, oldest first, as one message.
// There is exactly one unless the channel Gathers, or is an Alertmanager. The error is a *SendError.
func (s *Sender) Send(ctx context.Context, c *monitor.Channel, events ...monitor.Event) error {
	return s.Resume(ctx, c, nil, events...)
}

// Resume is Send for events that some recipients of a mail may have already. reached
// lists those for each event's id.
func (s *Sender) Resume(ctx context.Context, c *monitor.Channel, reached map[string][]string, events ...monitor.Event) error {
	if err := Check(c); err != nil {
		return &SendError{Cause: err.Error(), Permanent: true}
	}
	m := message{events: events, externalURL: s.externalURL}
	if s.key != nil {
		m.acknowledgeToken = func(incident int64) string { return s.key.AcknowledgeToken(incident, c.Name) }
	}
	build := providerOf(c).build
	if build == nil {
		return s.mail(ctx, c, m, reached)
	}
	requests, err := build(c, m)
	if err != nil {
		return &SendError{Cause: scrub(c, err.Error()), Permanent: true}
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	for _, r := range requests {
		if err := s.do(ctx, c, r); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sender) do(ctx context.Context, c *monitor.Channel, r request) error {
	req, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return &SendError{Cause: "the address is not a URL", Permanent: true}
	}
	req.Header.Set("User-Agent", "tocsin")
	for name, value := range c.Headers {
		req.Header.Set(name, value)
	}
	for name, values := range r.header {
		req.Header[name] = values
	}
	req.Host = req.Header.Get("Host")

	transport := s.pool
	if transport == nil {
		transport = newTransport()
		defer transport.CloseIdleConnections() // ends a handshake that outlived its request
	}
	client := http.Client{
		Transport: transport,
		// Following one would drop the body or take the credentials elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	reply, err := client.Do(req)
	if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return unreachable(ctx, c, err)
	}
	defer reply.Body.Close()
	err = verdict(c, reply)
	if s.pool != nil && reply.ContentLength > 0 && reply.ContentLength <= maxReplyBytes {
		_, _ = io.Copy(io.Discard, reply.Body) // It only frees the connection for the next request.
	}
	return err
}
