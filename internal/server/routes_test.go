package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

// pagerDuty keeps "action key" of each event that it gets.
type pagerDuty struct {
	*httptest.Server
	mu     sync.Mutex
	events []string
}

func startPagerDuty(t *testing.T) *pagerDuty {
	p := new(pagerDuty)
	p.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct {
			Action string `json:"event_action"`
			Key    string `json:"dedup_key"`
		}
		if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
			t.Error(err)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.events = append(p.events, event.Action+" "+event.Key)
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *pagerDuty) got() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.events)
}

func TestAGroupIsOneAlertThatIsAcknowledgedAndResolvedWithItsLastOutage(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		pager := startPagerDuty(t)
		instance := servertest.Start(t, database, fmt.Sprintf(`
channels: {pager: {pagerduty: key, api-url: %q, group-by: team}}
routes: [{name: all, steps: [{to: [pager]}]}]
services:
  - {name: a, labels: {team: shop}, heartbeat: {token: a}}
  - {name: b, labels: {team: shop}, heartbeat: {token: b}}
  - {name: c, heartbeat: {token: c}}
`, pager.URL))
		s := storetest.Open(t, database)
		settle := func() {
			testkit.Eventually(t, "all is delivered", func() bool {
				backlogs, err := s.Backlogs(t.Context())
				return err == nil && len(backlogs) == 0
			})
		}
		ping := func(paths ...string) {
			for _, path := range paths {
				post(t, instance.URL+"/ping/"+path, "")
				settle()
			}
		}
		ping("a/fail", "b/fail", "c/fail", "a")
		if err := s.Acknowledge(t.Context(), alerting.Acknowledgement{Service: "b", Incident: 2, By: "ann"}); err != nil {
			t.Fatal(err)
		}
		ping("b", "c", "a/fail")
		got := pager.got()
		key, next := strings.TrimPrefix(got[0], "trigger "), got[len(got)-1]
		want := []string{"trigger " + key, "trigger " + key, "trigger tocsin/c", "acknowledge " + key, "resolve " + key, "resolve tocsin/c", next}
		if !slices.Equal(got, want) || next == got[0] || !strings.HasPrefix(next, "trigger tocsin/shop/") {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestRoutesGetOnlyTheNewsThatTheyAskFor(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		receiver := harness.NewReceiver()
		t.Cleanup(receiver.Close)
		instance := servertest.Start(t, database, fmt.Sprintf(`
channels: {own: {webhook: %[1]s/own}, ann: {webhook: %[1]s/ann}, desk: {webhook: %[1]s/desk}}
rotations: {primary: {members: [ann], start: 2020-01-06 09:00, shift: 7d}}
routes:
  - {name: page, steps: [{to: [primary, own]}], repeat-every: 1s}
  - {name: news, events: [maintenance, acknowledged], steps: [{to: [desk]}]}
services: [{name: job, heartbeat: {token: job}, alert: {channels: [own], acknowledge-for: 1s}}]
`, receiver.URL))
		s := storetest.Open(t, database)
		heard := func(channel string) (types []monitor.EventType) {
			for _, a := range receiver.ArrivalsAt(channel) {
				types = append(types, a.Type)
			}
			return slices.Compact(types)
		}
		await := func(channel string, want ...monitor.EventType) {
			t.Helper()
			testkit.Eventually(t, fmt.Sprint(channel, " has ", want), func() bool { return slices.Equal(heard(channel), want) })
		}
		if err := s.CreateWindow(t.Context(), monitor.Actor{}, &monitor.Window{Name: "work", Start: time.Now(), Duration: monitor.Duration(time.Hour)}); err != nil {
			t.Fatal(err)
		}
		await("desk", monitor.MaintenanceStarted)
		if err := s.DeleteWindow(t.Context(), monitor.Actor{}, "work", store.AnyVersion); err != nil {
			t.Fatal(err)
		}
		await("desk", monitor.MaintenanceStarted, monitor.MaintenanceEnded)

		post(t, instance.URL+"/ping/job/fail", "")
		await("ann", monitor.ServiceDown, monitor.ServiceReminder)
		if err := s.Acknowledge(t.Context(), alerting.Acknowledgement{Service: "job", Incident: 1, By: "ann"}); err != nil {
			t.Fatal(err)
		}
		await("desk", monitor.MaintenanceStarted, monitor.MaintenanceEnded, monitor.ServiceAcknowledged)
		testkit.Eventually(t, "the acknowledgement lapses", func() bool {
			incident, err := s.Incident(t.Context(), "job", 1)
			return err == nil && incident.AcknowledgedBy == ""
		})
		post(t, instance.URL+"/ping/job", "")
		await("own", monitor.ServiceDown, monitor.ServiceReminder, monitor.ServiceUp)
		await("ann", monitor.ServiceDown, monitor.ServiceReminder, monitor.ServiceUp)
	})
}
