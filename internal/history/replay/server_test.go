package replay_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/history/replay"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

var channels = []string{"boss", "chat", "lead", "ops", "pager"}

const routes = `
routes:
  - {name: gold, match: {labels: {tier: gold}}, steps: [{to: [pager]}, {after: 1s, to: [lead]}, {after: 1h, to: [boss]}]}
`

func TestTheReplayOfAServersLifeHasItsIncidentsAndAnnouncements(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		t.Logf("replay with -life-seed=%d", *lifeSeed)
		ctx, began := t.Context(), time.Now()
		receiver := harness.NewReceiver()
		t.Cleanup(receiver.Close)
		config := routes + "channels:\n"
		for _, name := range channels {
			config += fmt.Sprintf("  %s: {webhook: '%s/%[1]s'}\n", name, receiver.URL)
		}
		config += "services:\n"
		teams := make([]*team, 5)
		for i := range teams {
			teams[i] = &team{t: t, random: rand.New(rand.NewPCG(*lifeSeed, uint64(i))), name: fmt.Sprint("team", i), probed: harness.NewTarget(), failing: map[string]bool{}}
			t.Cleanup(teams[i].probed.Close)
			config += teams[i].services()
		}
		server, s := servertest.Start(t, database, config), storetest.Open(t, database)
		for _, m := range teams {
			m.server, m.store = server.URL, s
		}

		liveTogether(teams, 80)
		mended := time.Now()
		for _, m := range teams {
			name := m.service("probed")
			testkit.Eventually(t, name+" is up for good", func() bool {
				state := must(s.States(ctx, name))[name]
				return state.Status == monitor.Up && state.CheckedAt.After(mended)
			})
		}
		testkit.Eventually(t, "every alert has arrived", func() bool { return len(must(s.PendingChannels(ctx))) == 0 })
		server.Stop()

		catalog, span := must(s.Catalog(ctx)), monitor.Span{From: began.Add(-time.Minute), To: time.Now().Add(time.Second)}
		names := slices.Sorted(maps.Keys(catalog.Services))
		results := must(replay.Replay{Store: s, Span: span, Configs: []*monitor.Catalog{catalog}, Workers: 2}.Run(ctx, names))
		var incidents, unannounced, escalated int
		for _, name := range names {
			var lived, replayed []string
			for _, incident := range slices.Backward(must(s.Incidents(ctx, name, 0, 1000))) {
				told := slices.DeleteFunc(slices.Clone(channels), func(channel string) bool {
					return !slices.ContainsFunc(receiver.ArrivalsAt(channel), func(a harness.Arrival) bool {
						return a.Type == monitor.ServiceDown && a.Data.Incident == fmt.Sprint(incident.ID)
					})
				})
				lived = append(lived, describe(monitor.Span{From: incident.StartedAt, To: cmp.Or(incident.EndedAt, span.To)}, told))
				incidents++
				if len(told) == 0 {
					unannounced++
				} else if slices.Contains(told, "lead") {
					escalated++
				}
			}
			for _, outage := range slices.Concat(results[name].Outages...) {
				replayed = append(replayed, describe(outage.Span, slices.Sorted(maps.Keys(outage.Told))))
			}
			if !slices.Equal(lived, replayed) {
				t.Errorf("%s:\nthe server had %s\nthe replay has %s", name, lived, replayed)
			}
		}
		t.Logf("%d incidents, of which %d were not announced and %d escalated", incidents, unannounced, escalated)
		if unannounced == 0 || escalated == 0 {
			t.Error("that life was too dull to show anything")
		}
	})
}

func describe(span monitor.Span, told []string) string {
	const layout = "15:04:05.000000"
	return fmt.Sprint("\n  ", span.From.UTC().Format(layout), " to ", span.To.UTC().Format(layout), " ", told)
}
