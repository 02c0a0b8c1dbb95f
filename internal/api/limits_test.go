package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// schema is the part of OpenAPI's that says what can be sent.
type schema struct {
	Ref        string `json:"$ref"`
	Type       any
	ReadOnly   bool
	Items      *schema
	Properties map[string]*schema
}

// excessive returns, by the field's path, a value for the schema in which that one field is too large.
func (s *schema) excessive(named map[string]*schema, key string) map[string]any {
	values := map[string]any{}
	switch kind := fmt.Sprint(s.Type); {
	case s.ReadOnly:
	case s.Ref != "":
		return named[path.Base(s.Ref)].excessive(named, key)
	case strings.Contains(kind, "string") && (key == "body" || key == "ca"):
		values[""] = strings.Repeat("a", 600_000)
	case strings.Contains(kind, "string"): // No other text may have over 64 KiB.
		values[""] = strings.Repeat("a", 70_000)
	case strings.Contains(kind, "integer"):
		values[""] = math.MaxInt32
	case s.Items != nil:
		for at, item := range s.Items.excessive(named, key) {
			values["[0]"+at] = []any{item}
		}
	}
	for name, property := range s.Properties {
		for at, value := range property.excessive(named, name) {
			values["."+name+at] = object{name: value}
		}
	}
	return values
}

// The document is made from the routes' types, so a new route or field is walked too.
func TestEveryBodyThatAMemberCanSendIsRefusedIfAFieldIsTooLarge(t *testing.T) {
	r := onSQLite(t)
	r.ann.add("api")
	incident := r.outage("api") // before any window, which might be open now
	window := object{"services": []string{"api"}, "cron": "0 2 * * *", "duration": "1h"}
	r.ann.want(201, "POST /monitoring/maintenance", object{"name": "api", "services": []string{"api"}, "cron": "@daily", "duration": "1h"})
	sound := []object{
		{"url": nowhere}, {"name": "new", "url": nowhere}, window, {"role": "viewer"}, {"text": "a note"},
		{"service": "api", "until": time.Now().Add(time.Hour)}, {"label": "ci"}, {"services": []string{"api"}}, {"outcome": "up"},
		{"title": "Slow", "impact": "none", "services": []string{"shown"}, "text": "Soon."}, {"title": "Slow", "impact": "none", "services": []string{"shown"}},
		{"status": "identified", "text": "Found."}, {},
	}
	r.admin.add("shown", object{"public": true})
	r.admin.share("shown", "ann", "responder")
	written := r.ann.want(201, "POST /monitoring/written-incidents", sound[9]).at("id")
	deploy := func() string { return r.ann.want(201, "POST /monitoring/deploys", sound[7]).at("id") }
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, r.url+"/openapi.json", nil)))
	r.check(err)
	defer response.Body.Close()
	var document struct {
		Components struct{ Schemas map[string]*schema }
		Paths      map[string]map[string]struct {
			Security    []map[string][]string
			RequestBody *struct {
				Content map[string]struct{ Schema *schema }
			}
		}
	}
	r.check(json.NewDecoder(response.Body).Decode(&document))
	filled := strings.NewReplacer("/api/v1", "", "deploys/{id}/renew", "deploys/"+deploy()+"/renew", "deploys/{id}/end", "deploys/"+deploy()+"/end",
		"written-incidents/{id}", "written-incidents/"+written, "{update}", "1", "{id}", "api", "{subject}", "bob", "{incident}", incident)
	tried := 0
	for route, operations := range document.Paths {
		for method, operation := range operations {
			if operation.RequestBody == nil || operation.Security[0]["token"][0] != "monitor" {
				continue
			}
			request := strings.ToUpper(method) + " " + filled.Replace(route)
			i := slices.IndexFunc(sound, func(body object) bool { return r.ann.send(request, body).status < 300 })
			if i < 0 {
				t.Errorf("%s takes none of the sound bodies: add one for it", request)
				continue
			}
			for field, excess := range operation.RequestBody.Content["application/json"].Schema.excessive(document.Components.Schemas, "") {
				body := maps.Clone(sound[i])
				maps.Copy(body, excess.(object))
				tried++
				if a := r.ann.send(request, body); a.status < 400 || a.status > 404 {
					t.Errorf("%s with too much in %s: %d %.100s", request, field, a.status, a.text)
				}
			}
		}
	}
	if tried < 100 {
		t.Errorf("the walk made only %d tries", tried)
	}
}

