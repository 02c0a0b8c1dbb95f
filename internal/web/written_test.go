package web_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestAWrittenIncidentGivesOneStateEverywhereAndChangesNoFigure(t *testing.T) {
	t.Parallel()
	for impact, want := range map[string]struct{ word, headline, component, indicator string }{
		"none":     {"up", "All services are up", "operational", "none"},
		"minor":    {"degraded", "1 service is degraded", "degraded_performance", "minor"},
		"major":    {"down", "1 service is down", "partial_outage", "major"},
		"critical": {"down", "1 service is down", "major_outage", "critical"},
	} {
		t.Run(impact, func(t *testing.T) {
			t.Parallel()
			s := start(t, "")
			s.add(monitor.Service{Name: "secret-shop", Title: "Shop", Group: "Core", Public: true, Interval: monitor.Duration(time.Hour)})
			s.record("secret-shop", monitor.Up, "", 3)
			posted := s.api("POST /written-incidents", object{"title": "Slow", "impact": impact, "services": []string{"secret-shop"}, "text": "We **know**."})
			r := s.stranger()
			r.get("/status").says(want.headline, `class="state `+want.word, "Happening now", "<strong>know</strong>", "100% up").hides("more.")
			r.get("/badge/secret-shop/status.svg").says("Shop: " + want.word)
			if items := r.feed().Items; len(items) != 1 || items[0].Title != "Investigating: Slow" || !strings.Contains(items[0].Content, "<strong>know</strong>") {
				t.Errorf("the feed has %v", items)
			}
			var summary struct {
				Status     struct{ Indicator string }
				Components []struct {
					Name, Status string
					Group        bool
				}
				Incidents []struct {
					Name, Status, Impact string
					Components           []struct{ Name string }
					Updates              []struct{ Status, Body string } `json:"incident_updates"`
				}
			}
			s.check(json.Unmarshal([]byte(r.get("/status/api/v2/summary.json").says(`"scheduled_maintenances":[]`).hides("secret").text), &summary))
			wanted := fmt.Sprintf("{{%s} [{Core %s true} {Shop %[2]s false}] [{Slow investigating %s [{Shop}] [{investigating We **know**.}]}]}", want.indicator, want.component, impact)
			if fmt.Sprint(summary) != wanted {
				t.Errorf("the summary is %v, want %s", summary, wanted)
			}

			s.api(fmt.Sprint("POST /written-incidents/", posted["id"], "/updates"), object{"status": "resolved", "text": "Mended."})
			r.soon("/status", "Mended.").says("All services are up", "Slow").hides("Happening now")
			r.get("/status/api/v2/summary.json").says(`"incidents":[]`, `"indicator":"none"`)
		})
	}
}

func TestAnIncidentAboutAWholePageIsItsHeadline(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "shop", Public: true})
	s.record("shop", monitor.Up, "", 3)
	s.api("POST /written-incidents", object{"title": "No phones", "impact": "major", "text": "Write to us."})
	s.stranger().get("/status").says("There is a major incident").hides("All services are up")
	s.stranger().get("/status/api/v2/status.json").says(`"indicator":"major"`)
}

