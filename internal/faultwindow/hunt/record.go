package hunt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/expfile"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// Limits of a recording.
const (
	maxRequests = expfile.MaxGiven
	maxBody     = 16 << 20
	maxKept     = 1 << 20   // of a response, to look for values that later requests use
	maxBytes    = 512 << 20 // of requests, responses and states together
	answerLimit = time.Minute
)

// An exchange is a recorded request, with what came of it.
type exchange struct {
	expfile.Request
	index  int
	before backend.State
	reply  reply
	footprint
}

type reply struct {
	status int
	header http.Header
	body   string
}

// A footprint is what a request did in the database.
type footprint struct {
	steps   []idle.Sighting
	touched gate.Footprint
	wrote   bool
}

func newFootprint(steps []idle.Sighting) footprint {
	f := footprint{steps: steps, touched: gate.Footprint{}}
	for _, step := range steps {
		f.touched.Add(step.Touched)
		f.wrote = f.wrote || step.Wrote
	}
	return f
}

func succeeded(status int) bool { return status > 0 && status < http.StatusBadRequest }

// A recorder passes requests to the app one at a time, so that each statement belongs to one.
type recorder struct {
	*hunter
	target *url.URL
	fail   context.CancelCauseFunc

	mu    sync.Mutex
	bytes int
}

func (h *hunter) record(ctx context.Context) error {
	idle := max(idleTime, h.stage.Experiment().Timeouts.Patience)
	if err := h.stage.Idle(ctx, idle); err != nil {
		return err
	}
	clientErr, err := h.serveClient(ctx)
	if err != nil {
		return err
	}
	// Some background work begins only once there is data.
	if err := h.stage.Idle(ctx, idle); err != nil {
		return err
	}
	if _, err := h.stage.Save(ctx); err != nil { // for the sake of the latest schema
		return err
	}
	has := func(is func(*exchange) bool) bool { return slices.ContainsFunc(h.recorded, is) }
	for _, x := range h.recorded {
		x.footprint = newFootprint(slices.DeleteFunc(x.steps, h.stage.IsBackground))
	}
	switch h.result.Requests = len(h.recorded); {
	case len(h.recorded) == 0:
		return errors.Join(errors.New("the client sent no request; it has to use the address in APP_URL"), clientErr)
	case !has(func(x *exchange) bool { return len(x.steps) > 0 }):
		return fmt.Errorf("the app never touched the database in %s; does it connect to DATABASE_URL, or to PGHOST and its kin? %s", count(len(h.recorded), "request"), h.firstAnswer())
	case !has(func(x *exchange) bool { return x.wrote && succeeded(x.reply.status) }):
		return fmt.Errorf("none of the %d requests wrote to the database and succeeded, so there is nothing to race. %s", len(h.recorded), h.firstAnswer())
	case clientErr != nil:
		h.note("%v, so the recording may lack requests", clientErr)
	}
	return nil
}

func (h *hunter) firstAnswer() string {
	x := h.recorded[max(0, slices.IndexFunc(h.recorded, func(x *exchange) bool { return !succeeded(x.reply.status) }))]
	return fmt.Sprintf("%s was answered %d", title(x.Request), x.reply.status)
}

