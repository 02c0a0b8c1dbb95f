package probe

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tocsin/tocsin/internal/secret"
)

// maxRedirects is what browsers follow.
const maxRedirects = 20

// follow sends a request and follows its redirects. http.Client would pass
// headers such as X-Api-Key on to other hosts, and wait for each redirect's body.
func (a *attempt) follow(request *http.Request) (*http.Response, error) {
	for hops := 0; ; hops++ {
		response, err := a.send(request)
		if err != nil {
			if hops > 0 {
				err = &sideError{"after a redirect to " + request.URL.Host, err}
			}
			return nil, err
		}
		a.response = response
		a.noteCertificate(request.URL.Hostname(), response.TLS)
		follows := isRedirect(response) && (a.service.FollowRedirects == nil || *a.service.FollowRedirects)
		if follows || a.flow != nil { // Only then can another request follow.
			a.cookies.keep(request, response)
			a.learn(cookieValues(response.Header)...)
		}
		if !follows {
			return response, nil
		}
		_ = response.Body.Close()
		if hops == maxRedirects {
			return nil, fmt.Errorf("too many redirects: stopped after %d, which suggests a loop", maxRedirects)
		}
		request, err = redirected(request, response)
		if err == nil && a.flow != nil {
			err = a.flow.keepStoredValuesHome(a.target, request)
		}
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
	location, err := resolve(previous.URL, response.Header.Get("Location"))
	if err != nil {
		return nil, errors.New("the target redirects to something that is not an http or https URL")
	}
	next := previous.Clone(previous.Context())
	next.URL = location
	if !sameParty(previous.URL, location) {
		next.Host = ""
		maps.DeleteFunc(next.Header, func(name string, _ []string) bool { return !secret.IsPublicHeader(name) })
	}
	if location.User != nil && next.Header["Authorization"] == nil && location.User != previous.URL.User {
		next.Header.Set("Authorization", "Basic "+secret.Basic(location.User))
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

var percent = regexp.MustCompile(`%([[:xdigit:]]{2})?`)

// resolve reads a link as a browser does, which takes a % that starts no escape for itself.
func resolve(base *url.URL, link string) (*url.URL, error) {
	link, _, _ = strings.Cut(link, "#")
	path, _, _ := strings.Cut(link, "?")
	escaped := percent.ReplaceAllStringFunc(path, func(found string) string { return found + "25"[len(found)-1:] })
	u, err := base.Parse(escaped + link[len(path):])
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("it is not an http or https URL, nor a path such as /login")
	}
	return escapeQuery(u), nil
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
