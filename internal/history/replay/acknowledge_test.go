package replay_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/history/replay"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestAnAcknowledgementStopsTheStepsOfARouteThatDidNotExist(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, now := t.Context(), time.Now()
		storetest.Create(t, s, &monitor.Service{Name: "api", URL: "http://127.0.0.1:1", Interval: monitor.Duration(monitor.Day), Alert: monitor.Alert{AfterFailures: 1}})
		storetest.Record(t, s, monitor.Result{Service: "api", Status: monitor.Down, CheckedAt: now.Add(-time.Minute)})
		config := &monitor.Catalog{
			Services: must(s.Catalog(ctx)).Services,
			Channels: map[string]*monitor.Channel{"ops": {Name: "ops"}, "lead": {Name: "lead"}},
			Routes:   map[string]*monitor.Route{"r": {Name: "r", Steps: []monitor.RouteStep{{To: []string{"ops"}}, {After: monitor.Duration(time.Hour), To: []string{"lead"}}}}},
		}
		wantTold := func(want ...string) {
			t.Helper()
			r := replay.Replay{Store: s, Span: monitor.Span{From: now.Add(-time.Hour), To: now.Add(2 * time.Hour)}, Configs: []*monitor.Catalog{config}}
			if got := slices.Sorted(maps.Keys(must(r.Run(ctx, []string{"api"}))["api"].Outages[0][0].Told)); !slices.Equal(got, want) {
				t.Errorf("%v are told, want %v", got, want)
			}
		}
		wantTold("lead", "ops")
		must(0, s.Acknowledge(ctx, alerting.Acknowledgement{Service: "api", Incident: must(s.Incidents(ctx, "api", 0, 1))[0].ID, By: "ann"}))
		wantTold("ops")
	})
}
