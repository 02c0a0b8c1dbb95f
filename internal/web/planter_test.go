package web_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"math/big"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/secret/secrettest"
)

const (
	// announcedService alerts every channel. listeningChannel hears of every service, and takes what it is sent.
	announcedService = "announced"
	listeningChannel = "listening"
)

// planter writes a config with a marker in every secret field, and runs the peers that echo them.
type planter struct {
	t      *testing.T
	random *rand.Rand
	// traces are by their first bytes, and echoes by the service or channel.
	traces map[string][]trace
	echoes map[string][]string
	// unreachable has the services whose checks end before any peer can answer.
	unreachable map[string]bool
	alerts      atomic.Int32
}

func newPlanter(t *testing.T, random *rand.Rand) *planter {
	return &planter{t: t, random: random, traces: map[string][]trace{}, echoes: map[string][]string{}, unreachable: map[string]bool{}}
}

// trace is a text that gives away the marker in a field.
type trace struct{ text, field string }

// traceKey is how much of a trace is looked up. No trace is shorter.
const traceKey = 8

func (p *planter) search(where, text string) {
	p.t.Helper()
	for at := 0; at+traceKey <= len(text); at++ {
		for _, found := range p.traces[text[at:at+traceKey]] {
			if strings.HasPrefix(text[at:], found.text) {
				p.t.Errorf("%s has the secret of %s: %q", where, found.field, text[max(0, at-60):min(len(text), at+60)])
				return
			}
		}
	}
}

// secretField is a path of YAML keys to a field of a secret type. "[]" is an item of a list.
type secretField struct {
	path []string
	kind reflect.Type
}

func (f secretField) String() string { return strings.Join(f.path, ".") }

func secretFields(t reflect.Type, path ...string) (found []secretField) {
	switch {
	case t.PkgPath() == reflect.TypeFor[secret.Text]().PkgPath():
		return []secretField{{slices.Clone(path), t}}
	case t.Kind() == reflect.Pointer:
		return secretFields(t.Elem(), path...)
	case t.Kind() == reflect.Slice:
		return secretFields(t.Elem(), append(path, "[]")...)
	case t.Kind() == reflect.Map:
		return secretFields(t.Elem(), append(path, "any")...)
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); field.IsExported() && key != "-" {
				found = append(found, secretFields(field.Type, append(path, key)...)...)
			}
		}
	}
	return found
}

// set returns the document with a value at a path.
func set(document any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	if path[0] == "[]" {
		items, _ := document.([]any)
		return []any{set(append(items, nil)[0], path[1:], value)}
	}
	keys, _ := document.(object)
	changed := object{path[0]: set(keys[path[0]], path[1:], value)}
	for key, old := range keys {
		if key != path[0] {
			changed[key] = old
		}
	}
	return changed
}

// owner is a service or a channel, or the settings, while its fields are planted.
type owner struct {
	*planter
	name, field string
	// peer is the host and port of the server that echoes its secrets.
	peer string
}

func (o owner) mark(between string) string {
	marker := secrettest.NewMarker(o.random, between)
	for _, text := range marker.Traces() {
		o.traces[text[:traceKey]] = append(o.traces[text[:traceKey]], trace{text, o.field})
	}
	o.echoes[o.name] = append(o.echoes[o.name], secrettest.Echoes(marker.Text)...)
	return marker.Text
}

func (o owner) text() string { return o.mark(secrettest.Awkward) }

// address has a marker in the query, and one as the password or as a user who is the key.
func (o owner) address(scheme string, userIsKey bool) string {
	key := o.text()
	user := url.UserPassword("robot", key)
	if userIsKey {
		user = url.UserPassword(key, "x")
	}
	return (&url.URL{Scheme: scheme, User: user, Host: o.peer, Path: "/", RawQuery: url.Values{"token": {o.text()}}.Encode()}).String()
}

