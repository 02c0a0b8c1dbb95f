package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/config"
)

const tryService = "POST /monitoring/tests/service"

// target is a server that reports what it is sent.
func target(t *testing.T) (url string, heard <-chan string) {
	t.Helper()
	requests := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		requests <- fmt.Sprintln(r.URL, password, r.Header.Get("X-Key"), string(must(io.ReadAll(r.Body))))
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func (r *rig) allowLoopback() {
	r.configure(func(c *config.Config) { c.Network.Allow = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")} })
}

func changed(o, keys object) object {
	o = maps.Clone(o)
	maps.Copy(o, keys)
	return o
}

func TestSecretsAreNeverShownAndSurviveARoundTripExactlyAsWritten(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.allowLoopback()
		url, heard := target(t)
		secrets := []string{"p%40ss", "pa$word", "qsecret"}
		r.ann.add("api", object{
			"url": strings.Replace(url, "://", "://me:p%40ss@", 1) + "/x?a=1&api_key=qsecret", "method": "POST",
			"headers": object{"X-Key": "pa$word ${PATH}"}, "body": "query($id: ID) ${HOME}",
		}).hides(secrets...)
		r.ann.share("api", "bob", "viewer")
		r.admin.get(services).hides(secrets...)
		r.bob.get(services+"/api").hides(secrets...).has("body", "********")

		read := r.ann.get(services+"/api").hides(secrets...).has("headers.X-Key", "********").data()
		edit := changed(read, object{"title": "New", "url": strings.Replace(fmt.Sprint(read["url"]), "/x", "/y", 1), "headers": object{"x-key": "********"}})
		r.ann.want(200, "PUT "+services+"/api", edit).hides(secrets...)
		r.ann.want(200, tryService, object{"name": "api"}).has("status", "UP").hides(secrets...)
		if got, want := <-heard, "/y?a=1&api_key=qsecret p@ss pa$word ${PATH} query($id: ID) ${HOME}\n"; got != want {
			t.Errorf("the target got %q, want %q", got, want)
		}
	})
}

func TestAKeptSecretNeverFollowsTheCheckElsewhere(t *testing.T) {
	r := onSQLite(t)
	r.allowLoopback()
	home, _ := target(t)
	elsewhere, heard := target(t)
	read := r.admin.add("api", object{"url": home, "headers": object{"X-Key": "hunter2"}}).data()
	r.admin.share("api", "ann", "owner")
	for _, keys := range []object{
		{"url": elsewhere},
		{"url": home + "@" + strings.TrimPrefix(elsewhere, "http://")},
		{"url": strings.Replace(home, "http:", "ws:", 1)},
		{"proxy": elsewhere},
		{"resolver": "udp://127.0.0.1:9"},
		{"tls": object{"insecure": true}},
		{"locations": []string{"eu"}},
		{"method": "TRACE"},
		{"headers": object{"X-Key": "********", "Host": "other"}},
		{"headers": object{"X-Other": "********"}},
		{"oauth2": object{"tokenUrl": elsewhere, "clientId": "a", "clientSecret": "b"}},
	} {
		for _, c := range []client{r.ann, r.admin} {
			c.want(400, "PUT "+services+"/api", changed(read, keys)).says("secret")
			c.want(400, tryService, changed(read, keys)).says("secret")
		}
	}
	r.bob.want(400, tryService, read).says("there is none")
	r.ann.want(400, "POST "+services, changed(read, object{"name": "copy"})).says("there is none")
	if len(heard) > 0 {
		t.Errorf("the other host got %q", <-heard)
	}
	r.ann.want(200, "PUT "+services+"/api", changed(read, object{"url": elsewhere, "headers": object{"X-Key": "mine"}}))
}

func TestEveryPlaceOfASecretIsMasked(t *testing.T) {
	r := onSQLite(t)
	for i, keys := range []object{
		{"url": "http://hunter2@127.0.0.1:9/"},
		{"url": "http://hunter2:@127.0.0.1:9/"},
		{"url": "http://me:a@hunter2@127.0.0.1:9/"},
		{"url": "http://127.0.0.1:9/?token=hunter2&token=hunter2b&Password=hunter2"},
		{"url": "postgres://me:hunter2@127.0.0.1:9/db"},
		{"proxy": "socks5://me:hunter2@127.0.0.1:9"},
		{"oauth2": object{"tokenUrl": "http://me:hunter2@127.0.0.1:9/", "clientId": "a", "clientSecret": "hunter2"}},
		{"url": "", "heartbeat": object{"every": "1h", "token": "hunter2-hunter2-hunter2"}},
	} {
		name := fmt.Sprint("s", i)
		read := r.ann.add(name, keys).hides("hunter2").data()
		stored := func() string { return string(must(json.Marshal(must(r.store.Catalog(t.Context())).Services[name]))) }
		before := stored()
		r.ann.want(200, "PUT "+services+"/"+name, read).hides("hunter2")
		if after := stored(); after != before || !strings.Contains(after, "hunter2") {
			t.Errorf("a round trip made %s of %s", after, before)
		}
	}
}

func TestAHeartbeatsMadeUpTokenIsShownOnceAndKept(t *testing.T) {
	r := onSQLite(t)
	job := object{"name": "job", "heartbeat": object{"every": "1h"}}
	token := r.ann.want(201, "POST "+services, job).at("heartbeat.token")
	r.ann.want(200, "PUT "+services+"/job", job).hides(token)
	r.ann.get(services + "/job").hides(token)
	if stored := must(r.store.Catalog(t.Context())).Services["job"].Heartbeat.Token; string(stored) != token || len(token) < 20 {
		t.Errorf("shown %q, stored %q", token, stored)
	}
}

func TestATargetThatANonAdminChoseIsUnderTheNetworkPolicy(t *testing.T) {
	r := onSQLite(t)
	url, heard := target(t)
	edit := func(c client, keys object, restricted string) {
		t.Helper()
		c.want(200, "PUT "+services+"/api", changed(c.get(services+"/api").data(), keys)).has("restricted", restricted)
	}
	r.ann.want(200, tryService, object{"url": url}).has("status", "DOWN").says("network policy")
	r.ann.add("mine", object{"url": url, "restricted": false, "source": "file"}).has("restricted", "true", "source", "api")
	r.admin.want(200, tryService, object{"name": "mine"}).has("status", "DOWN")
	if len(heard) > 0 {
		t.Fatalf("the target got %q", <-heard)
	}

	r.admin.add("api", object{"url": url})
	r.admin.share("api", "ann", "owner")
	edit(r.ann, object{"title": "Ours", "interval": "5s", "method": "GET", "followRedirects": true}, "<nil>")
	r.ann.want(200, tryService, object{"name": "api"}).has("status", "UP")
	for _, keys := range []object{{"url": url + "/admin"}, {"method": "DELETE"}, {"headers": object{"X": "y"}}} {
		r.ann.want(200, tryService, changed(object{"name": "api", "url": url}, keys)).has("status", "DOWN")
	}
	edit(r.ann, object{"url": url + "/admin", "proxy": nowhere}, "true")
	edit(r.admin, object{"title": "Tidied"}, "true")
	edit(r.admin, object{"url": nowhere}, "true")
	edit(r.admin, object{"url": url, "proxy": ""}, "<nil>")

	r.allowLoopback()
	r.ann.want(200, tryService, object{"name": "mine"}).has("status", "UP", "conditions.0.passed", "true")
}

func TestTestsAreRateLimitedForEachSubject(t *testing.T) {
	r := onSQLite(t)
	url, _ := target(t)
	last := r.ann.want(200, tryService, object{"url": url})
	for n := 0; n < 100 && last.status == 200; n++ {
		last = r.ann.send(tryService, object{"url": url})
	}
	if last.status != 429 || last.header.Get("Retry-After") == "" {
		t.Errorf("ended with %d and the headers %v", last.status, last.header)
	}
	r.bob.want(200, tryService, object{"url": url})
}
