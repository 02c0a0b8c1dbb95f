package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/monitor"
)

// routes lists every "METHOD /path" that the OpenAPI document has, which needs no token.
func (r *rig) routes() (routes []string) {
	r.t.Helper()
	resp, err := http.DefaultClient.Do(must(http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.url+"/openapi.json", http.NoBody)))
	r.check(err)
	defer resp.Body.Close()
	var document struct{ Paths map[string]object }
	r.check(json.NewDecoder(resp.Body).Decode(&document))
	for path, methods := range document.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+strings.TrimPrefix(path, "/api/v1"))
		}
	}
	if !slices.Contains(routes, "GET /health/history/cursor") {
		r.t.Fatalf("the document has only %v", routes)
	}
	return slices.Sorted(slices.Values(routes))
}

// request fills in a route, with a body that is valid for those about one service.
func request(route, service string) (line string, body any) {
	line = strings.NewReplacer("{id}", service, "{subject}", "eve", "{incident}", "1", "{note}", "1", "{delivery}", "1", "{correction}", "1").Replace(route)
	switch {
	case strings.HasSuffix(route, "/members/{subject}"):
		body = object{"role": "owner"}
	case strings.HasSuffix(route, "/notes"):
		body = object{"text": "hello"}
	case strings.HasPrefix(route, "PUT"):
		body = object{"url": nowhere}
	}
	return line, body
}

func TestTheManualListsExactlyTheRoutes(t *testing.T) {
	var listed []string
	manual := string(must(os.ReadFile("../../docs/api.md")))
	for _, row := range regexp.MustCompile("(?m)^\\| `([A-Z, ]+) (/[^`?]*)").FindAllStringSubmatch(manual, -1) {
		for method := range strings.SplitSeq(row[1], ", ") {
			listed = append(listed, method+" "+row[2])
		}
	}
	slices.Sort(listed)
	if diff := cmp.Diff(onSQLite(t).routes(), listed); diff != "" {
		t.Errorf("-served +listed:\n%s", diff)
	}
}

func TestEveryRouteNeedsAGoodTokenWithAScope(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		sign := func(method jwt.SigningMethod, key any, life time.Duration) client {
			claims := jwt.MapClaims{"sub": "root", "scope": "monitor.admin", "exp": time.Now().Add(life).Unix()}
			return r.admin.bearing(must(jwt.NewWithClaims(method, claims).SignedString(key)))
		}
		strangers := []client{
			{rig: r},
			r.admin.with("Authorization", "Basic cm9vdDpyb290"),
			sign(jwt.SigningMethodHS256, []byte(jwtSecret), -time.Minute),
			sign(jwt.SigningMethodHS256, []byte("another secret of the same length"), time.Hour),
			sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, time.Hour),
		}
		for _, route := range append(r.routes(), "GET /no/such/route") {
			line, body := request(route, "api")
			for _, stranger := range strangers {
				if stranger.want(401, line, body).header.Get("WWW-Authenticate") == "" {
					t.Errorf("%s: a 401 with no challenge", line)
				}
			}
			r.as("root", "billing").want(403, line, body)
		}
	})
}

func TestToANonMemberAServiceDoesNotExistEvenWithAMembersCursor(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.ann.add("api")
		r.bob.add("own")
		r.outage("api")
		for _, route := range r.routes() {
			// Changing the past is refused for its scope, before any service is looked up.
			if strings.Contains(route, services+"/{id}") && (strings.HasPrefix(route, "GET") || !strings.Contains(route, "/corrections")) {
				line, body := request(route, "api")
				other, _ := request(route, "missing")
				if hidden, missing := r.bob.want(404, line, body), r.bob.want(404, other, body); hidden.text != missing.text {
					t.Errorf("%s: %s differs from %s", route, hidden.text, missing.text)
				}
			}
		}
		cursor := r.ann.get(services + "/api/history?size=1").next()
		r.bob.want(404, "GET "+services+"/api/history?"+cursor)
		r.bob.want(400, "GET "+services+"/own/history?"+cursor)
		r.bob.get(services).lists("name", "own")
		r.bob.get("/health/status").lists("service", "own").has("items.0.status", "UNKNOWN", "items.0.checkedAt", "<nil>")
		r.as("eve", "monitor").get("/health/status").lists("service")
		r.admin.get("/health/status").lists("service", "api", "own").has("items.0.status", "DOWN")

		r.ann.share("api", "bob", "viewer")
		r.bob.get(services + "/api/history?" + cursor)
		r.ann.want(200, "DELETE "+services+"/api/members/bob")
		r.bob.want(404, "GET "+services+"/api/history?"+cursor)
		for _, name := range []string{"API", "a%00b", "%ff"} {
			r.bob.want(404, "GET "+services+"/"+name+"/history")
		}
	})
}

