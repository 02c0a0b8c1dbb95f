package replay

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// randomChecks are mostly up, with runs of failures, unknowns and gaps. All locations fail during the outages.
func randomChecks(random *rand.Rand, svc *monitor.Service, span monitor.Span, outages []monitor.Span) (rows []monitor.Result) {
	for _, location := range svc.CheckedFrom() {
		status := monitor.Up
		for at := span.From.Add(time.Duration(random.IntN(60_000)) * time.Millisecond); at.Before(span.To); at = at.Add(svc.Every()) {
			switch n := random.IntN(400); {
			case n == 0:
				at = at.Add(time.Duration(random.IntN(10)) * svc.Every())
			case n < 5:
				status = []monitor.Status{monitor.Down, monitor.Down, monitor.Unknown, monitor.Degraded}[n-1]
			case n < 160:
				status = monitor.Up
			}
			r := monitor.Result{Service: svc.Name, Location: location, Status: status, CheckedAt: at}
			for _, outage := range outages {
				if at.After(outage.From) && at.Before(outage.To) {
					r.Status = monitor.Down
				}
			}
			rows = append(rows, r)
		}
	}
	return rows
}

func randomConfig(random *rand.Rand, services []*monitor.Service) *monitor.Catalog {
	c := &monitor.Catalog{
		Services: map[string]*monitor.Service{},
		Channels: map[string]*monitor.Channel{"ops": {Name: "ops"}, "lead": {Name: "lead"}},
		Routes:   map[string]*monitor.Route{"late": {Name: "late", Steps: []monitor.RouteStep{{To: []string{"ops"}}, {After: monitor.Duration(5 * time.Minute), To: []string{"lead"}}}}},
		Windows: []*monitor.Window{{
			Name: "often", Services: []string{services[random.IntN(len(services))].Name}, Cron: "0 */3 * * *",
			Duration: monitor.Duration(40 * time.Minute), Meta: monitor.Meta{Source: monitor.FromFile},
		}},
	}
	for i, stored := range services {
		svc := *stored
		svc.Alert = monitor.Alert{AfterFailures: 1 + random.IntN(3), AfterSuccesses: 1 + random.IntN(3), RecoverFor: monitor.Duration(random.IntN(2)) * monitor.Duration(4*time.Minute)}
		svc.Alert.OutOf = random.IntN(2) * (svc.Alert.AfterFailures + random.IntN(30))
		svc.Quorum = 1 + random.IntN(len(svc.CheckedFrom()))
		if i > 0 && random.IntN(4) > 0 {
			svc.DependsOn = []string{services[random.IntN(i)].Name}
		}
		c.Services[svc.Name] = &svc
	}
	return c
}

func TestSkippingHealthyStretchesChangesNothing(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		// The span crosses the end of a month, and so of a partition.
		from := time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)
		span := monitor.Span{From: from, To: from.Add(monitor.Day)}
		for seed := range uint64(4) {
			random := rand.New(rand.NewPCG(seed, 0))
			var services []*monitor.Service
			var names []string
			var outages []monitor.Span
			for i := range 4 {
				svc := &monitor.Service{
					Name: fmt.Sprintf("seed%d-%d", seed, i), URL: "http://127.0.0.1:1",
					Interval: monitor.Duration(time.Minute) * []monitor.Duration{1, 1, 5}[random.IntN(3)], Locations: [][]string{nil, {"a", "b", "c"}}[random.IntN(2)],
				}
				for range 3 {
					start := from.Add(time.Duration(random.IntN(24*60)) * time.Minute)
					outages = append(outages, monitor.Span{From: start, To: start.Add(time.Duration(random.IntN(20)) * time.Minute)})
				}
				storetest.Create(t, s, svc)
				if err := s.AddHistory(t.Context(), randomChecks(random, svc, span, outages)); err != nil {
					t.Fatal(err)
				}
				services, names = append(services, svc), append(names, svc.Name)
			}
			r := Replay{Store: s, Span: span, Configs: []*monitor.Catalog{randomConfig(random, services), randomConfig(random, services)}}
			skipping, err := r.Run(t.Context(), names)
			if err != nil {
				t.Fatal(err)
			}
			r.readAll = true
			whole, err := r.Run(t.Context(), names)
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range names {
				if len(whole[name].Outages) != 2 || len(whole[name].Outages[0])+len(whole[name].Outages[1]) == 0 {
					t.Errorf("%s had no outage", name)
				}
				if !reflect.DeepEqual(skipping[name], whole[name]) {
					t.Errorf("%s:\nwith skips  %v\nread in all %v", name, skipping[name], whole[name])
				}
			}
		}
	})
}
