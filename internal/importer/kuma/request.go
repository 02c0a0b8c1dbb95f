package kuma

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/importer"
)

const kumaAccepts = "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.9"

func (w *watch) request() {
	s := &w.service
	if method := w.word("method"); !strings.EqualFold(method, "GET") {
		s.Set("method", method)
	}
	if slices.Contains([]string{"http", "keyword", "json-query"}, w.raw("type")) {
		// A firewall may let Kuma through by its name, and a site may answer by Accept.
		s.SetHeader("User-Agent", "Uptime-Kuma/"+w.source.version)
		s.SetHeader("Accept", kumaAccepts)
		s.Set("ip", map[string]int{"ipv4": 4, "ipv6": 6}[w.raw("ip_family")])
	}
	if w.word("body") != "" {
		s.SetHeader("Content-Type", cmp.Or(map[string]string{
			"form": "application/x-www-form-urlencoded", "xml": "text/xml; charset=utf-8",
		}[w.raw("http_body_encoding")], "application/json"))
		s.Set("body", w.text("body"))
	}
	if protocol := w.word("ws_subprotocol"); protocol != "" {
		s.SetHeader("Sec-WebSocket-Protocol", protocol)
	}
	w.authenticate()
	if !copyHeaders(w.row, "headers", s) {
		w.note("not carried over: its headers, which are not a JSON object")
	}
	// Node asks for the Host header's name in TLS too, unless that is an address.
	host := (&url.URL{Host: s.Header("Host")}).Hostname()
	if net.ParseIP(host) == nil && secure(s.Get("url")) {
		s.Set("tls.server-name", host)
	}
	switch w.raw("maxredirects") {
	case "0":
		s.Force("follow-redirects", false)
	case "", "10":
	default:
		w.note("not carried over: its own limit on redirects")
	}
	w.proxy()
}

func copyHeaders(r row, key string, entry *importer.Entry) bool {
	var headers map[string]any
	if r.decode(key, &headers) != nil {
		return false
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		entry.SetHeader(name, row{"value": headers[name]}.text("value"))
	}
	return true
}

func (w *watch) authenticate() {
	s, method := &w.service, w.raw("auth_method")
	// Before Kuma had several methods, a user's name alone turned on basic authentication.
	if _, has := w.row[fieldName("auth_method")]; !has && w.raw("basic_auth_user") != "" {
		method = "basic"
	}
	switch method {
	case "":
	case "basic":
		s.SetHeader("Authorization", basic(w.raw("basic_auth_user"), w.raw("basic_auth_pass")))
	case "bearer":
		s.SetHeader("Authorization", "Bearer "+w.text("bearer_token"))
	case "mtls":
		for _, key := range []string{"ca", "cert", "key"} {
			if pem := w.text("tls_" + key); strings.Contains(pem, "-----BEGIN ") {
				s.Set("tls."+key, pem)
			} else {
				w.unused("tls_" + key)
			}
		}
	case "oauth2-cc":
		s.Set("oauth2.token-url", w.word("oauth_token_url"))
		s.Set("oauth2.client-id", w.text("oauth_client_id"))
		s.Set("oauth2.client-secret", w.text("oauth_client_secret"))
		s.Set("oauth2.scopes", strings.Fields(w.text("oauth_scopes")))
		w.unused("oauth_audience")
	default:
		w.pause("tocsin has no %q authentication, so the check would fail", method)
	}
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func (w *watch) proxy() {
	id := w.id("proxy_id")
	if id == 0 {
		return
	}
	i := slices.IndexFunc(w.source.tables["proxy"], func(p row) bool { return p.id("id") == id })
	if i < 0 {
		w.note("not carried over: its proxy, which the backup does not hold")
		return
	}
	p := w.source.tables["proxy"][i]
	if !p.is("active") {
		return
	}
	address := url.URL{Scheme: p.raw("protocol"), Host: net.JoinHostPort(p.raw("host"), p.raw("port"))}
	if address.Scheme == "socks" {
		address.Scheme = "socks5"
	}
	if p.is("auth") {
		address.User = url.UserPassword(p.raw("username"), p.raw("password"))
	}
	w.service.Set("proxy", config.Literal(address.String()))
}
