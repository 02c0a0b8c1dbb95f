package gatus

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/importer"
)

func (e *endpoint) scheme() string {
	scheme, _, _ := strings.Cut(e.service.Get("url"), "://")
	return strings.ToLower(scheme)
}

func (e *endpoint) request() {
	s := &e.service
	address := strings.TrimSpace(e.text("url"))
	s.Set("url", address)
	if dns := e.child("dns"); dns.present {
		s.Set("url", dnsURL(address, dns.text("query-name"), dns.text("query-type")))
	} else if host, found := strings.CutPrefix(address, "icmp://"); found {
		s.Set("url", "icmp://"+importer.HostPort(host, ""))
	}
	interval := duration(e.text("interval"))
	if d, err := time.ParseDuration(interval); err == nil && d < time.Second {
		e.note("its interval of %s becomes 1s, the least here", interval)
		interval = "1s"
	}
	s.Set("interval", interval)
	if method := e.text("method"); !strings.EqualFold(method, "GET") {
		s.Set("method", method)
	}
	// A firewall may let Gatus through by its name. A URL that is all a variable is mostly HTTP's.
	if scheme := e.scheme(); strings.HasPrefix(scheme, "http") || strings.HasPrefix(scheme, "ws") || strings.HasPrefix(scheme, "${") {
		s.SetHeader("User-Agent", "Gatus/1.0")
	}
	graphQL := e.flag("graphql", false)
	if graphQL {
		s.SetHeader("Content-Type", "application/json")
	}
	copyHeaders(e.child("headers"), s)
	if ssh := e.child("ssh"); ssh.text("username")+ssh.text("password")+ssh.text("private-key") != "" {
		e.skip("body", "conditions")
		e.bannerOnly = true
		e.pause("tocsin does not log in over SSH: only the server's banner would be checked, without the command and its conditions")
		return
	}
	body := strings.NewReplacer("[ENDPOINT_NAME]", e.Title, "[ENDPOINT_GROUP]", e.Group, "[ENDPOINT_URL]", address).Replace(e.text("body"))
	if strings.Contains(body, "[RANDOM_STRING_") || strings.Contains(body, "[LOCAL_ADDRESS]") {
		e.note("body: [RANDOM_STRING_n] and [LOCAL_ADDRESS] are sent as written, not filled in")
	}
	if graphQL {
		body = graphQLBody(body)
	}
	s.Set("body", body)
	if e.scheme() == "udp" {
		e.note("a UDP port is up here only if it replies, so a silent one such as WireGuard's is down; Gatus counted it as connected")
	}
}

func copyHeaders(headers *block, entry *importer.Entry) {
	for _, pair := range headers.pairs {
		if value := headers.text(pair.Key.Value); headers.read[pair.Key] {
			entry.SetHeader(braces.Replace(pair.Key.Value), value)
		}
	}
}

func graphQLBody(query string) string {
	var body strings.Builder
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(map[string]string{"query": query}); err != nil {
		panic(err) // Text always encodes.
	}
	return strings.TrimSpace(body.String())
}

func dnsURL(resolver, name, kind string) string {
	if _, after, found := strings.Cut(resolver, "://"); found {
		resolver = after
	}
	if address, err := netip.ParseAddr(resolver); err == nil {
		resolver = importer.HostPort(address.String(), "")
	}
	return "dns://" + resolver + "/" + cmp.Or(strings.TrimSuffix(name, "."), name) + "?type=" + cmp.Or(kind, "A")
}

func (e *endpoint) client(client *block) {
	s := &e.service
	timeout := duration(client.text("timeout"))
	if d, err := time.ParseDuration(timeout); err == nil && d > config.MaxTimeout.Std() {
		e.note("its timeout of %s becomes %s, the most here", timeout, config.MaxTimeout)
		timeout = config.MaxTimeout.String()
	}
	s.Set("timeout", timeout)
	if client.flag("ignore-redirect", false) {
		s.Force("follow-redirects", false)
	}
	s.SetNumber("tls.insecure", client.text("insecure"))
	e.certificate(client.child("tls"))
	if network := client.text("network"); e.scheme() == "icmp" { // Gatus applies it to nothing else.
		s.Set("ip", map[string]int{"ip4": 4, "ip6": 6}[network])
	}
	if client.flag("store-cookies", false) {
		e.note("cookies last for one check here, where client.store-cookies kept them for the next")
	}
	s.Set("proxy", client.text("proxy-url"))
	s.Set("resolver", client.text("dns-resolver"))
	oauth2 := client.child("oauth2")
	for _, key := range []string{"token-url", "client-id", "client-secret"} {
		s.Set("oauth2."+key, oauth2.text(key))
	}
	s.Set("oauth2.scopes", oauth2.texts("scopes"))
	for _, key := range []string{"tunnel", "identity-aware-proxy"} {
		if client.skip(key) {
			e.pause("tocsin has no client.%s, so the check would fail; give it another way in, such as proxy", key)
		}
	}
}

// certificate refers to the files only if they are here, as a config that names a
// missing file does not load. They are often in Gatus's container alone.
func (e *endpoint) certificate(tls *block) {
	paths := []string{tls.text("certificate-file"), tls.text("private-key-file")}
	if paths[0]+paths[1] == "" {
		return
	}
	for i, path := range paths {
		if isReference(path) {
			continue
		}
		absolute, err := filepath.Abs(path)
		if info, statErr := os.Stat(absolute); err != nil || statErr != nil || info.IsDir() {
			e.pause("its client certificate is not on this machine; set tls: {cert: %q, key: %q} once it is, and take paused away", paths[0], paths[1])
			return
		}
		paths[i] = absolute
	}
	e.service.Set("tls.cert", paths[0])
	e.service.Set("tls.key", paths[1])
}
