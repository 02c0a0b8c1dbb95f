package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/api"
	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

const (
	jwtSecret = "0123456789abcdef0123456789abcdef"
	services  = "/monitoring/services"
	// nowhere is the target of services that no test checks.
	nowhere = "http://127.0.0.1:9/"
)

// rig is the API on a real socket and a real database, with no scheduler.
type rig struct {
	t        testing.TB
	url      string
	database string
	store    *store.Store
	auth     *auth.Authority
	config   atomic.Pointer[config.Config]

	admin, ann, bob client
}

func onEach(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) { test(t, newRig(t, database)) })
}

// onSQLite is for what no SQL of its own decides.
func onSQLite(t testing.TB) *rig {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	return newRig(t, filepath.Join(t.TempDir(), "tocsin.db"))
}

func newRig(t testing.TB, database string) *rig {
	t.Helper()
	r := &rig{t: t, database: database, store: storetest.Open(t, database)}
	r.config.Store(&config.Config{Auth: config.Auth{JWTSecret: jwtSecret}})
	r.auth = must(auth.New(t.Context(), r.store, func() config.Auth { return r.config.Load().Auth }))
	log, mux := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})), http.NewServeMux()
	api.Mount(mux, manage.New(r.store, r.auth, r.config.Load, log), r.auth, log)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	r.url = server.URL
	r.admin, r.ann, r.bob = r.as("root", "monitor.admin"), r.as("ann", "monitor"), r.as("bob", "monitor")
	return r
}

func (r *rig) configure(change func(*config.Config)) {
	next := *r.config.Load()
	change(&next)
	r.config.Store(&next)
}

func (r *rig) as(subject, scope string) client {
	claims := jwt.MapClaims{"sub": subject, "scope": scope, "exp": time.Now().Add(time.Hour).Unix()}
	return client{rig: r}.bearing(must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(jwtSecret))))
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// fail records as many failed checks as open an incident.
func (r *rig) fail(service string) {
	r.t.Helper()
	down := monitor.Result{Service: service, Location: monitor.Local, Status: monitor.Down, CheckedAt: time.Now(), Reason: "refused"}
	storetest.Record(r.t, r.store, down, down, down)
}

// outage opens an incident, and returns its id.
func (r *rig) outage(service string) string {
	r.t.Helper()
	r.fail(service)
	return strconv.FormatInt(must(r.store.Incidents(r.t.Context(), service, 0, 1))[0].ID, 10)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type object = map[string]any

type client struct {
	*rig
	header http.Header
}

func (c client) with(name, value string) client {
	c.header = c.header.Clone()
	if c.header == nil {
		c.header = http.Header{}
	}
	c.header.Set(name, value)
	return c
}

func (c client) bearing(token string) client { return c.with("Authorization", "Bearer "+token) }

// add creates a service, with more keys if any are given.
func (c client) add(name string, more ...object) answer {
	c.t.Helper()
	body := object{"name": name, "url": nowhere}
	for _, keys := range more {
		maps.Copy(body, keys)
	}
	return c.want(201, "POST "+services, body)
}

func (c client) share(service, subject, role string) {
	c.t.Helper()
	c.want(200, "PUT "+services+"/"+service+"/members/"+subject, object{"role": role})
}

func (c client) get(path string) answer {
	c.t.Helper()
	return c.want(200, "GET "+path)
}

// want sends a request and fails the test on any other status.
func (c client) want(status int, request string, body ...any) answer {
	c.t.Helper()
	a := c.send(request, body...)
	if a.status != status {
		c.t.Fatalf("%.200s: got %d, want %d: %.500s", request, a.status, status, a.text)
	}
	return a
}

// send takes "METHOD /path" and a body that is text, or is to be JSON. It holds
// every answer of every test to the envelope or to the problem's form.
func (c client) send(request string, body ...any) answer {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	var text string
	if len(body) > 0 && body[0] != nil {
		var isText bool
		text, isText = body[0].(string)
		if !isText {
			text = string(must(json.Marshal(body[0])))
		}
	}
	req := must(http.NewRequestWithContext(c.t.Context(), method, c.url+"/api/v1"+path, strings.NewReader(text)))
	maps.Copy(req.Header, c.header)
	resp, err := http.DefaultClient.Do(req)
	c.check(err)
	defer resp.Body.Close()
	a := answer{t: c.t, status: resp.StatusCode, header: resp.Header, text: string(must(io.ReadAll(resp.Body)))}
	if resp.Header.Get("Content-Disposition") != "" {
		return a
	}
	c.check(json.Unmarshal([]byte(a.text), &a.body))
	kind, b := resp.Header.Get("Content-Type"), a.body
	_, hasData := b["data"]
	if a.status < 300 && (kind != "application/json" || b["code"] != 0.0 || b["message"] != "success" || !hasData || len(b) != 3) ||
		a.status >= 300 && (kind != "application/problem+json" || b["status"] != float64(a.status) || b["code"] != b["status"] ||
			b["title"] != http.StatusText(a.status) || b["type"] != "about:blank" || b["message"] != b["detail"] || a.message() == "") {
		c.t.Errorf("%.200s: a %d of type %s is out of form: %.500s", request, a.status, kind, a.text)
	}
	return a
}

type answer struct {
	t      testing.TB
	status int
	header http.Header
	text   string
	body   object
}

func (a answer) message() string { s, _ := a.body["message"].(string); return s }
func (a answer) data() object    { o, _ := a.body["data"].(object); return o }

// at follows a dotted path from data, and returns text.
func (a answer) at(path string) string {
	value := a.body["data"]
	for key := range strings.SplitSeq(path, ".") {
		switch v := value.(type) {
		case object:
			value = v[key]
		case []any:
			value = v[must(strconv.Atoi(key))]
		}
	}
	return fmt.Sprint(value)
}

// column has one key of each item.
func (a answer) column(key string) []string {
	a.t.Helper()
	items, ok := a.data()["items"].([]any)
	if !ok {
		a.t.Fatalf("no list of items in %s", a.text)
	}
	var values []string
	for i := range items {
		values = append(values, a.at(fmt.Sprint("items.", i, ".", key)))
	}
	return values
}

// has compares paths with values, given in turn.
func (a answer) has(pairs ...string) answer {
	a.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := a.at(pairs[i]); got != pairs[i+1] {
			a.t.Errorf("%s is %q, want %q, in %.500s", pairs[i], got, pairs[i+1], a.text)
		}
	}
	return a
}

func (a answer) lists(key string, want ...string) answer {
	a.t.Helper()
	if diff := cmp.Diff(want, a.column(key)); diff != "" {
		a.t.Errorf("the items' %s (-want +got):\n%s", key, diff)
	}
	return a
}

func (a answer) says(text string) answer {
	a.t.Helper()
	if !strings.Contains(a.text, text) {
		a.t.Errorf("%q is missing from %.500s", text, a.text)
	}
	return a
}

func (a answer) hides(texts ...string) answer {
	a.t.Helper()
	for _, text := range texts {
		if strings.Contains(a.text, text) {
			a.t.Errorf("%q shows in %.800s", text, a.text)
		}
	}
	return a
}
