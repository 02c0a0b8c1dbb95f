package probe

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"github.com/tocsin/tocsin/internal/check/condition"
)

// The limits of a service's definition.
const (
	maxURLLength  = 8192
	maxConditions = 100
)

// kind is what a URL's scheme stands for.
type kind struct {
	scheme string
	// port is the usual one, and empty if the URL has to give it.
	port  string
	fills condition.Placeholder
	// defaults are the conditions of a service that lists none.
	defaults []string
	compile  func(*Probe) (exchange, error)
}

const schemes = "http, https, tcp, udp, tls, starttls, dns, icmp, ws, wss, grpc, grpcs, ssh, postgres, mysql, redis, rediss, amqp, amqps, mqtt, mqtts or docker"

func kindOf(scheme string) (kind, bool) {
	const (
		always      = condition.Connected | condition.ResponseTime | condition.IP | condition.DomainExpiration
		body        = always | condition.Body
		certificate = condition.CertificateExpiration
		web         = body | condition.Status | condition.Header
	)
	connected := []string{"[CONNECTED] == true"}
	serving := []string{"[BODY].status == SERVING"}
	switch scheme {
	case "http": // It has a certificate if it redirects to https.
		return kind{scheme, "80", web | certificate, successful(), compileHTTP}, true
	case "https":
		return kind{scheme, "443", web | certificate, successful(), compileHTTP}, true
	case "ws":
		return kind{scheme, "80", web, connected, compileWebSocket}, true
	case "wss":
		return kind{scheme, "443", web | certificate, connected, compileWebSocket}, true
	case "grpc":
		return kind{scheme, "", body | condition.Header, serving, compileGRPC}, true
	case "grpcs":
		return kind{scheme, "443", body | condition.Header | certificate, serving, compileGRPC}, true
	case "tcp":
		return kind{scheme, "", body, connected, plainly(exchangeStream)}, true
	case "tls":
		return kind{scheme, "443", body | certificate, connected, plainly(exchangeStream)}, true
	case "udp":
		return kind{scheme, "", body, connected, plainly(exchangeUDP)}, true
	case "starttls":
		return kind{scheme, "25", always | certificate, connected, compileStartTLS}, true
	case "ssh":
		return kind{scheme, "22", body | condition.Status, connected, plainly(exchangeSSH)}, true
	case "icmp":
		return kind{scheme, "0", always, connected, compileICMP}, true
	case "dns":
		return kind{scheme, "53", body | condition.DNSRcode, []string{"[DNS_RCODE] == NOERROR", "has([BODY]) == true"}, compileDNS}, true
	case "postgres", "postgresql":
		return kind{scheme, "5432", body | certificate, connected, compilePostgres}, true
	case "amqp":
		return kind{scheme, "5672", always, connected, compileAMQP}, true
	case "amqps":
		return kind{scheme, "5671", always | certificate, connected, compileAMQP}, true
	case "mysql":
		return kind{scheme, "3306", body | certificate, connected, compileMySQL}, true
	case "redis":
		return kind{scheme, "6379", body, connected, compileRedis}, true
	case "rediss":
		return kind{scheme, "6379", body | certificate, connected, compileRedis}, true
	case "mqtt":
		return kind{scheme, "1883", body, connected, compileMQTT}, true
	case "mqtts":
		return kind{scheme, "8883", body | certificate, connected, compileMQTT}, true
	case "docker":
		running := []string{"[BODY].status == running", "[BODY].health != unhealthy"}
		return kind{scheme, "0", condition.Connected | condition.ResponseTime | condition.Body, running, compileDocker}, true
	default:
		return kind{}, false
	}
}

func successful() []string { return []string{"[STATUS] >= 200", "[STATUS] < 300"} }

// plainly compiles a kind whose URL is a host and a port, and nothing more.
func plainly(run exchange) func(*Probe) (exchange, error) {
	return func(p *Probe) (exchange, error) {
		if _, has := p.target.User.Password(); has {
			return nil, fmt.Errorf("a check of %s:// does not log in: leave the password out", p.target.Scheme)
		}
		return run, nil
	}
}

// CheckCondition says why a service with this URL cannot have the condition:
// it does not parse, or reads a placeholder that the kind of target never fills.
// Only the URL's scheme is looked at.
func CheckCondition(targetURL, text string) error {
	scheme, _, _ := strings.Cut(targetURL, ":")
	k, _ := kindOf(strings.ToLower(scheme))
	_, err := k.parseCondition(text)
	return err
}

