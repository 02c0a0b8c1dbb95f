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

	"github.com/tocsin/tocsin/internal/secret"
)

// request builds a step's, with the stored values in their places.
func (f *flow) request(ctx context.Context, a *attempt, s *step) (*http.Request, error) {
	link, escape := strings.TrimSpace(string(s.written.URL)), inURL
	if isOneStoredValue(link) { // It is a link, such as a Location.
		escape = asItIs
	}
	target, err := resolve(f.base, fill(link, f.stored, escape))
	if err != nil || target.Scheme != s.target.Scheme || !sameParty(s.target, target) {
		return nil, errors.New("a stored value would take the step to another host, so it was not sent")
	}
	target.User = s.target.User
	body := fill(s.written.Body, f.stored, escaperFor(s.service.Headers["Content-Type"]))
	request, err := a.newRequest(ctx, strings.ToUpper(cmp.Or(s.written.Method, http.MethodGet)), target, body)
	if err != nil {
		return nil, err
	}
	for name, value := range s.service.Headers {
		if !storedValue.MatchString(value) {
			continue
		}
		value = strings.TrimSpace(fill(value, f.stored, asItIs))
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("a stored value has a line break or a control character, so it cannot stand in the header %s", name)
		}
		request.Header.Set(name, value)
	}
	return request, nil
}

// keepStoredValuesHome sees to it that a redirect away from a step's origin takes no stored
// value along. Its URL may have one only if it leads to an origin that the flow names.
func (f *flow) keepStoredValuesHome(home *url.URL, next *http.Request) error {
	if sameParty(home, next.URL) {
		return nil
	}
	var hider secret.Hider
	for _, value := range f.stored {
		hider = hider.With(value, inURL("", value), inXML("", value))
	}
	holdsOne := func(text string) bool { return hider.Hide(text, 2*len(text)) != text }
	maps.DeleteFunc(next.Header, func(_ string, values []string) bool { return slices.ContainsFunc(values, holdsOne) })
	var body []byte
	if next.GetBody != nil {
		again, _ := next.GetBody() // It reads from memory.
		body, _ = io.ReadAll(again)
	}
	named := slices.ContainsFunc(f.steps, func(s *step) bool { return sameParty(s.target, next.URL) })
	if holdsOne(string(body)) || !named && holdsOne(next.URL.RequestURI()) {
		return errors.New("the target redirects to another host with a stored value, so the redirect was not followed")
	}
	return nil
}