func TestAnOwnerIsNoAdmin(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		r.ann.add("api")
		r.seed("api", monitor.Up, noon)
		for _, line := range []string{"GET " + cursorRoute + "api", "GET " + cursorRoute + "api&size=0", "GET /health/history?service=api",
			"POST /monitoring/channels", "GET /monitoring/channels/ops", "POST /monitoring/tests/channel",
			"GET /access/accounts", "POST /access/accounts", "DELETE /access/accounts/bob", "DELETE /access/subjects/bob/tokens"} {
			r.ann.want(403, line)
		}
	})
}

func TestTwoOwnersLeavingAtOnceLeaveOne(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		for round := range 15 {
			name := fmt.Sprint("s", round)
			r.ann.add(name)
			r.ann.share(name, "bob", "owner")
			var statuses [2]int
			var both sync.WaitGroup
			both.Go(func() { statuses[0] = r.ann.send("DELETE " + services + "/" + name + "/members/ann").status })
			both.Go(func() {
				statuses[1] = r.bob.send("PUT "+services+"/"+name+"/members/bob", object{"role": "viewer"}).status
			})
			both.Wait()
			if statuses != [2]int{200, 409} && statuses != [2]int{409, 200} {
				t.Fatalf("round %d: got %v, want one to be refused", round, statuses)
			}
		}
	})
}

func TestASubjectMayBeAnyLineOfText(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		r.ann.add("api")
		r.ann.share("api", "auth0%7Cx%2Fy@example.org", "viewer")
		r.as("auth0|x/y@example.org", "monitor").get(services+"/api").has("role", "viewer")
		r.ann.want(400, "PUT "+services+"/api/members/a%00", object{"role": "viewer"})
		r.ann.want(400, "PUT "+services+"/api/members/bob", object{"role": "admin"})
		r.ann.want(404, "DELETE "+services+"/api/members/bob")
		r.admin.want(200, "DELETE "+services+"/api/members/ann")
		r.admin.get(services+"/api/members").lists("subject", "auth0|x/y@example.org")
	})
}

func TestDependenciesAndAliasesTellNothingOfOthersServices(t *testing.T) {
	r := onSQLite(t)
	r.admin.add("vault", object{"aliases": []string{"core_vault"}})
	needs := func(names ...string) object { return object{"url": nowhere, "dependsOn": names} }
	r.ann.add("web")
	hidden := r.ann.want(400, "PUT "+services+"/web", needs("vault"))
	if missing := r.ann.want(400, "PUT "+services+"/web", needs("vaulz")); hidden.text != strings.ReplaceAll(missing.text, "vaulz", "vault") {
		t.Errorf("%s differs from %s", hidden.text, missing.text)
	}
	for _, alias := range []string{"core_vault", "free"} {
		r.ann.want(403, "PUT "+services+"/web", object{"url": nowhere, "aliases": []string{alias}})
	}

	r.admin.want(200, "PUT "+services+"/web", needs("vault"))
	r.ann.want(200, "PUT "+services+"/web", r.ann.get(services+"/web").hides("vault").data()).hides("vault")
	r.admin.get(services+"/web").has("dependsOn", "[vault]")

	r.ann.add("db")
	r.admin.want(200, "PUT "+services+"/vault", needs("db"))
	r.ann.want(400, "PUT "+services+"/db", needs("web")).says("circle").hides("vault")
}
