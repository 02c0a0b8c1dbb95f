package faultwindow

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

const maxOutput = 1 << 20

// Request returns an actor that sends one HTTP request to the experiment's App. Each header is
// written "Name: value". The response's status and body become the actor's HTTPStatus and Output:
// no status is an error, and a redirect is not followed. But unless the actor is in MayFail, a
// status such as 401, 404 or 500 before its first step breaks the experiment.
func Request(method, path, body string, headers ...string) Actor {
	return func(ctx context.Context, env Env) error {
		if env.AppURL == "" {
			return experiment.Break(errors.New("a Request needs an App with a URL"))
		}
		req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(env.AppURL, "/")+path, strings.NewReader(body))
		if err != nil {
			return experiment.Break(err)
		}
		for _, header := range headers {
			name, value, ok := strings.Cut(header, ":")
			if !ok {
				return experiment.Break(errors.New(`a header is written "Name: value"`))
			}
			req.Header.Add(name, strings.TrimSpace(value))
		}
		// On a kept-alive connection net/http may send a request a second time.
		resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
		if err != nil {
			return err
		}
		if env.httpStatus != nil {
			*env.httpStatus = resp.StatusCode
		}
		_, err = io.Copy(env.Output, resp.Body)
		return errors.Join(err, resp.Body.Close())
	}
}

func (a Actor) forEngine() func(context.Context, experiment.Env) ActorResult {
	if a == nil {
		return nil
	}
	return func(ctx context.Context, from experiment.Env) (result ActorResult) {
		var out output
		env := envFrom(from)
		env.Output, env.httpStatus = &out, &result.HTTPStatus
		result.Err = a(ctx, env)
		result.Output = out.String()
		return result
	}
}

// output keeps the first maxOutput bytes written to it, from any goroutine.
type output struct {
	mu   sync.Mutex
	text []byte
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text = append(o.text, p[:min(len(p), maxOutput-len(o.text))]...)
	return len(p), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.text)
}