func TestOnlyAResponderOnAllOfItsServicesWritesAnIncident(t *testing.T) {
	t.Parallel()
	s := start(t, "status-pages: {secret-page: {match: {services: [secret]}}}")
	for name, role := range map[string]string{"mine": "responder", "watched": "viewer", "secret": ""} {
		s.add(monitor.Service{Name: name, Public: true})
		if role != "" {
			s.api("PUT /services/"+name+"/members/ann", object{"role": role})
		}
	}
	ann := s.member("ann")
	post := func(services ...string) answer {
		form := []string{"version", "0", "title", "Slow", "impact", "minor", "status", "identified", "text", "Soon."}
		for _, name := range services {
			form = append(form, "services", name)
		}
		return ann.post("/new/written-incident", form...)
	}
	post().is(http.StatusForbidden)
	post("mine", "watched").is(http.StatusForbidden)
	post("secret").is(http.StatusBadRequest).says("no service")
	own := post("mine").says("is on the status pages").find(`action="` + subPath + `(/written-incidents/\d+)/updates"`)
	ann.post(own+"/updates", "status", "monitoring", "text", "Nearly.").says("The update is posted", "Nearly.")
	ann.post(own+"/updates/1", "text", "Sooner.").says("Sooner.").hides("Soon.")
	ann.post(own, "version", "0", "title", "Slow", "impact", "minor").is(http.StatusForbidden)

	route := func(services ...string) string {
		return fmt.Sprint("/written-incidents/", s.api("POST /written-incidents", object{"title": "By an admin", "impact": "none", "services": services, "text": "Hm."})["id"])
	}
	shared, hidden := route("mine", "secret"), route("secret")
	ann.get("/status-pages").says("By an admin").hides("secret", "Add a page")
	ann.get(shared).is(http.StatusForbidden)
	ann.get(hidden).is(http.StatusNotFound)
	ann.post(shared+"/updates", "status", "resolved", "text", "Over.").says("Only an admin, or a responder on all")
	ann.post(shared + "/delete").says("Only an admin, or a responder on all")
	ann.post(own + "/delete").says("The incident is deleted").hides("Nearly.")

	var story []string
	for _, entry := range must(s.store.Audit(t.Context(), store.AuditQuery{Among: store.Among{Services: []string{"mine"}}, Kind: "written incident", Limit: 10})) {
		story = append(story, entry.By.Subject+" "+entry.Action)
	}
	if got := strings.Join(story, ", "); got != "ann deleted, ann changed, ann changed, ann created" {
		t.Errorf("the audit log has %s", got)
	}
}

func TestAWrittenIncidentHasLimits(t *testing.T) {
	t.Parallel()
	s := start(t, "status-pages: {empty: {match: {groups: [None]}}}")
	s.add(monitor.Service{Name: "private"})
	s.add(monitor.Service{Name: "shop", Public: true})
	send := func(route string, changes object) answer {
		body := object{"status": "identified", "impact": "none", "text": "Text."}
		if route == "" {
			body["title"] = "Title"
		}
		maps.Copy(body, changes)
		return s.stranger().send(http.MethodPost, "/api/v1/monitoring/written-incidents"+route, string(must(json.Marshal(body))), "Authorization", "Bearer "+s.token)
	}
	for says, changes := range map[string]object{
		"200 characters": {"title": strings.Repeat("a", 201)}, "one line": {"title": "a\r\nBcc: b"}, "5000 characters": {"text": strings.Repeat("a", 5001)},
		"not text": {"text": "a\x00"}, "what is happening": {"text": " "}, "impact": {"impact": "dire"}, "status": {"status": "done"},
		"not public": {"services": []string{"private"}}, "twice": {"services": []string{"shop", "shop"}}, "at most 500": {"services": make([]string, 501)},
		"no status page": {"pages": []string{"nothing"}}, "shows none": {"pages": []string{"empty"}, "services": []string{"shop"}},
	} {
		send("", changes).is(http.StatusBadRequest).says(says)
	}
	for range monitor.MaxUnresolved {
		send("", nil).is(http.StatusCreated)
	}
	send("", nil).is(http.StatusConflict).says("resolve one first")
	long := object{"text": strings.Repeat("a", monitor.MaxUpdateText)}
	for range monitor.MaxWrittenBytes / monitor.MaxUpdateText {
		send("/1/updates", long).is(http.StatusCreated)
	}
	send("/1/updates", long).is(http.StatusConflict).says("64 KiB")
	long["status"] = "resolved"
	send("/1/updates", long).is(http.StatusCreated)
	send("/1/updates", long).is(http.StatusConflict)
}

func TestAWrittenIncidentFollowsARenamedService(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s := startOn(t, database, "", true)
		s.add(monitor.Service{Name: "old", Public: true})
		s.api("POST /written-incidents", object{"title": "Slow", "impact": "major", "services": []string{"old"}, "text": "Soon."})
		s.add(monitor.Service{Name: "new", RenamedFrom: "old", Public: true})
		s.stranger().get("/badge/new/status.svg").says("new: down")
	})
}
