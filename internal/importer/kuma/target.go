package kuma

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/importer"
	"github.com/tocsin/tocsin/internal/monitor"
)

// target writes what to check and what to expect, or says why that cannot be done.
func (w *watch) target() (reason string) {
	s, kind := &w.service, w.raw("type")
	if kind == "push" {
		if w.is("upside_down") {
			return "a push monitor in upside-down mode has no equivalent"
		}
		s.Set("heartbeat.every", seconds(w.number("interval")))
		s.Set("heartbeat.token", w.text("push_token"))
		return ""
	}
	address, conditions, reason := w.address(kind)
	if reason != "" {
		return reason
	}
	s.Set("url", address)
	s.Set("interval", seconds(w.number("interval")))
	s.Set("timeout", w.timeout())
	s.Set("tls.insecure", w.is("ignore_tls"))
	if strings.HasPrefix(address, "http") || strings.HasPrefix(address, "ws") {
		w.request()
	}
	if kind == "postgres" {
		s.Set("body", w.word("database_query"))
	}
	if w.is("upside_down") {
		if kind == "keyword" || kind == "json-query" || kind == "dns" {
			return "upside-down mode has no equivalent for this type, as it passes on a wrong answer and on none"
		}
		conditions = []string{"[CONNECTED] == false"}
		if kind == "http" {
			w.note("upside down: here it is up only while it cannot be reached, not also when it answers with a bad status")
		}
	} else if secure(address) && w.is("expiry_notification") && !w.is("ignore_tls") {
		w.warnOfExpiry()
	}
	s.Set("conditions", conditions)
	w.unused("cache_bust", "domain_expiry_notification")
	return ""
}

// timeout is by default 80% of the interval, which is hours for a daily check. A
// running Kuma fills that default in as milliseconds, and so it gets saved.
func (w *watch) timeout() monitor.Duration {
	timeout, interval := w.number("timeout"), w.number("interval")
	if timeout <= 0 || timeout == 800*interval {
		timeout = 0.8 * interval
	}
	return seconds(min(timeout, config.MaxTimeout.Std().Seconds()))
}

func secure(address string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(address), "://")
	return scheme == "https" || scheme == "wss" || scheme == "tls" || scheme == "starttls"
}

func (w *watch) warnOfExpiry() {
	days := 21 // The earliest of Kuma's default warnings.
	var listed []int
	if err := w.source.setting("tlsExpiryNotifyDays").decode("value", &listed); err == nil && len(listed) > 0 {
		days = 0
		for _, n := range listed {
			days = max(days, n)
		}
	}
	w.service.Set("warn", []string{fmt.Sprintf("[CERTIFICATE_EXPIRATION] > %dd", days)})
	w.service.Set("alert.degraded", true)
}

func (w *watch) address(kind string) (address string, conditions []string, reason string) {
	host, port := w.word("hostname"), w.word("port")
	switch kind {
	case "http", "keyword", "json-query":
		conditions, reason = w.expectations(kind)
		return w.word("url"), conditions, reason
	case "real-browser":
		w.note("the page is fetched, not rendered in a browser")
		return w.word("url"), nil, ""
	case "websocket-upgrade":
		w.note("it is up once the upgrade succeeds, whatever code the connection closes with")
		w.unused("ws_ignore_sec_websocket_accept_header")
		return w.word("url"), nil, ""
	case "ping":
		if size := w.id("packet_size"); size != 0 && size != 56 || w.id("ping_count") > 1 {
			w.note("not carried over: the size and the number of ping packets")
		}
		return "icmp://" + importer.HostPort(host, ""), nil, ""
	case "port", "smtp":
		if alert := w.raw("expected_tls_alert"); alert != "" && alert != "none" {
			return "", nil, "tocsin cannot expect a TLS alert"
		}
		scheme := map[string]string{"secure": "tls", "starttls": "starttls"}[w.raw("smtp_security")]
		if kind == "port" && !w.is("expiry_notification") {
			scheme = ""
		}
		if kind == "smtp" {
			port = cmp.Or(port, "25")
			if scheme != "starttls" {
				conditions = []string{"[BODY] == pat(220*)"}
			}
		}
		return cmp.Or(scheme, "tcp") + "://" + importer.HostPort(host, port), conditions, ""
	case "dns":
		resolver, others, _ := strings.Cut(w.word("dns_resolve_server"), ",")
		if others != "" {
			w.note("only the first of its DNS resolvers is asked")
		}
		resolver = importer.HostPort(cmp.Or(strings.TrimSpace(resolver), "1.1.1.1"), cmp.Or(port, "53"))
		return "dns://" + resolver + "/" + host + "?type=" + cmp.Or(w.word("dns_resolve_type"), "A"), w.recordConditions(), ""
	case "postgres":
		w.unusedConditions()
		return w.postgres(), nil, ""
	case "grpc-keyword":
		return "", nil, "tocsin calls only gRPC's health service: add it as grpc://host:port if the server has that"
	case "mysql", "redis", "mqtt", "docker":
		return w.server(kind)
	case "sqlserver", "oracledb", "mongodb", "rabbitmq", "kafka-producer":
		return "", nil, "tocsin has no " + kind + " check; tcp://host:port shows at least that it listens"
	}
	return "", nil, fmt.Sprintf("tocsin has no check of the type %q", kind)
}

// postgres drops the parameters that only Kuma's driver knows.
func (w *watch) postgres() string {
	u, err := url.Parse(strings.TrimSpace(w.raw("database_connection_string")))
	if err != nil {
		return w.word("database_connection_string")
	}
	query := u.Query()
	if query.Get("ssl") == "true" || query.Get("sslmode") == "no-verify" {
		query.Set("sslmode", "require")
	}
	query.Del("ssl")
	for name := range query {
		if name != "sslmode" && name != "application_name" {
			query.Del(name)
			w.note("not carried over: the parameter %q of its connection string", name)
		}
	}
	u.RawQuery = query.Encode()
	return config.Literal(u.String())
}
