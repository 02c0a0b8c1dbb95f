package uplink

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/program"
)

const (
	// requestTimeout leaves time for a large assignment on a slow line.
	requestTimeout = 2 * time.Minute
	// commitTimeout is a little more than a server gives its database.
	commitTimeout   = 35 * time.Second
	maxRefusalBytes = 300
)

// HTTPS is the Transport to a server's own port, or to a proxy in front of it.
type HTTPS struct {
	server, token   string
	hellos, results *http.Client
}

// NewHTTPS does no I/O. With nil roots it trusts the machine's authorities.
func NewHTTPS(server, token string, roots *x509.CertPool) *HTTPS {
	client := func(patience time.Duration) *http.Client {
		return &http.Client{
			Timeout: requestTimeout,
			// A proxy's sign-in page must not get the token, or pass for a server.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			// It speaks HTTP/1.1, where a request that times out takes its connection with it.
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: protocol.Term}).DialContext,
				TLSClientConfig: &tls.Config{RootCAs: roots}, TLSHandshakeTimeout: protocol.Term, ResponseHeaderTimeout: patience,
			},
		}
	}
	return &HTTPS{strings.TrimRight(server, "/"), token, client(protocol.Term), client(commitTimeout)}
}

// Greet passes on the one answer that a hello gets.
func (h *HTTPS) Greet(ctx context.Context, hello protocol.Hello, accept func(protocol.Answer)) error {
	body, err := json.Marshal(hello)
	if err != nil {
		return err
	}
	reply, err := h.call(ctx, h.hellos, http.MethodPost, protocol.HelloPath, body, http.StatusOK)
	if err != nil {
		return err
	}
	var answer protocol.Answer
	if json.Unmarshal(reply, &answer) != nil || answer.N != hello.N {
		return fmt.Errorf("the answer of %s is not an assignment: is that the server's address?", h.server)
	}
	accept(answer)
	return nil
}

// Send returns nil once a server has committed the packet.
func (h *HTTPS) Send(ctx context.Context, packet protocol.Packet) error {
	body, err := packet.Body()
	if err == nil {
		_, err = h.call(ctx, h.results, http.MethodPut, protocol.ResultsPath+packet.ID, body, http.StatusNoContent)
	}
	return err
}

// Close hangs up.
func (h *HTTPS) Close() {
	h.hellos.CloseIdleConnections()
	h.results.CloseIdleConnections()
}

func (h *HTTPS) call(ctx context.Context, client *http.Client, method, path string, body []byte, success int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, h.server+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+h.token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "tocsin-agent/"+program.Version())
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != success {
		return nil, refusalOf(response)
	}
	return io.ReadAll(io.LimitReader(response.Body, protocol.MaxAnswerBytes))
}

// refusal is a reply other than success.
type refusal struct {
	text     string
	unusable bool
}

func (r *refusal) Error() string        { return r.text }
func (r *refusal) Is(target error) bool { return r.unusable && target == protocol.ErrUnusable }

func refusalOf(response *http.Response) error {
	text := "the server answered " + response.Status
	// A server explains itself in plain text. A proxy's page would only fill the log.
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		why, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes)) // The status says enough.
		text += ": " + strings.TrimSpace(string(why))
	}
	return &refusal{text, response.Header.Get(protocol.UnusableHeader) != ""}
}