func (o owner) value(kind reflect.Type, userIsKey bool) any {
	switch {
	case kind == reflect.TypeFor[secret.URL]():
		return o.address("http", userIsKey)
	case kind.Kind() == reflect.Map:
		return object{"X-Key": o.text(), "Authorization": "Bearer " + o.mark("/+=")}
	default:
		return o.text()
	}
}

// owner starts a peer, which begins to answer once the config is whole.
func (p *planter) owner(name string, whole <-chan struct{}, answer func(w io.Writer, echoes []string)) owner {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-whole
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		answer(w, p.echoes[name])
	}))
	p.t.Cleanup(server.Close)
	return owner{planter: p, name: name, peer: server.Listener.Addr().String()}
}

// A target gives each echo to a condition of its own. A receiver has one line for all.
func asJSON(w io.Writer, echoes []string) { _ = json.NewEncoder(w).Encode(object{"echo": echoes}) }
func asLine(w io.Writer, echoes []string) { _, _ = io.WriteString(w, strings.Join(echoes, " ")) }

func (p *planter) config() string {
	whole := make(chan struct{})
	defer close(whole)
	listening := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		<-whole
		p.search("an alert", string(must(io.ReadAll(r.Body))))
		p.alerts.Add(1)
	}))
	p.t.Cleanup(listening.Close)

	channels := object{listeningChannel: object{"webhook": listening.URL}}
	for _, kind := range monitor.ChannelKinds() {
		channels[kind.Key] = p.channel(kind, whole)
	}
	announced := p.service(announcedService, secretField{[]string{"headers"}, reflect.TypeFor[secret.Headers]()}, false, whole)
	services := []any{set(announced, []string{"alert", "channels"}, slices.Collect(maps.Keys(channels)))}
	for _, field := range secretFields(reflect.TypeFor[monitor.Service]()) {
		services = append(services, p.service(fmt.Sprint("s", len(services)), field, false, whole))
		if field.kind == reflect.TypeFor[secret.URL]() {
			services = append(services, p.service(fmt.Sprint("s", len(services)), field, true, whole))
		}
	}

	var lines []string
	for key, value := range p.settings(object{"channels": channels, "services": services}, whole) {
		lines = append(lines, key+": "+string(must(json.Marshal(value))))
	}
	return strings.Join(lines, "\n")
}

func (p *planter) settings(document object, whole <-chan struct{}) object {
	for _, field := range secretFields(reflect.TypeFor[config.Config]()) {
		if slices.Contains([]string{"services", "defaults", "templates", "channels"}, field.path[0]) {
			continue
		}
		o := p.owner(field.String(), whole, asLine)
		o.field = field.String()
		var value any
		switch scheme := map[string]string{"database": "postgres", "broker.url": "amqp", "watchdog": "http"}[o.field]; scheme {
		case "":
			value = o.value(field.kind, false)
		default:
			value = o.address(scheme, false)
		}
		document = set(document, field.path, value).(object)
	}
	document = set(document, []string{"auth", "issuer"}, "http://"+p.owner("issuer", whole, asLine).peer).(object)
	return set(document, []string{"auth", "client-id"}, "tocsin").(object)
}