// serveClient runs the client against a recording proxy. The second error is the recording's own.
func (h *hunter) serveClient(ctx context.Context) (clientErr, err error) {
	target, err := url.Parse(h.stage.Env.AppURL)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r := &recorder{hunter: h, target: target, fail: fail}
	server := &http.Server{Handler: r, ReadHeaderTimeout: answerLimit, BaseContext: func(net.Listener) context.Context { return ctx }}
	go server.Serve(listener) //nolint:errcheck // It ends with Close.
	clientErr = h.Client(ctx, "http://"+listener.Addr().String())
	r.mu.Lock() // A request that is under way is finished, and none is begun.
	defer r.mu.Unlock()
	err = context.Cause(ctx)
	fail(nil)
	return clientErr, cmp.Or(err, server.Close())
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.Header.Get("Upgrade") != "" || strings.Contains(req.Header.Get("Accept"), "text/event-stream") {
		r.proxy(nil).ServeHTTP(w, req) // A stream has no end to wait for.
		return
	}
	body, err := io.ReadAll(io.LimitReader(req.Body, maxBody+1))
	if err != nil {
		return // The client has left.
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx := req.Context().Value(http.ServerContextKey).(*http.Server).BaseContext(nil) //nolint:forcetypeassert // net/http sets it.
	if err = context.Cause(ctx); err == nil {
		err = r.exchange(ctx, w, req, body)
	}
	if err != nil {
		r.fail(err)
		http.Error(w, "faultwindow: "+err.Error(), http.StatusBadGateway)
	}
}

func (r *recorder) exchange(ctx context.Context, w http.ResponseWriter, req *http.Request, body []byte) (err error) {
	x := &exchange{Request: expfile.Request{Method: req.Method, Path: req.URL.RequestURI(), Body: string(body)}, index: len(r.recorded)}
	switch {
	case len(body) > maxBody:
		return fmt.Errorf("%s has a body of more than %d MiB, which is the most that can be recorded", title(x.Request), maxBody>>20)
	case len(r.recorded) == maxRequests:
		return fmt.Errorf("the recording is past its limit of %d requests; one of each kind is enough", maxRequests)
	}
	if x.before, err = r.stage.Save(ctx); errors.Is(err, backend.ErrInexact) {
		return fmt.Errorf("hunt has to go back to the database's state before %s, but %w", title(x.Request), err)
	} else if err != nil {
		return err
	}
	if r.bytes += len(body) + x.before.Size(); r.bytes > maxBytes {
		return fmt.Errorf("the recording is past its limit of %d MiB, which counts each table again whenever it has changed; start from less data", maxBytes>>20)
	}
	bounded, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	req.Body, req.ContentLength, req.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	kept := &keeper{ResponseWriter: w}
	x.steps, err = r.stage.Watch(ctx, func() {
		defer func() { _ = recover() }() // ReverseProxy panics when a client leaves in the middle of an answer.
		r.proxy(x).ServeHTTP(kept, req.WithContext(bounded))
	})
	x.reply.body, r.bytes = kept.body.String(), r.bytes+kept.body.Len()
	r.recorded = append(r.recorded, x)
	return err
}

// proxy sends every request to the app, whatever host it names, and fills in x unless that is nil.
func (r *recorder) proxy(x *exchange) http.Handler {
	return &httputil.ReverseProxy{
		Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true},
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(r.target)
			p.Out.Host = p.In.Host // The app's links then lead back here.
			if p.Out.Header.Del("Accept-Encoding"); x != nil {
				x.Header = p.Out.Header.Clone()
				x.Header.Del("Content-Length")
				x.Header.Del("Expect")
				// An app may compare the two, against forged requests.
				if x.Header.Get("Origin")+x.Header.Get("Referer") != "" {
					x.Header.Set("Host", p.In.Host)
				}
			}
		},
		ModifyResponse: func(response *http.Response) error {
			if rest, ok := strings.CutPrefix(response.Header.Get("Location"), r.target.String()+"/"); ok {
				response.Header.Set("Location", "/"+strings.TrimLeft(rest, "/"))
			}
			if x != nil {
				x.reply = reply{status: response.StatusCode, header: response.Header.Clone()}
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "faultwindow: the app did not answer: "+err.Error(), http.StatusBadGateway)
		},
	}
}

// keeper remembers the start of a response.
type keeper struct {
	http.ResponseWriter
	body strings.Builder
}

func (k *keeper) Write(p []byte) (int, error) {
	k.body.Write(p[:min(len(p), maxKept-k.body.Len())])
	return k.ResponseWriter.Write(p)
}

func (k *keeper) Unwrap() http.ResponseWriter { return k.ResponseWriter }
