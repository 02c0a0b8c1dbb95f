package service

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

const (
	maxRequest = 16 << 20
	maxShown   = 4096 // of a body, in the history
)

// varying matches a part of a path that is likely an id.
var varying = regexp.MustCompile(`[^/]*\d[^/]*`)

// serve takes one call, and closes the connection. On one that is kept alive a client may repeat a
// request by itself, so a schedule would depend on the one before it.
func (s *service) serve(ctx context.Context, client net.Conn, conn *gate.Conn, _ func()) {
	call, err := s.read(client)
	if errors.Is(err, errTooLarge) {
		s.gate.Fail(fmt.Errorf("a call to %s: %w", s.Config.Name, err))
	}
	if err != nil {
		return
	}
	op := &gate.Op{
		Conn: conn, Step: history.Step{Kind: history.Request, Call: shortened(call)}, Polls: true,
		Label:   call.Method + " " + call.Service + varying.ReplaceAllString(call.Path(), "*"),
		Windows: []history.Fault{history.BeforeRequest, history.AfterRequest},
	}
	s.gate.Announce(op)
	fault, err := op.Await()
	result := gate.Result{Step: op.Step, Accesses: gate.Accesses{}}
	var response *http.Response
	if result.Step.Fault = fault; err != nil {
		result.Step.Error = err.Error()
	} else if fault != history.BeforeRequest {
		call, response = s.carryOut(ctx, call, conn.Source) //nolint:bodyclose // It is in memory.
		changes, access := call.Method != http.MethodGet, gate.Read
		if changes {
			access = gate.Write
		}
		result.Step.Call, result.Wrote, result.Changed = shortened(call), changes, changes
		result.Touched, result.Accesses[s.Name()] = gate.Footprint{s.Name(): changes}, access
	}
	op.Finish(result)
	if response != nil && fault == "" {
		response.Close = true
		_ = response.Write(client) // a client may stop waiting
	}
}

var errTooLarge = fmt.Errorf("the request is over the limit of %d MiB", maxRequest>>20)

func (s *service) read(client net.Conn) (history.Call, error) {
	limited := &io.LimitedReader{R: client, N: maxRequest}
	request, err := http.ReadRequest(bufio.NewReader(limited))
	var body []byte
	if err == nil {
		if strings.EqualFold(request.Header.Get("Expect"), "100-continue") {
			_, _ = io.WriteString(client, "HTTP/1.1 100 Continue\r\n\r\n") // the read below fails too
			request.Header.Del("Expect")
		}
		body, err = io.ReadAll(request.Body)
	}
	if err != nil && limited.N == 0 {
		err = errTooLarge
	}
	if err != nil {
		return history.Call{}, err
	}
	return history.Call{Service: s.Config.Name, Method: request.Method, Target: request.URL.RequestURI(), Header: request.Header, Body: string(body)}, nil
}

// carryOut has the stand-in answer a call, and keeps the record.
func (s *service) carryOut(ctx context.Context, call history.Call, source string) (history.Call, *http.Response) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := s.ask(ctx, call)
	call.Status, call.Reply = reply.Code, reply.Body.String()
	switch s.used = s.marked; {
	case !s.marked:
		s.seeds = append(s.seeds, call)
	case source != gate.Hook:
		s.calls = append(s.calls, call)
	}
	response := reply.Result()
	response.Request = &http.Request{Method: call.Method}
	if call.Method != http.MethodHead {
		response.ContentLength = int64(len(call.Reply))
	}
	return call, response
}

// ask needs mu. A stand-in that panics breaks the experiment.
func (s *service) ask(ctx context.Context, call history.Call) (reply *httptest.ResponseRecorder) {
	reply = httptest.NewRecorder()
	defer func() {
		if v := recover(); v != nil {
			s.refusal, reply.Code = cmp.Or(s.refusal, fmt.Errorf("the stand-in for %s could not answer %s %s: %v", call.Service, call.Method, call.Path(), v)), http.StatusBadGateway
		}
	}()
	s.standIn.ServeHTTP(reply, asRequest(ctx, call))
	return reply
}

func asRequest(ctx context.Context, call history.Call) *http.Request {
	request := httptest.NewRequestWithContext(ctx, call.Method, call.Target, strings.NewReader(call.Body))
	request.Header = call.Header.Clone()
	return request
}

func shortened(call history.Call) history.Call {
	for _, text := range []*string{&call.Body, &call.Reply} {
		if len(*text) > maxShown {
			*text = strings.ToValidUTF8((*text)[:maxShown], "") + "…"
		}
	}
	return call
}
