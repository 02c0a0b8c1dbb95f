package wrapper

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
)

const (
	// attemptTimeout is a little more than a server waits for its database.
	attemptTimeout = 12 * time.Second
	longestPause   = 10 * time.Second
)

// pinger reports one run.
type pinger struct {
	address *url.URL
	run     string
}

// send makes an attempt, and more until retrying ends. It never breaks one off.
func (p pinger) send(retrying context.Context, signal, body string) error {
	for failures := 1; ; failures++ {
		final, err := p.attempt(signal, body)
		if final || !backoff.Sleep(retrying, backoff.Delay(failures, longestPause)) {
			return err
		}
	}
}

// attempt reports whether its outcome is final. Its error does not have the URL, which holds the token.
func (p pinger) attempt(signal, body string) (final bool, _ error) {
	address := p.address.JoinPath(signal)
	query := address.Query()
	query.Set("rid", p.run)
	address.RawQuery = query.Encode()
	client := http.Client{Timeout: attemptTimeout, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
	response, err := client.Post(address.String(), "text/plain; charset=utf-8", strings.NewReader(body))
	if err != nil {
		return false, errors.Unwrap(err)
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return true, nil
	}
	text := response.Status
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		why, _ := io.ReadAll(io.LimitReader(response.Body, 200)) // The status says enough.
		text += ": " + strings.TrimSpace(string(why))
	}
	return response.StatusCode < http.StatusInternalServerError && response.StatusCode != http.StatusTooManyRequests, errors.New(text)
}
