package web_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

func TestParkedAlertsOfAnArchivedServiceAndADeletedChannelCanBeClearedFromOneList(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	admin, member := s.signIn("admin"), s.member("ann")
	for _, name := range []string{"kept", "archived"} {
		s.add(monitor.Service{Name: name, Alert: monitor.Alert{Channels: []string{"deleted"}}})
		s.record(name, monitor.Down, "refused", 3)
	}
	s.check(s.store.ArchiveService(t.Context(), monitor.Actor{}, "archived", store.AnyVersion))
	s.check(s.store.ReviewNotices(t.Context()))
	admin.get("/services/kept").says("the channel deleted no longer exists: choose another")
	admin.get("/services/kept/edit").says("the channel deleted no longer exists: choose another")
	for _, route := range []string{"/", "/people", "/maintenance"} {
		admin.get(route).says("Tocsin has a problem")
	}
	member.get("/").hides("Tocsin has a problem")
	member.get("/parked").is(http.StatusForbidden)

	admin.get("/channels").says("Parked alerts: 3")
	listed := s.api("GET /parked", nil)["items"].([]any)
	if len(listed) != 3 {
		t.Fatalf("the API lists %v", listed)
	}
	admin.post(fmt.Sprint("/parked/", listed[0].(object)["id"], "/discard")).says("2 parked", "/services/archived/deliveries")
	admin.post("/parked/discard", "channel", "deleted").says("No alert is parked")

	s.api("POST /channels", object{"name": "deleted", "webhook": s.target})
	s.check(s.store.ReviewNotices(t.Context()))
	admin.get("/channels").hides("Parked alerts", "the channel deleted")
}
