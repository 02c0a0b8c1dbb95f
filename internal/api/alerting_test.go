package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

const (
	channels    = "/monitoring/channels"
	silences    = "/monitoring/silences"
	maintenance = "/monitoring/maintenance"
)

// alerting adds ann's service api, which alerts the channel ops.
func (r *rig) alerting() {
	r.t.Helper()
	r.admin.want(201, "POST "+channels, object{"name": "ops", "webhook": nowhere})
	r.ann.add("api", object{"group": "core", "alert": object{"channels": []string{"ops"}}})
}

func TestIncidentsTakeNotesAndAnAcknowledgementThroughTheirOwnServiceOnly(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.ann.add("api")
		r.bob.add("own")
		past := r.outage("api")
		up := monitor.Result{Service: "api", Location: monitor.Local, Status: monitor.Up, CheckedAt: time.Now()}
		storetest.Record(t, r.store, up, up)
		open, bobs := r.outage("api"), r.outage("own")
		incidents := services + "/api/incidents"

		r.ann.want(409, "POST "+incidents+"/"+past+"/acknowledge")
		r.ann.want(200, "POST "+incidents+"/"+open+"/acknowledge")
		private := r.ann.want(201, "POST "+incidents+"/"+open+"/notes", object{"text": "<b>disk</b>\r\nfull"}).has("author", "ann", "public", "false").at("id")
		r.ann.want(201, "POST "+incidents+"/"+open+"/notes", object{"text": "We are on it.", "public": true})
		for _, text := range []string{" ", "a\x00", strings.Repeat("é", 10_001)} {
			r.ann.want(400, "POST "+incidents+"/"+open+"/notes", object{"text": text})
		}
		for _, line := range []string{"POST %s" + open + "/acknowledge", "POST %sx/acknowledge", "POST %s" + open + "/notes",
			"DELETE %s" + open + "/notes/" + private, "DELETE %s" + bobs + "/notes/" + private} {
			r.bob.want(404, fmt.Sprintf(line, services+"/own/incidents/"), object{"text": "mine"})
		}

		first := r.ann.get(incidents+"?size=1").lists("id", open).
			has("items.0.endedAt", "<nil>", "items.0.acknowledgedBy", "ann", "items.0.notes.0.text", "<b>disk</b>\nfull")
		r.ann.get(incidents+"?size=1"+first.next()).lists("id", past).has("nextCursor", "<nil>", "items.0.notes", "[]")
		r.ann.want(400, "GET "+incidents+"?cursor=x")
		if public := must(r.store.PublicNotes(t.Context(), []int64{1, 2, 3}, 1000))[2]; len(public) != 1 || public[0].Text != "We are on it." {
			t.Errorf("the public notes are %+v", public)
		}
		r.ann.want(200, "DELETE "+incidents+"/"+open+"/notes/"+private)
		r.ann.get(incidents).hides("disk")
	})
}

func TestASilenceHoldsAnAlertUntilItIsEnded(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		r.alerting()
		r.bob.add("own")
		deliveries := services + "/api/deliveries"
		id := r.ann.want(201, "POST "+silences, object{"service": "api", "duration": "1h", "comment": "deploy"}).has("createdBy", "ann").at("id")
		incident := r.outage("api")
		r.ann.get(deliveries).lists("id")
		r.ann.get(silences).lists("comment", "deploy")
		r.bob.get(silences).lists("id")
		r.bob.want(404, "DELETE "+silences+"/"+id)
		r.bob.want(404, "POST "+silences, object{"service": "api", "duration": "1h"})

		r.ann.want(200, "DELETE "+silences+"/"+id)
		r.fail("api")
		sent := r.ann.get(deliveries).lists("type", "service.down").has("items.0.channel", "ops", "items.0.incident", incident, "items.0.state", "pending")
		r.ann.want(200, "POST "+deliveries+"/"+sent.at("items.0.id")+"/resend")
		r.bob.want(404, "POST "+services+"/own/deliveries/"+sent.at("items.0.id")+"/resend")

		for _, body := range []object{{"service": "api"}, {"duration": "1h"}, {"service": "api", "group": "core", "duration": "1h"},
			{"service": "api", "until": "2001-01-01T00:00:00Z"}, {"service": "api", "duration": "400d"}, {"group": "nobody", "duration": "1h"}} {
			r.admin.want(400, "POST "+silences, body)
		}
	})
}