// service plants one field. The cases are the fields that are valid only in some form, or beside other keys.
func (p *planter) service(name string, field secretField, userIsKey bool, whole <-chan struct{}) any {
	o := p.owner(name, whole, asJSON)
	o.field = "a service's " + field.String()
	svc := object{
		"name": name, "url": "http://" + o.peer, "interval": "5s", "public": true,
		"alert": object{"channels": []string{listeningChannel}, "after-failures": 1},
	}
	conditionsAt := []string{"conditions"}
	switch field.path[0] {
	case "heartbeat":
		delete(svc, "url")
		delete(svc, "interval")
		svc["heartbeat"] = object{"every": "1h", "token": "token-of-" + name}
		return set(svc, field.path, o.mark("_-"))
	case "tls":
		svc["url"], svc["tls"], p.unreachable[name] = "https://"+o.peer, o.keyPair(), true
		return svc
	case "resolver":
		// Only loopback is asked for the name, and it gives no address.
		svc["url"], svc["timeout"], p.unreachable[name] = "http://target.invalid", "1s", true
		return set(svc, field.path, o.address("tcp", userIsKey))
	case "password":
		svc["username"] = "robot"
	case "steps":
		step := object{"name": "first", "conditions": []string{"[BODY] == ok"}}
		if field.path[2] == "password" {
			step["username"] = "robot"
		}
		svc["steps"], conditionsAt = []any{step}, []string{"steps", "[]", "conditions"}
	case "oauth2":
		tokens := p.owner(name, whole, func(w io.Writer, echoes []string) {
			_ = json.NewEncoder(w).Encode(object{"error": strings.Join(echoes, " ")})
		})
		o.peer, svc["oauth2"] = tokens.peer, object{"token-url": "http://" + tokens.peer, "client-id": "tocsin"}
	}
	svc = set(svc, field.path, o.value(field.kind, userIsKey)).(object)
	var conditions []string
	for i := range p.echoes[name] {
		conditions = append(conditions, fmt.Sprintf("[BODY].echo[%d] == ok", i))
	}
	return set(svc, conditionsAt, append(conditions, "[BODY] == ok"))
}

func (o owner) keyPair() object {
	key := must(ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader))
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	cert := must(x509.CreateCertificate(cryptorand.Reader, template, template, key.Public(), key))
	return object{
		"cert": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		// PEM allows any text after the block.
		"key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})) + o.text(),
	}
}

// channel plants every secret field that a kind takes.
func (p *planter) channel(kind monitor.ChannelKind, whole <-chan struct{}) object {
	o := p.owner(kind.Key, whole, asLine)
	channel := object{}
	for _, key := range kind.Required {
		channel[key] = map[string]string{"smtp": "ops@example.org", "matrix": "!room:example.org"}[kind.Key]
		if channel[key] == "" {
			channel[key] = "1234"
		}
	}
	if kind.Takes("group-wait") {
		channel["group-wait"] = "1s"
	}
	o.field = "a channel's " + kind.Key
	switch {
	case kind.Key == "smtp":
		channel[kind.Key] = (&url.URL{Scheme: "smtp", User: url.UserPassword(o.text(), o.text()), Host: p.mailServer(whole)}).String()
	case kind.Takes("api-url"):
		channel[kind.Key] = "1234:" + o.mark("_-")
	case strings.Contains(kind.Value, "URL"):
		channel[kind.Key] = strings.Replace(o.address("http", true), "/?", "/topic?", 1)
	default:
		p.t.Fatalf("say how a channel of the kind %s is kept on loopback", kind.Key)
	}
	for _, field := range secretFields(reflect.TypeFor[monitor.Channel]()) {
		if o.field = kind.Key + "'s " + field.String(); kind.Takes(field.path[0]) {
			channel = set(channel, field.path, o.value(field.kind, false)).(object)
		}
	}
	holder := new(monitor.Channel)
	*kind.Field(holder) = "set"
	for key := range holder.SecretFields() {
		o.field = kind.Key + "'s " + key
		channel[key] = o.mark("_-")
	}
	// A cause is cut short, so which echoes come first must be left to the seed.
	p.random.Shuffle(len(p.echoes[o.name]), reflect.Swapper(p.echoes[o.name]))
	return channel
}

func (p *planter) mailServer(whole <-chan struct{}) string {
	listener := must(new(net.ListenConfig).Listen(p.t.Context(), "tcp", "127.0.0.1:0"))
	p.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		<-whole
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = fmt.Fprintf(conn, "554 %s\r\n", strings.Join(p.echoes["smtp"][:20], " "))
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

// failJob reports a failure as a script does that prints its own settings.
func (p *planter) failJob(s *site, svc *monitor.Service) {
	said := strings.Join(p.echoes[svc.Name], "\n")
	s.stranger().send("POST", "/ping/"+url.PathEscape(string(svc.Heartbeat.Token))+"/fail", said).is(http.StatusOK)
}