func TestAMembersQuotaCountsWhatTheyHaveMade(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.configure(func(c *config.Config) {
			c.Quota = monitor.Quota{Services: 3, ChecksPerSecond: 2, Windows: 1, Megabytes: 1}
		})
		var made atomic.Int32
		var racing sync.WaitGroup
		for i := range 6 {
			racing.Go(func() {
				if r.bob.send("POST "+services, object{"name": fmt.Sprint("bob-", i), "url": nowhere}).status == 201 {
					made.Add(1)
				}
			})
		}
		racing.Wait()
		if made.Load() != 3 {
			t.Errorf("%d services were made at once, with a quota of 3", made.Load())
		}

		r.ann.add("a", object{"interval": "1s"})
		r.ann.add("b", object{"interval": "1s"})
		r.ann.want(409, "POST "+services, object{"name": "c", "url": nowhere}).says("quota.checks-per-second")
		window := object{"services": []string{"b"}, "cron": "@daily", "duration": "1h"}
		r.ann.want(201, "POST /monitoring/maintenance", window)
		r.ann.want(409, "POST /monitoring/maintenance", window).says("quota.windows")
		r.ann.want(400, "POST /monitoring/maintenance", object{"services": []string{"b"}, "cron": "* * * * *", "duration": "1s"}).says("within 10m")
		// Giving a service away frees nothing, and takes nothing from the other.
		r.ann.share("a", "bob", "owner")
		r.ann.want(200, "DELETE "+services+"/a/members/ann")
		r.ann.want(409, "POST "+services, object{"name": "c", "url": nowhere})
		r.bob.want(200, "DELETE "+services+"/a")

		large := object{"url": nowhere, "body": strings.Repeat("a", 250_000)}
		for _, name := range []string{"x", "y", "z"} {
			r.ann.add(name, large)
			r.ann.want(200, "DELETE "+services+"/"+name)
		}
		r.ann.want(409, "PUT "+services+"/b", large).says("quota.megabytes")
		r.admin.want(200, "PUT "+services+"/b", large)
		// She is over her quota now, and may still make things smaller.
		r.ann.want(200, "PUT "+services+"/b", object{"url": nowhere, "body": strings.Repeat("a", 249_999)})
	})
}

func TestAViewersSlowExportsKeepNobodyElseWaiting(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.ann.add("api")
		r.ann.share("api", "bob", "viewer")
		// It is more than the sockets' buffers hold.
		rows := storetest.Checks("api", time.Now().Add(-time.Hour), time.Second, 24)
		for i := range rows {
			rows[i].Reason = strings.Repeat("a", 1<<19)
			storetest.Backfill(t, r.store, rows[i:i+1])
		}
		const export = services + "/api/history/export"
		var slow []io.Reader
		for range 3 {
			request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, r.url+"/api/v1"+export, nil))
			request.Header = r.bob.header
			response, err := http.DefaultClient.Do(request)
			r.check(err)
			defer response.Body.Close()
			slow = append(slow, response.Body)
		}
		r.bob.want(429, "GET "+export).says("3 exports")
		r.ann.get(export + "?status=UNKNOWN")
		r.fail("api")
		if lines := strings.Count(string(must(io.ReadAll(slow[0]))), "\n"); lines != 1+len(rows) {
			t.Errorf("the export has %d lines, want those from before it began", lines)
		}
	})
}

func TestAnIncidentsNotesHaveALimitTogether(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		r.ann.add("api")
		request, note := "POST "+services+"/api/incidents/"+r.outage("api")+"/notes", object{"text": strings.Repeat("a", 10_000)}
		for range store.MaxNoteBytes / 10_000 {
			r.ann.want(201, request, note)
		}
		r.ann.want(409, request, note).says("128 KiB")
	})
}

func TestAMemberCannotChangeWindowsWithoutEnd(t *testing.T) {
	r := onSQLite(t)
	for turns := 0; r.ann.send("DELETE /monitoring/maintenance/none").status != 429; turns++ {
		if turns > 1000 {
			t.Fatal("there is no limit")
		}
	}
	r.bob.want(404, "DELETE /monitoring/maintenance/none")
}
