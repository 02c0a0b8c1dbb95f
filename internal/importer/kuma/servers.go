package kuma

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/importer"
)

// server converts a monitor of Redis, MySQL, MQTT or Docker.
func (w *watch) server(kind string) (address string, conditions []string, reason string) {
	if w.is("upside_down") {
		return "", nil, "upside-down mode has no equivalent for this type, as it passes on a refusal and on no answer"
	}
	switch kind {
	case "mqtt":
		return w.mqtt()
	case "docker":
		return w.docker()
	}
	u, err := url.Parse(strings.TrimSpace(w.raw("database_connection_string")))
	if err != nil || u.Host == "" {
		return "", nil, "its connection string is not a URL with a host"
	}
	query := u.Query()
	u.RawQuery = ""
	if kind == "mysql" {
		u.Scheme, u.RawQuery = "mysql", "ssl-mode="+sslModeOf(query.Get("ssl"))
		query.Del("ssl")
		// Kuma keeps the password in a field of RADIUS's, which outranks the one in the URL.
		if password := w.text("radius_password"); password != "" {
			u.User = url.User(u.User.Username())
			w.service.Set("password", password)
		}
		w.service.Set("body", w.word("database_query"))
		conditions = w.valueConditions("result")
	}
	if len(query) > 0 {
		w.note("not carried over: the parameters of its connection string")
	}
	return config.Literal(u.String()), conditions, ""
}

// sslModeOf reads the ssl parameter of Kuma's driver, which is JSON or a provider's name.
func sslModeOf(ssl string) string {
	switch {
	case ssl == "" || ssl == "false":
		return "DISABLED"
	case strings.Contains(strings.ReplaceAll(ssl, " ", ""), `"rejectUnauthorized":false`):
		return "REQUIRED"
	default:
		return "VERIFY_IDENTITY"
	}
}

func (w *watch) mqtt() (address string, conditions []string, reason string) {
	scheme, host, named := strings.Cut(strings.TrimSpace(w.raw("hostname")), "://")
	if !named {
		scheme, host = "mqtt", scheme
	}
	if scheme != "mqtt" && scheme != "mqtts" {
		return "", nil, "tocsin does not speak MQTT over WebSocket: add it as mqtt:// or mqtts:// if the broker has a port for that"
	}
	u := url.URL{Scheme: scheme, Host: importer.HostPort(host, w.raw("port")), Path: "/" + w.raw("mqtt_topic")}
	w.service.Set("username", w.text("mqtt_username"))
	w.service.Set("password", w.text("mqtt_password"))
	conditions = w.valueConditions("message")
	switch {
	case conditions != nil || w.service.Get("paused") != "":
	case w.raw("mqtt_check_type") == "json-query":
		w.row[fieldName("json_path_operator")] = "==" // Kuma has no other for MQTT.
		if query, ok := w.query(); ok {
			conditions = []string{query}
		} else {
			w.pauseWithoutConditions()
		}
	case w.raw("mqtt_success_message") != "":
		conditions = []string{"[BODY] == pat(*" + glob(w.raw("mqtt_success_message")) + "*)"}
	}
	return config.Literal(u.String()), conditions, ""
}

func (w *watch) docker() (address string, conditions []string, reason string) {
	hosts := w.source.tables["docker_host"]
	i := slices.IndexFunc(hosts, func(host row) bool { return host.id("id") == w.id("docker_host") })
	address = "docker://" + strings.TrimPrefix(w.word("docker_container"), "/")
	if i < 0 {
		w.service.Set("paused", true)
		w.note("PAUSED: its Docker host is not in the source: add ?socket= to its url unless that is /var/run/docker.sock")
		return address, nil, ""
	}
	socket := strings.Replace(hosts[i].word("docker_daemon"), "http://", "tcp://", 1)
	if strings.HasPrefix(socket, "https://") {
		w.note("not carried over: the certificates in Kuma's docker-tls folder; give them under tls")
	}
	return address + "?socket=" + socket, nil, ""
}

// valueConditions converts those of version 2 on the one value that [BODY] is here.
func (w *watch) valueConditions(variable string) (conditions []string) {
	var expressions []struct{ Type, Variable, Operator, Value, AndOr string }
	readable := w.decode("conditions", &expressions) == nil
	for i, e := range expressions {
		operator, negated := strings.CutPrefix(e.Operator, "not_")
		form := map[string]string{"equals": "%s", "contains": "*%s*", "starts_with": "%s*", "ends_with": "*%s"}[operator]
		readable = readable && form != "" && e.Type == "expression" && cmp.Or(e.Variable, variable) == variable && (i == 0 || e.AndOr != "or")
		sign := map[bool]string{false: "==", true: "!="}[negated]
		conditions = append(conditions, "[BODY] "+sign+" pat("+strings.Replace(form, "%s", glob(e.Value), 1)+")")
	}
	if !readable {
		w.pauseWithoutConditions()
		return nil
	}
	return conditions
}

func (w *watch) pauseWithoutConditions() {
	w.service.Set("paused", true)
	w.note("PAUSED: its conditions have no equivalent; write them with [BODY]")
}
