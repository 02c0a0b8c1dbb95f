package web_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestAMembersTimelineAndReportHaveOnlyTheirServices(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "shopfront", Group: "shop"})
	s.add(monitor.Service{Name: "payroll", Group: "finance"})
	admin, ann := s.signIn("admin"), s.member("ann")
	s.api("PUT /services/shopfront/members/ann", object{"role": "viewer"})
	s.record("shopfront", monitor.Down, "refused", 3)
	s.record("payroll", monitor.Down, "ledger locked", 3)
	s.api("POST /deploys", object{"services": []string{"shopfront", "payroll"}, "comment": "release 7"})
	s.api("POST /silences", object{"group": "finance", "duration": "1h"})
	s.api("POST /maintenance", object{"name": "closing", "services": []string{"payroll"}, "start": time.Now(), "duration": "1h"})
	hidden := []string{"payroll", "finance", "ledger", "closing"}

	admin.get("/timeline").is(http.StatusOK).says(hidden...)
	ann.get("/timeline").is(http.StatusOK).says("shopfront", "refused", "release 7: under way").hides(hidden...)
	ann.get("/timeline?at=2024-03-01T12:00&timezone=Asia/Tokyo").is(http.StatusOK).says("02:00 UTC", "at=2024-03-01T14").hides("refused")
	ann.get("/report").is(http.StatusOK).says("shop").hides(hidden...)
	period := "&from=" + time.Now().AddDate(0, 0, -2).Format(time.DateOnly) + "&to=" + time.Now().AddDate(0, 0, 2).Format(time.DateOnly)
	for _, format := range []string{"html", "csv", "json"} {
		admin.get("/report?format=" + format + period).is(http.StatusOK).says("payroll")
		ann.get("/report?format=" + format + period).is(http.StatusOK).says("shopfront").hides(hidden...)
	}
	for _, query := range []string{"service=payroll" + period, "group=finance" + period, "month=soon", "month=2024-03&timezone=Mars", "from=2024-03-02&to=2024-03-01", "from=2024-03-02"} {
		ann.get("/report?format=html&" + query).is(http.StatusBadRequest)
	}
	for _, query := range []string{"around=0s", "around=1y", "at=soon", "at=2024-03-01T12:00&timezone=Mars"} {
		ann.get("/timeline?" + query).is(http.StatusBadRequest)
	}
}

func TestACorrectionIsMadeAndTakenBackOnThePagesAndMovesTheBudget(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api", Interval: monitor.Duration(time.Hour), SLO: 99})
	checks := storetest.Checks("api", time.Now().UTC().Add(-20*monitor.Day).Truncate(time.Hour), time.Hour, 200)
	for i := range checks {
		checks[i].Location, checks[i].Duration = "afar", 0
	}
	checks[5].Status, checks[6].Status, checks[7].Status = monitor.Down, monitor.Down, monitor.Down
	storetest.Record(t, s.store, checks...)
	admin, ann := s.signIn("admin"), s.member("ann")
	s.api("PUT /services/api/members/ann", object{"role": "owner"})
	const layout = "2006-01-02T15:04"
	form := []string{"version", "0", "timezone", "UTC", "from", checks[5].CheckedAt.Format(layout), "to", checks[7].CheckedAt.Format(layout), "reason", "agreed with the customer"}

	ann.get("/services/api").says("59m42s over 2h0m18s")
	ann.post("/services/api/corrections", form...).is(http.StatusForbidden).says("an admin")
	takeBack := admin.post("/services/api/corrections", form...).is(http.StatusOK).says("agreed with the customer").find(`(/services/api/corrections/\d+/delete)`)
	ann.get("/services/api").says("59m6s left of 1h59m6s")
	ann.get("/services/api/incidents").says("agreed with the customer").hides("/corrections")
	ann.post(takeBack).says("Only an admin", "agreed with the customer")
	admin.post(takeBack).is(http.StatusOK).hides("agreed with the customer")
	ann.get("/services/api").says("59m42s over 2h0m18s")
}
