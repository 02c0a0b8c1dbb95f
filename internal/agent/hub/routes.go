package hub

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"golang.org/x/time/rate"

	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/store"
)

const maxHelloBytes = 4 << 10

var (
	errBadToken = errors.New("the agent's token is wrong or was revoked: make one with `tocsin agent-token create`")
	errCutShort = errors.New("the request broke off")
)

type routes struct {
	assigner           Assigner
	inbox              *Inbox
	log                *slog.Logger
	refusals, failures rate.Sometimes
}

// Mount adds the routes that agents call.
func Mount(mux *http.ServeMux, assigner Assigner, inbox *Inbox, log *slog.Logger) {
	r := &routes{assigner, inbox, log, rate.Sometimes{Interval: time.Minute}, rate.Sometimes{Interval: time.Minute}}
	mux.Handle("POST "+protocol.HelloPath, gzhttp.GzipHandler(r.guard(r.hello)))
	mux.Handle("PUT "+protocol.ResultsPath+"{id}", r.guard(r.results))
}

func (r *routes) hello(w http.ResponseWriter, request *http.Request, from Sender) error {
	hello, err := io.ReadAll(io.LimitReader(request.Body, maxHelloBytes))
	if err != nil {
		return errCutShort
	}
	answer, err := r.assigner.Answer(request.Context(), from, hello)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(answer) //nolint:gosec // It is JSON, and the agent will ask again.
	return nil
}

func (r *routes) results(w http.ResponseWriter, request *http.Request, from Sender) error {
	body, err := io.ReadAll(io.LimitReader(request.Body, protocol.MaxPacketBytes+1))
	if err != nil {
		return errCutShort
	}
	if err := r.inbox.Receive(request.Context(), from, request.PathValue("id"), body); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// guard looks the token up on each request, so that a revocation holds at once on every instance.
func (r *routes) guard(handle func(http.ResponseWriter, *http.Request, Sender) error) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		from, err := r.authenticate(request)
		if err == nil {
			err = handle(w, request, from)
		}
		if err != nil {
			r.refuse(w, request, err)
		}
	}
}

func (r *routes) authenticate(request *http.Request) (Sender, error) {
	token, _ := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
	if protocol.LocationInToken(token) == "" {
		return Sender{}, errBadToken
	}
	ctx, cancel := context.WithTimeout(request.Context(), protocol.Term)
	defer cancel()
	location, err := r.assigner.Store.LocationOfAgentToken(ctx, digestOf(token))
	if errors.Is(err, store.ErrNotFound) {
		return Sender{}, errBadToken
	}
	return Sender{Location: location}, err
}

func (r *routes) refuse(w http.ResponseWriter, request *http.Request, err error) {
	status := http.StatusBadRequest
	switch {
	case errors.Is(err, protocol.ErrUnusable):
		w.Header().Set(protocol.UnusableHeader, "true")
		status = http.StatusUnprocessableEntity
	case errors.Is(err, errBadToken):
		r.refusals.Do(func() { r.log.Warn("refused an agent with a wrong or revoked token", "from", request.RemoteAddr) })
		w.Header().Set("WWW-Authenticate", "Bearer")
		status = http.StatusUnauthorized
	case errors.Is(err, ErrForeignLocation):
		status = http.StatusForbidden
	case errors.Is(err, ErrTooLarge):
		status = http.StatusConflict
	case errors.Is(err, ErrBadHello):
	case errors.Is(err, errCutShort), request.Context().Err() != nil:
		err = errCutShort
	default:
		r.failures.Do(func() { r.log.Error("cannot serve an agent", "error", err) })
		status, err = http.StatusServiceUnavailable, errors.New("the server cannot use its database; its log says why")
	}
	http.Error(w, err.Error(), status)
}