// parseCondition checks only the syntax if k is the zero kind, of a bad URL.
func (k kind) parseCondition(text string) (*condition.Condition, error) {
	c, err := condition.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%.80q: %w", text, err)
	}
	if never := c.Needs() &^ k.fills; never == condition.Store && k.scheme != "" {
		return nil, fmt.Errorf("%.80q: only a step of a flow has [STORE]", text)
	} else if never != 0 && k.scheme != "" {
		return nil, fmt.Errorf("%.80q: a check of %s:// never has %s; it has %s", text, k.scheme, never, k.fills)
	}
	return c, nil
}

// setTarget reads the URL. No error repeats it, since it may hold a password.
func (p *Probe) setTarget(text string) (kind, error) {
	if len(text) > maxURLLength {
		return kind{}, fmt.Errorf("the URL is longer than %d bytes", maxURLLength)
	}
	text = strings.TrimSpace(text)
	scheme, _, _ := strings.Cut(text, ":")
	k, ok := kindOf(strings.ToLower(scheme))
	if !ok {
		return k, errors.New("the URL must start with a kind of target, as in https://example.org: " + schemes)
	}
	target, err := url.Parse(text)
	if err != nil {
		return k, errors.New("the URL is malformed: check its host and port, and percent-encode any of / ? # % @ and space in a password, or give it as the key password")
	}
	p.target = escapeQuery(target)
	if Takes(text, "password") {
		logIn(p.target, p.service.Username, string(p.service.Password))
	}
	if target.Hostname() == "" {
		if k.scheme == "dns" {
			return k, nil
		}
		return k, fmt.Errorf("the URL has no host: write it as %s://host", k.scheme)
	}
	p.address, err = addressOf(target, k.port)
	return k, err
}

// logIn completes the URL's own user and password. One that has both needs nothing, so a
// login under defaults does not replace it.
func logIn(u *url.URL, username, password string) {
	switch _, has := u.User.Password(); {
	case has || username == "" && password == "":
	case password == "":
		u.User = url.User(cmp.Or(u.User.Username(), username))
	default:
		u.User = url.UserPassword(cmp.Or(u.User.Username(), username), password)
	}
}

// escapeQuery does what browsers do. Go would send a space as it is, which ends the
// request line early, and bytes outside ASCII, which some servers refuse.
func escapeQuery(u *url.URL) *url.URL {
	var query strings.Builder
	for _, c := range []byte(u.RawQuery) {
		if c == ' ' || c > '~' {
			fmt.Fprintf(&query, "%%%02X", c)
		} else {
			query.WriteByte(c)
		}
	}
	u.RawQuery = query.String()
	return u
}

// addressOf returns the host and port to dial for a URL.
func addressOf(u *url.URL, otherwise string) (string, error) {
	port := cmp.Or(u.Port(), otherwise)
	if port == "" {
		return "", fmt.Errorf("the URL has no port: write it as %s://host:port", u.Scheme)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 && u.Port() != "" {
		return "", errors.New("the port must be from 1 to 65535")
	}
	host, err := asciiName(u.Hostname())
	return net.JoinHostPort(host, port), err
}

// asciiName spells an international name as DNS does. An ASCII name is left
// alone, since the rules of IDNA refuse the underscores that real hosts have.
func asciiName(name string) (string, error) {
	if !strings.ContainsFunc(name, func(r rune) bool { return r > '~' }) {
		return name, nil
	}
	ascii, err := idna.Lookup.ToASCII(name)
	if err != nil {
		return "", errors.New("the host is not a valid international domain name")
	}
	return ascii, nil
}

func hostOf(address string) string {
	return strings.Trim(address[:max(0, strings.LastIndexByte(address, ':'))], "[]")
}

// Takes reports whether a key of the config means anything for this kind of URL.
// Only the URL's scheme is looked at.
func Takes(targetURL, key string) bool {
	scheme, _, _ := strings.Cut(targetURL, ":")
	isOneOf := func(list string) bool { return slices.Contains(strings.Fields(list), strings.ToLower(scheme)) }
	switch key {
	case "method", "keep-alive":
		return isOneOf("http https")
	case "follow-redirects":
		return isOneOf("http https ws wss")
	case "headers", "oauth2":
		return isOneOf("http https ws wss grpc grpcs")
	case "body":
		return isOneOf("http https ws wss tcp tls udp postgres postgresql mysql redis rediss")
	case "username", "password":
		return !isOneOf("tcp tls udp starttls dns icmp ssh docker")
	case "steps":
		return isOneOf("http https")
	case "tls":
		return !isOneOf("tcp udp dns icmp ssh amqp redis mqtt")
	case "proxy":
		return !isOneOf("udp dns icmp")
	default:
		return true
	}
}
