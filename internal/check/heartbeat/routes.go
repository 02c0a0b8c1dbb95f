package heartbeat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/monitor"
)

// storeTimeout is how long a ping waits for the database before it is told to retry.
const storeTimeout = 10 * time.Second

// Mount adds the routes that jobs call: our own, Gatus's and Uptime Kuma's.
func (w *Watcher) Mount(mux *http.ServeMux) {
	mux.Handle("/ping/{token}", w.route(readPing, answerPing))
	mux.Handle("/ping/{token}/{signal...}", w.route(readPing, answerPing))
	mux.Handle("POST /api/v1/endpoints/{key}/external", w.route(readGatus, answerGatus))
	mux.Handle("/api/push/{token}", w.route(readKuma, answerKuma))
}

// refusal is why a ping was not stored.
type refusal struct {
	code int
	text string
}

var errNoSuchToken = &refusal{http.StatusNotFound, "no heartbeat has this token"}

func (r *refusal) Error() string { return r.text }

type (
	reader func(*http.Request, *directory) (*monitor.Service, ping, error)
	// answerer writes a refusal, or success if that is nil.
	answerer func(http.ResponseWriter, *refusal)
)

func (w *Watcher) route(read reader, answer answerer) http.HandlerFunc {
	return func(out http.ResponseWriter, request *http.Request) {
		out.Header().Set("Cache-Control", "no-store")
		err := w.receive(request, read)
		refused, _ := errors.AsType[*refusal](err)
		if limited, ok := errors.AsType[*limit.Error](err); ok {
			out.Header().Set("Retry-After", strconv.Itoa(int(limited.RetryAfter.Seconds())))
			refused = &refusal{http.StatusTooManyRequests, limited.Error()}
		} else if err != nil && refused == nil {
			w.log.Warn("cannot store a ping", "error", err) // Not the URL, which holds the token.
			out.Header().Set("Retry-After", "5")
			refused = &refusal{http.StatusServiceUnavailable, "the ping could not be stored: try again"}
		}
		answer(out, refused)
	}
}

func (w *Watcher) receive(request *http.Request, read reader) error {
	// A job that hangs up without waiting for the answer has reported all the same.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), storeTimeout)
	defer cancel()
	// The definitions are read anew only for a ping that would be refused. One that is
	// accepted is checked against them when it is stored.
	svc, p, err := read(request, w.known.Load())
	if err != nil && svc != nil { // The fault is in the body, which cannot be read twice.
		return err
	} else if err != nil {
		d, err := w.directory(ctx)
		if err != nil {
			return err
		}
		svc, p, err = read(request, d)
		if err != nil {
			return err
		}
	}
	// Reading the body may have taken any time.
	storing, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	return w.take(storing, svc, p)
}

func (d *directory) only(token string) (*monitor.Service, error) {
	switch services := d.withToken(token); len(services) {
	case 0:
		return nil, errNoSuchToken
	case 1:
		return services[0], nil
	default:
		return nil, &refusal{http.StatusConflict, "several heartbeats share this token: give each its own, or call /api/v1/endpoints/{key}/external"}
	}
}

// readGatus refuses in the order that Gatus does.
func readGatus(request *http.Request, d *directory) (*monitor.Service, ping, error) {
	query := request.URL.Query()
	p := ping{signal: monitor.SignalSuccess, message: query.Get("error"), duration: monitor.NoDuration}
	switch query.Get("success") {
	case "true":
	case "false":
		p.signal = monitor.SignalFailure
	default:
		return nil, p, &refusal{http.StatusBadRequest, "the query needs success=true or success=false"}
	}
	token, isBearer := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
	if !isBearer {
		return nil, p, &refusal{http.StatusUnauthorized, "send the heartbeat's token as Authorization: Bearer"}
	}
	named, entitled := d.byKey[strings.ToLower(request.PathValue("key"))], d.withToken(strings.TrimSpace(token))
	i := slices.IndexFunc(named, func(svc *monitor.Service) bool { return slices.Contains(entitled, svc) })
	switch {
	case len(named) == 0:
		return nil, p, &refusal{http.StatusNotFound, "no heartbeat has this key"}
	case i < 0:
		return nil, p, &refusal{http.StatusUnauthorized, "the token is wrong"}
	}
	if text := query.Get("duration"); text != "" {
		duration, err := monitor.ParseDuration(text)
		p.duration = duration.Std()
		if err != nil || p.duration > monitor.LongestRun {
			return nil, p, &refusal{http.StatusBadRequest, "duration is a time such as 10s, of at most 24d"}
		}
	}
	return named[i], p, nil
}

func readKuma(request *http.Request, d *directory) (*monitor.Service, ping, error) {
	query := request.URL.Query()
	p := ping{signal: monitor.SignalFailure, message: query.Get("msg"), duration: monitor.NoDuration}
	if cmp.Or(query.Get("status"), "up") == "up" {
		p.signal = monitor.SignalSuccess
	}
	// Kuma's own example ends in an empty "ping=", and it ignores what is no number.
	if ms, err := strconv.ParseFloat(query.Get("ping"), 64); err == nil && ms >= 0 && ms <= float64(monitor.LongestRun.Milliseconds()) {
		p.duration = time.Duration(ms * float64(time.Millisecond))
	}
	svc, err := d.only(request.PathValue("token"))
	return svc, p, err
}

func answerGatus(out http.ResponseWriter, refused *refusal) {
	if refused != nil {
		http.Error(out, refused.text, refused.code)
	}
}

func answerKuma(out http.ResponseWriter, refused *refusal) {
	out.Header().Set("Content-Type", "application/json")
	reply := map[string]any{"ok": refused == nil}
	if refused != nil {
		reply["msg"] = refused.text
		out.WriteHeader(refused.code)
	}
	_ = json.NewEncoder(out).Encode(reply) // The job may have hung up.
}
