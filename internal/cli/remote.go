package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/monitor"
)

// maxReply bounds an answer of the API.
const maxReply = 256 << 20

// credentials are the flags of a command that calls the API.
type credentials struct {
	Token     string `help:"An API token. Prefer the variable: others can read a command line." placeholder:"TOKEN"`
	AllowHTTP bool   `help:"Allow an http:// server that is not on this machine, although the token then travels unencrypted."`
}

// serverFlags is embedded by the commands that only call the API.
type serverFlags struct {
	Server string `default:"http://127.0.0.1:8080" help:"The running tocsin." placeholder:"URL"`
	credentials
	jsonFlag
}

// remote is a running server.
type remote struct {
	url, token string
	http       *http.Client
}

// errAway marks a call that the server did not answer, as against one that it refused.
var errAway = errors.New("the server is away")

func (c credentials) connect(address string) (*remote, error) {
	server, err := url.Parse(strings.TrimRight(address, "/"))
	switch {
	case err != nil || server.Host == "" || server.Scheme != "https" && server.Scheme != "http" || server.User != nil || server.RawQuery+server.Fragment != "":
		return nil, errors.New("--server is a URL such as https://tocsin.example.org or https://example.org/tocsin")
	case server.Scheme == "http" && !c.AllowHTTP && server.Hostname() != "localhost" && !net.ParseIP(server.Hostname()).IsLoopback():
		return nil, errors.New("over http:// the token would travel unencrypted: use https://, or --allow-http on a network that you trust")
	case strings.TrimSpace(c.Token) == "":
		return nil, errors.New("this needs a token in TOCSIN_TOKEN: make one on your account's page, or with `tocsin token create`")
	}
	// Following a redirect would turn a POST into a GET.
	client := &http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &remote{server.String(), strings.TrimSpace(c.Token), client}, nil
}

// call sends "METHOD /route" under /api/v1, and reads the answer's data. body and data may be nil.
func (r *remote) call(ctx context.Context, route string, body, data any) error {
	method, path, _ := strings.Cut(route, " ")
	var text []byte
	if body != nil {
		var err error
		text, err = json.Marshal(body)
		if err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, r.url+"/api/v1"+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+r.token)
	request.Header.Set("Content-Type", "application/json")
	reply, err := r.http.Do(request)
	if err != nil {
		return fmt.Errorf("%w: %w", errAway, errors.Unwrap(err))
	}
	defer reply.Body.Close()
	envelope := struct {
		Message string
		Data    any
	}{Data: data}
	unread := json.NewDecoder(io.LimitReader(reply.Body, maxReply)).Decode(&envelope)
	switch {
	case reply.StatusCode >= 500 || reply.StatusCode == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %s", errAway, cmp.Or(printable(envelope.Message), reply.Status))
	case unread != nil || envelope.Message == "":
		return fmt.Errorf("%s answered %s, and not as tocsin's API does: check --server", r.url, reply.Status)
	case reply.StatusCode >= 300:
		return errors.New(printable(envelope.Message))
	default:
		return nil
	}
}

// show calls the API, and prints the answer's data: as it is with --json, and otherwise as a table.
func show[T any](ctx context.Context, f serverFlags, term *terminal, route string, body any, write func(io.Writer, T)) (data T, _ error) {
	server, err := f.connect(f.Server)
	if err != nil {
		return data, err
	}
	var raw json.RawMessage
	if err := server.call(ctx, route, body, &raw); err != nil {
		return data, err
	}
	if len(raw) == 0 {
		raw = json.RawMessage("null")
	}
	if err := json.Unmarshal(raw, &data); err != nil {
		return data, err
	}
	if f.JSON {
		return data, printJSON(term.stdout, raw)
	}
	table := tabwriter.NewWriter(term.stdout, 0, 0, 2, ' ', 0)
	write(table, data)
	return data, table.Flush()
}

// printable keeps a target's words, or another person's, from steering the terminal.
func printable(text string) string { return probe.Printable(text, 300) }

// clock writes a time for people, and "-" for none.
func clock(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return "-"
	}
	return t.In(zone).Format("2006-01-02 15:04:05 MST")
}

func lasted(from, to time.Time) monitor.Duration {
	return monitor.Duration(max(cmp.Or(to, time.Now()).Sub(from), 0).Round(time.Second))
}
