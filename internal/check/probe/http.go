package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/tocsin/tocsin/internal/check/condition"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

const userAgent = "tocsin"

// What every request says unless the service has its own. Some firewalls refuse one without Accept.
var usualAgent, usualAccept = []string{userAgent}, []string{"*/*"}

// checkRequest validates the keys that shape an HTTP request.
func checkRequest(service *monitor.Service, problems *Problems) {
	if service.Method != "" && !httpguts.ValidHeaderFieldName(service.Method) {
		problems.add("method", fmt.Errorf("%.40q is not an HTTP method such as GET, HEAD or POST", service.Method))
	}
	for _, name := range slices.Sorted(maps.Keys(service.Headers)) {
		switch value := strings.TrimSpace(service.Headers[name]); {
		case !httpguts.ValidHeaderFieldName(name):
			problems.add("headers", fmt.Errorf("%.40q is not the name of a header", name))
		case !httpguts.ValidHeaderFieldValue(value):
			problems.add("headers."+name, errors.New("the value holds a line break or another control character"))
		case strings.EqualFold(name, "Host") && !httpguts.ValidHostHeader(value):
			problems.add("headers."+name, errors.New("the value is not a host name"))
		}
	}
}

func compileHTTP(p *Probe) (exchange, error) {
	if p.service.KeepAlive {
		p.kept = new(keptConnection)
	}
	return exchangeHTTP, nil
}

func exchangeHTTP(ctx context.Context, a *attempt) error {
	request, err := a.newRequest(ctx, strings.ToUpper(cmp.Or(a.service.Method, http.MethodGet)), a.target, a.service.Body)
	if err != nil {
		return err
	}
	return a.fetch(request)
}

// fetch follows a request to its last response, and reads of that what the conditions need.
func (a *attempt) fetch(request *http.Request) error {
	wantsBody := a.needs&condition.Body != 0
	if wantsBody && request.Header["Accept-Encoding"] == nil && request.Header["Range"] == nil {
		request.Header["Accept-Encoding"] = []string{"gzip"}
	}
	response, err := a.follow(request) // hangUp closes one that is not read here.
	if err != nil {
		return err
	}
	a.noteResponse(response)
	if !wantsBody {
		a.unread = response.Body
		return nil
	}
	defer response.Body.Close()
	a.enter(reading)
	return a.readBody(response)
}

func (a *attempt) noteResponse(response *http.Response) {
	a.stopClock()
	a.facts.Status, a.facts.Header = response.StatusCode, response.Header
	a.response = response
	if a.needs&condition.Header != 0 && response.TransferEncoding != nil {
		response.Header["Transfer-Encoding"] = response.TransferEncoding // net/http has taken it out.
	}
	if response.StatusCode == http.StatusUnauthorized && a.token != nil {
		a.token.forget()
	}
}

// newRequest builds a request with the service's headers and credentials.
func (a *attempt) newRequest(ctx context.Context, method string, target *url.URL, body string) (*http.Request, error) {
	request := (&http.Request{Method: method, URL: target, Header: make(http.Header, 2+len(a.service.Headers))}).WithContext(ctx)
	request.Header["User-Agent"], request.Header["Accept"] = usualAgent, usualAccept
	if target.User != nil {
		request.Header.Set("Authorization", "Basic "+secret.Basic(target.User))
	}
	for name, value := range a.service.Headers {
		value = strings.TrimSpace(value)
		if strings.EqualFold(name, "Host") {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	if a.token != nil {
		if err := a.authorize(ctx); err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+a.bearer)
	}
	if body != "" {
		request.ContentLength = int64(len(body))
		request.Body = io.NopCloser(strings.NewReader(body))
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
	}
	return request, nil
}
