package api_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

func (r *rig) fromFile(services ...*monitor.Service) {
	r.t.Helper()
	for _, svc := range services {
		svc.Meta.Source = monitor.FromFile
	}
	r.check(r.store.Sync(r.t.Context(), "test", store.Declared{Services: services}))
}

func TestAServiceIsArchivedWithItsHistoryAndItsNameStaysTaken(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		created := r.ann.add("api", object{"title": "Größe 🚨 #1 a+b (c) 50%?", "alert": object{"afterFailures": 2}, "interval": "90s"}).
			has("id", "api", "name", "api", "role", "owner", "title", "Größe 🚨 #1 a+b (c) 50%?", "alert.afterFailures", "2", "interval", "1m30s")
		if where := created.header.Get("Location"); where != "services/api" {
			t.Errorf("Location is %q", where)
		}
		r.outage("api")
		r.ann.want(200, "DELETE "+services+"/api").says(`"data":null`)

		for _, c := range []client{r.ann, r.admin} {
			c.want(404, "GET "+services+"/api")
			c.want(404, "PUT "+services+"/api", object{"url": nowhere})
			c.want(404, "DELETE "+services+"/api")
			c.want(409, "POST "+services, object{"name": "api", "url": nowhere})
			c.get(services).lists("name")
			c.get("/health/status").lists("service")
		}
		r.ann.get(services+"?archived=true").lists("name", "api")
		r.bob.get(services + "?archived=true").lists("name")
		r.admin.get(services+"?archived=true").lists("name", "api")
		r.admin.get(cursorRoute+"api").lists("reason", "refused", "refused", "refused")
		r.admin.get(services + "/api/incidents").hides(`"endedAt":null`)

		r.admin.want(200, "POST "+services+"/api/restore").has("restricted", "true")
		r.admin.want(409, "POST "+services+"/api/restore")
		r.ann.want(200, "POST "+services+"/api/pause").has("paused", "true")
		r.ann.get(services+"/api").has("paused", "true", "role", "owner")
		r.ann.want(200, "POST "+services+"/api/resume").has("paused", "<nil>")
	})
}

func TestOfManyEditsOfOneVersionOneWins(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		first := r.ann.add("api").header.Get("ETag")
		race := func(c client) []int {
			statuses := make([]int, 6)
			var editors sync.WaitGroup
			for i := range statuses {
				editors.Go(func() {
					statuses[i] = c.send("PUT "+services+"/api", object{"url": nowhere, "title": fmt.Sprint(i)}).status
				})
			}
			editors.Wait()
			return statuses
		}
		statuses := race(r.ann.with("If-Match", first))
		current := r.ann.get(services+"/api").has("title", fmt.Sprint(slices.Index(statuses, 200))).header.Get("ETag")
		if slices.Sort(statuses); !slices.Equal(statuses, []int{200, 412, 412, 412, 412, 412}) {
			t.Errorf("with If-Match: %v", statuses)
		}
		for _, tag := range []string{first, `"0"`, `"-1"`, `"nonsense"`, `""`} {
			r.ann.with("If-Match", tag).want(412, "DELETE "+services+"/api")
		}
		r.ann.with("If-Match", first+", W/"+current).want(200, "PUT "+services+"/api", object{"url": nowhere})
		if statuses := race(r.ann); slices.Max(statuses) != 200 {
			t.Errorf("without If-Match: %v", statuses)
		}
	})
}

func TestAFilesServiceIsReadOnlyButCanBeShared(t *testing.T) {
	r := onSQLite(t)
	r.fromFile(&monitor.Service{Name: "api", URL: nowhere, Method: "POST", Body: "password=hunter2"})
	r.admin.share("api", "ann", "owner")
	for _, c := range []client{r.admin, r.ann} {
		c.get(services+"/api").has("source", "file").hides("hunter2")
		c.want(409, "PUT "+services+"/api", object{"url": nowhere}).says("config file")
		c.want(409, "DELETE "+services+"/api")
		c.want(409, "POST "+services+"/api/pause")
	}
}

func TestTakingANameEarlyGivesNoAccessToWhatTheFileLaterPutsThere(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		r.ann.add("vault")
		r.ann.add("backup", object{"url": "", "heartbeat": object{"every": "1h"}})
		r.ann.add("moved")
		r.fromFile(
			&monitor.Service{Name: "vault", URL: nowhere + "private"},
			&monitor.Service{Name: "backup", Heartbeat: &monitor.Heartbeat{Token: "the operator's"}},
			&monitor.Service{Name: "moved", URL: nowhere},
		)
		r.ann.get(services).lists("name", "moved")
		r.fromFile(&monitor.Service{Name: "moved", URL: nowhere + "v2"})
		r.ann.get(services).lists("name", "moved")
	})
}

