package config

import (
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

const (
	maxDescription = 2000
	maxClaimName   = 255
	maxQuota       = 1_000_000
)

// checkSettings checks every key that is not a definition.
func (x *index) checkSettings(c *Config) []Problem {
	var p problems
	if !isAddress(c.Listen) {
		p.add("listen", `write a host and a port, such as 127.0.0.1:8080, or ":8080" for every interface`)
	}
	if strings.Contains(string(c.Database), "://") {
		if scheme, _, _ := strings.Cut(string(c.Database), "://"); scheme != "postgres" && scheme != "postgresql" {
			p.add("database", "write the path of a SQLite file, or a postgres:// URL")
		}
	} else if c.Database == "" {
		p.add("database", "this is empty; leave the key out for tocsin.db")
	}
	if u := p.url("external-url", c.ExternalURL, "https", "http"); u != nil && (u.User != nil || u.RawQuery != "" || u.Fragment != "") {
		p.add("external-url", "write only the scheme, the host and the path, such as https://example.org/tocsin")
	}
	p.url("broker.url", string(c.Broker.URL), "amqp", "amqps")
	p.url("watchdog", string(c.Watchdog), "https", "http")
	p.list("connectivity", c.Connectivity, maxListItems, func(key, target string) {
		var found problems
		found.target(&monitor.Service{Name: "connectivity", URL: secret.URL(target)})
		for _, problem := range found {
			p.add(key, "%s", problem.Message)
		}
	})
	p.list("notices.channels", c.Notices.Channels, maxListItems, func(key, name string) { x.needChannel(&p, key, name) })
	p.line("status-page.title", c.StatusPage.Title, maxTitle)
	p.line("status-page.description", strings.ReplaceAll(c.StatusPage.Description, "\n", " "), maxDescription)
	p.count("retention.days", c.Retention.Days, 1, 36_500)
	p.count("retention.batch-size", c.Retention.BatchSize, 1, 5000)
	if c.Retention.Delay == 0 {
		p.add("retention.delay", "must be longer than 0s")
	}
	for key, n := range map[string]int{
		"services": c.Quota.Services, "checks-per-second": c.Quota.ChecksPerSecond, "windows": c.Quota.Windows, "megabytes": c.Quota.Megabytes,
	} {
		p.count("quota."+key, n, 1, maxQuota)
	}
	if n := c.Limits.ServicesPerMember; n != 0 {
		p.count("limits.services-per-member", n, 1, maxQuota)
	}
	p.auth(c.Auth)
	return p
}

func isAddress(listen string) bool {
	_, port, err := net.SplitHostPort(listen)
	_, notPort := strconv.ParseUint(port, 10, 16)
	return err == nil && notPort == nil
}

// url returns nil for an address that is empty or wrong. It never quotes one,
// since an address may hold a password.
func (p *problems) url(key, address string, schemes ...string) *url.URL {
	if address == "" {
		return nil
	}
	u, err := url.Parse(address)
	if err != nil || !slices.Contains(schemes, u.Scheme) || u.Hostname() == "" {
		p.add(key, "not a URL that starts with %s:// and has a host; in a password, write / ? # and %% as %%2F %%3F %%23 and %%25",
			strings.Join(schemes, ":// or "))
		return nil
	}
	return u
}

func (p *problems) auth(a Auth) {
	p.url("auth.issuer", a.Issuer, "https", "http")
	if a.Issuer != "" && a.Audience == "" && a.ClientID == "" {
		p.add("auth.issuer", "also set audience, to accept its tokens in the API, or client-id, to sign in with it")
	}
	if a.TrustEmail && a.Issuer == "" {
		p.add("auth.trust-email", "this needs issuer to be set too")
	}
	p.line("auth.scope-claim", a.ScopeClaim, maxClaimName)
	for _, rule := range []struct{ key, value, needs, needed string }{
		{"audience", a.Audience, "issuer", a.Issuer},
		{"client-id", a.ClientID, "issuer", a.Issuer},
		{"client-secret", string(a.ClientSecret), "client-id", a.ClientID},
		{"scopes", a.Scopes, "client-id", a.ClientID},
		{"subject-claim", a.SubjectClaim, "issuer", a.Issuer},
		{"scope-claim", a.ScopeClaim, "audience", a.Audience},
		{"admin-claim", a.AdminClaim, "issuer", a.Issuer},
		{"admin-claim", a.AdminClaim, "admin-value", a.AdminValue},
		{"admin-value", a.AdminValue, "admin-claim", a.AdminClaim},
	} {
		if rule.value != "" && rule.needed == "" {
			p.add("auth."+rule.key, "this needs %s to be set too", rule.needs)
		}
	}
}
