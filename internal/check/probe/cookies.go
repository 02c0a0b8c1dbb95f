package probe

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// What a browser keeps of one site. One check keeps no more in all.
const (
	maxCookies     = 180
	maxCookieBytes = 4096
)

// cookies are those of one check. Its zero value is empty.
//
// net/http drops a cookie with a quote, a backslash or a letter outside ASCII, which curl
// and browsers send back as it came. So the jar holds names and values percent-encoded.
type cookies struct {
	jar   *cookiejar.Jar
	names map[string]bool
}

// siteOf goes by the Host header, since that is the name for which a cookie was set.
func siteOf(request *http.Request) *url.URL {
	if request.Host == "" {
		return request.URL
	}
	return &url.URL{Scheme: request.URL.Scheme, Host: request.Host, Path: request.URL.Path}
}

func (c *cookies) keep(request *http.Request, response *http.Response) {
	for _, line := range response.Header["Set-Cookie"] {
		pair, attributes, _ := strings.Cut(line, ";")
		name, value, _ := strings.Cut(pair, "=")
		cookie, err := http.ParseSetCookie(url.QueryEscape(strings.TrimSpace(name)) + "=" + url.QueryEscape(strings.TrimSpace(value)) + ";" + attributes)
		if err != nil || len(pair) > maxCookieBytes {
			continue
		}
		if c.jar == nil {
			c.jar, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // It has no error to give.
			c.names = map[string]bool{}
		}
		if key := cookie.Name + ";" + cookie.Domain + ";" + cookie.Path; c.names[key] || len(c.names) < maxCookies {
			c.names[key] = true
			c.jar.SetCookies(siteOf(request), []*http.Cookie{cookie})
		}
	}
}

// addTo returns the request with its cookies, which replace the service's own of the same name.
func (c *cookies) addTo(request *http.Request) *http.Request {
	if c.jar == nil {
		return request
	}
	pairs := strings.FieldsFunc(request.Header.Get("Cookie"), func(r rune) bool { return r == ';' })
	var kept []string
	for _, cookie := range c.jar.Cookies(siteOf(request)) {
		pair, _ := url.QueryUnescape(cookie.Name + "=" + cookie.Value) // keep has escaped them.
		name, _, _ := strings.Cut(pair, "=")
		pairs = slices.DeleteFunc(pairs, func(own string) bool { return strings.HasPrefix(strings.TrimSpace(own), name+"=") })
		kept = append(kept, pair)
	}
	if kept == nil {
		return request
	}
	request = request.Clone(request.Context())
	request.Header.Set("Cookie", strings.Join(append(pairs, kept...), "; "))
	return request
}

// cookieValues lists what a response sets, to hide where a page repeats it. Short values
// are settings, such as a language.
func cookieValues(header http.Header) (values []string) {
	const shortestSession = 12
	for _, line := range header["Set-Cookie"] {
		pair, _, _ := strings.Cut(line, ";")
		if _, value, _ := strings.Cut(pair, "="); len(value) >= shortestSession && len(pair) <= maxCookieBytes {
			values = append(values, strings.Trim(value, `" `))
		}
	}
	return values[:min(len(values), maxCookies)]
}
