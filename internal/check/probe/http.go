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

const (
	userAgent    = "tocsin"
	maxRedirects = 10
)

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
	wantsBody := a.needs&condition.Body != 0
	if wantsBody && request.Header["Accept-Encoding"] == nil && request.Header["Range"] == nil {
		request.Header["Accept-Encoding"] = []string{"gzip"}
	}
	response, err := a.follow(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	a.noteResponse(response)
	switch {
	case wantsBody:
		a.enter(reading)
		return a.readBody(response)
	case a.kept != nil:
		drain(response.Body)
	}
	return nil
}

func (a *attempt) noteResponse(response *http.Response) {
	a.stopClock()
	a.facts.Status, a.facts.Header = response.StatusCode, response.Header
	if response.StatusCode == http.StatusUnauthorized && a.token != nil {
		a.token.forget()
	}
}

// newRequest builds a request with the service's headers and credentials.
func (a *attempt) newRequest(ctx context.Context, method string, target *url.URL, body string) (*http.Request, error) {
	request := (&http.Request{Method: method, URL: target, Header: make(http.Header, 2+len(a.service.Headers))}).WithContext(ctx)
	request.Header["User-Agent"] = []string{userAgent}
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

// follow sends a request and follows its redirects. http.Client would pass
// headers such as X-Api-Key on to other hosts, and wait for each redirect's body.
func (a *attempt) follow(request *http.Request) (*http.Response, error) {
	for hops := 0; ; hops++ {
		response, err := a.roundTrip(request)
		if err != nil {
			if hops > 0 {
				err = &sideError{"after a redirect to " + request.URL.Host, err}
			}
			return nil, err
		}
		a.noteCertificate(request.URL.Hostname(), response.TLS)
		follows := a.service.FollowRedirects == nil || *a.service.FollowRedirects
		if !follows || !isRedirect(response) {
			return response, nil
		}
		_ = response.Body.Close()
		if hops == maxRedirects {
			return nil, fmt.Errorf("too many redirects: stopped after %d, which suggests a loop", maxRedirects)
		}
		request, err = redirected(request, response)
		if err != nil {
			return nil, err
		}
	}
}

func isRedirect(response *http.Response) bool {
	switch response.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return response.Header.Get("Location") != ""
	default:
		return false
	}
}

// redirected builds the request that a redirect asks for.
func redirected(previous *http.Request, response *http.Response) (*http.Request, error) {
	location, err := previous.URL.Parse(response.Header.Get("Location"))
	if err != nil || location.Hostname() == "" || location.Scheme != "http" && location.Scheme != "https" {
		return nil, errors.New("the target redirects to something that is not an http or https URL")
	}
	next := previous.Clone(previous.Context())
	next.URL = escapeSpaces(location)
	if !sameParty(previous.URL, location) {
		next.Host = ""
		maps.DeleteFunc(next.Header, func(name string, _ []string) bool { return !secret.IsPublicHeader(name) })
	}
	switch {
	case response.StatusCode < http.StatusTemporaryRedirect && next.Method != http.MethodHead:
		next.Method, next.Body, next.GetBody, next.ContentLength = http.MethodGet, nil, nil, 0
		next.Header.Del("Content-Type")
	case next.GetBody != nil:
		next.Body, err = next.GetBody()
	}
	return next, err
}

// sameParty reports whether secrets meant for one URL may go to the next: it has
// the same origin, or is that host's upgrade to https.
func sameParty(from, to *url.URL) bool {
	if !strings.EqualFold(from.Hostname(), to.Hostname()) {
		return false
	}
	fromPort, toPort := cmp.Or(from.Port(), usualPort(from.Scheme)), cmp.Or(to.Port(), usualPort(to.Scheme))
	return from.Scheme == to.Scheme && fromPort == toPort ||
		from.Scheme == "http" && fromPort == "80" && to.Scheme == "https" && toPort == "443"
}