func TestANewServiceTakesTheDefaultsThatHoldNoSecret(t *testing.T) {
	r := onSQLite(t)
	r.configure(func(c *config.Config) {
		c.Defaults = monitor.Service{Interval: monitor.Duration(5 * time.Second), Timeout: monitor.Duration(time.Second), Headers: map[string]string{"X-Key": "k"}}
	})
	r.ann.add("api", object{"timeout": "2s"}).has("interval", "5s", "timeout", "2s", "headers", "<nil>")
}

func TestBadRequestsAreRefusedInOneFormAndChangeNothing(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		for body, says := range map[string]string{
			``:                 "required",
			`{"name":"a","url`: "unexpected end",
			`[]`:               "expected object",
			`null`:             "expected object",
			`{}`:               `"key":"name"`,
			`{"name":"A b","url":"http://127.0.0.1"}`:                                     `"key":"name"`,
			`{"name":"a","url":"gopher://127.0.0.1"}`:                                     `"key":"url"`,
			`{"name":"a","url":"http://127.0.0.1","intervall":"5s"}`:                      `"key":"intervall"`,
			`{"name":"a","url":"http://127.0.0.1","interval":"10ms"}`:                     `"key":"interval"`,
			`{"name":"a","url":"http://127.0.0.1","interval":"soon"}`:                     "not a duration",
			`{"name":"a","url":"http://127.0.0.1","title":"a\u0000"}`:                     `"key":"title"`,
			`{"name":"a","url":"http://127.0.0.1","conditions":["[NOPE] == 1"]}`:          `"key":"conditions[0]"`,
			`{"name":"a","url":"http://127.0.0.1","alert":{"afterFailures":-1}}`:          `"key":"alert.afterFailures"`,
			`{"name":"a","url":"http://127.0.0.1","alert":{"channels":["ops"]}}`:          "no channel",
			`{"name":"a","url":"https://127.0.0.1","tls":{"ca":"../../go.mod"}}`:          `"key":"tls.ca"`,
			`{"name":"a","url":"http://127.0.0.1","headers":{"X":"hunter2"},"quorum":""}`: `"key":"quorum"`,
			`{"name":"a","url":"http://u:hunter2@127.0.0.1:x"}`:                           `"key":"url"`,
			`{"headers":{"X":"hunter2"},}`:                                                "invalid character",
			strings.Repeat("[", 200_000):                                                  "max depth",
		} {
			r.ann.want(400, "POST "+services, body).says(says).hides("hunter2")
		}
		r.ann.want(413, "POST "+services, object{"name": "a", "url": nowhere, "body": strings.Repeat("x", 1<<20)})
		r.ann.with("Content-Type", "text/xml").want(415, "POST "+services, "<service/>")
		r.ann.want(404, "GET /monitoring/nothing")
		if allowed := r.ann.want(405, "PATCH "+services+"/a").header.Get("Allow"); allowed != "GET, PUT, DELETE" {
			t.Errorf("Allow is %q", allowed)
		}
		r.admin.with("Accept", "text/html").get(services).lists("name")

		r.ann.with("Content-Type", "application/x-www-form-urlencoded").add("curl")
		r.ann.with("Content-Type", "application/json; charset=utf-8").want(201, "POST "+services, "\uFEFF{\r\n\"name\":\"notepad\",\"url\":\""+nowhere+"\"}\r\n")
		r.ann.want(400, "PUT "+services+"/curl", object{"name": "renamed", "url": nowhere}).says("permanent")
	})
}

func TestADatabaseThatIsAwayGives503WithoutItsError(t *testing.T) {
	r := onSQLite(t)
	r.check(r.store.Close())
	r.admin.want(503, "GET /health/status").hides("closed")
}

// BenchmarkTenThousandServices times the routes for a member of all of them.
func BenchmarkTenThousandServices(b *testing.B) {
	r := onSQLite(b)
	all := make([]*monitor.Service, 10_000)
	for i := range all {
		all[i] = &monitor.Service{Name: fmt.Sprint("s", i), URL: nowhere + "?key=k", Headers: map[string]string{"X-Key": "k"}}
	}
	r.fromFile(all...)
	for _, svc := range all {
		r.check(r.store.ChangeMember(b.Context(), svc.Name, store.Member{Subject: "ann", Role: monitor.Owner}, func(int, int) error { return nil }))
	}
	r.ann.add("own")
	for name, line := range map[string]string{
		"list": "GET " + services, "status": "GET /health/status", "read": "GET " + services + "/s7",
		"history": "GET " + services + "/s7/history", "edit": "PUT " + services + "/own",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r.ann.want(200, line, object{"url": nowhere})
			}
		})
	}
}