func TestJoiningAGroupGivesNoSayOverItAndNoViewIntoIt(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		r.admin.add("vault", object{"group": "core"})
		r.admin.add("safe", object{"group": "money"})
		r.ann.add("api", object{"group": "core"})
		r.bob.add("own")
		nightly := func(keys object) object { return changed(object{"cron": "0 2 * * *", "duration": "1h"}, keys) }

		r.ann.want(403, "POST "+silences, object{"group": "core", "duration": "1h"})
		id := r.admin.want(201, "POST "+silences, object{"group": "core", "duration": "1h", "comment": "vault move"}).at("id")
		r.ann.get(silences).lists("group", "core").hides("vault")
		r.ann.want(403, "DELETE "+silences+"/"+id)
		r.bob.get(silences).lists("id")

		r.ann.want(403, "POST "+maintenance, nightly(nil))
		r.ann.want(403, "POST "+maintenance, nightly(object{"services": []string{"api"}, "groups": []string{"core"}}))
		r.ann.want(400, "POST "+maintenance, nightly(object{"services": []string{"api", "vault"}})).says("no service")
		r.admin.want(201, "POST "+maintenance, nightly(object{"name": "a", "services": []string{"api", "vault"}}))
		r.admin.want(201, "POST "+maintenance, nightly(object{"name": "b", "groups": []string{"core", "money"}, "title": "vault move"}))
		r.ann.get(maintenance).lists("name", "a", "b").hides("vault", "money")
		r.ann.want(403, "PUT "+maintenance+"/a", nightly(object{"services": []string{"api"}}))
		r.ann.want(403, "DELETE "+maintenance+"/b")
		r.bob.get(maintenance).lists("name")
		r.bob.want(404, "DELETE "+maintenance+"/a")
	})
}

func TestAnOwnersWindowHoldsTheirServicesAlerts(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		r.alerting()
		start := time.Now().Add(-time.Minute).In(time.FixedZone("", 7200)).Truncate(time.Second)
		created := r.ann.want(201, "POST "+maintenance, object{"services": []string{"api"}, "start": start, "duration": "1h"}).has("start", monitor.FormatTime(start))
		path, editor := maintenance+"/"+created.at("id"), r.ann.with("If-Match", created.header.Get("ETag"))
		editor.want(200, "PUT "+path, changed(created.data(), object{"duration": "2h"}))
		editor.want(412, "DELETE "+path)
		r.ann.get(path).has("duration", "2h", "start", monitor.FormatTime(start))

		r.fail("api")
		r.ann.get(services + "/api/deliveries").lists("id")
		r.ann.get(services+"/api/history?size=1").lists("maintenance", "true")
		r.ann.want(200, "DELETE "+path)
		r.ann.want(404, "GET "+path)
		r.fail("api")
		r.ann.get(services+"/api/deliveries").lists("type", "service.down")
	})
}

func TestAChannelsAddressIsWriteOnlyAndCanBeTested(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		url, heard := target(t)
		read := r.admin.want(201, "POST "+channels, object{"name": "ops", "webhook": url + "/hunter2", "headers": object{"X-Key": "hunter3"}}).hides("hunter").data()
		r.admin.want(409, "POST "+channels, object{"name": "ops", "slack": url})
		r.admin.want(200, "PUT "+channels+"/ops", read).hides("hunter")
		r.admin.want(400, "PUT "+channels+"/ops", changed(read, object{"webhook": nowhere}))
		r.ann.get(channels).lists("name", "ops").hides("hunter", "X-Key")

		for _, body := range []object{{"name": "ops"}, read} {
			r.admin.want(200, "POST /monitoring/tests/channel", body).has("sent", "true")
			if got := <-heard; !strings.HasPrefix(got, "/hunter2  hunter3 {") {
				t.Errorf("the receiver got %q", got)
			}
		}
		gone := httptest.NewServer(http.NotFoundHandler())
		defer gone.Close()
		r.admin.want(200, "POST /monitoring/tests/channel", object{"slack": gone.URL + "/hunter2"}).has("sent", "false").says("404").hides("hunter")

		r.ann.add("api", object{"alert": object{"channels": []string{"ops"}}})
		r.admin.want(409, "DELETE "+channels+"/ops").says("api")
		r.ann.want(200, "DELETE "+services+"/api")
		r.admin.want(200, "DELETE "+channels+"/ops")
		r.admin.want(404, "GET "+channels+"/ops")
	})
}
