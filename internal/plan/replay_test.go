package plan_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/plan"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const running = `
channels: {ops: {webhook: "http://127.0.0.1:1"}, lead: {webhook: "http://127.0.0.1:1/lead"}}
services:
  - {name: db, url: "http://127.0.0.1:1/db", alert: {channels: [ops], after-failures: 1, after-successes: 1}}
  - {name: api, url: "http://127.0.0.1:1/api", depends-on: [db], alert: {after-failures: 1, after-successes: 1, channels: [ops]}}
  - {name: job, heartbeat: {every: 1m, token: aaaaaaaaaaaaaaaaaaaaaaaa}, alert: {channels: [ops], remind-every: 1h}}
  - {name: idle, paused: true, url: "http://127.0.0.1:1/idle", alert: {channels: [ops]}}
`

func propose(t *testing.T, text string) plan.Proposal {
	path := filepath.Join(t.TempDir(), "tocsin.yaml")
	must(0, os.WriteFile(path, []byte(text), 0o600))
	cfg, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return must(plan.ProposalOf(cfg))
}

// live stores the running config, and a check a minute for each service: x is a failure.
// Each service is checked 20 seconds after the one that it depends on.
func live(t *testing.T, s *store.Store) (start time.Time) {
	p := propose(t, running)
	must(0, s.Sync(t.Context(), "test", store.Declared{Services: p.Services, Channels: p.Channels}))
	start = time.Now().UTC().Add(-monitor.Day).Truncate(time.Hour)
	for i, life := range [][2]string{
		{"db", "....xxxxxxxxxx....x.x............."},
		{"api", "....xxxxxxxxxx............xxxx...."},
		{"job", "....x............................."},
		{"idle", ".................................."},
	} {
		rows := storetest.Checks(life[0], start.Add(time.Duration(i)*20*time.Second), time.Minute, len(life[1]))
		for i := range rows {
			if life[1][i] == 'x' {
				rows[i].Status = monitor.Down
			}
		}
		must(0, s.AddHistory(t.Context(), rows))
	}
	return start
}

func TestAReplayTellsWhatEachChangeWouldHaveDone(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		start := live(t, s)
		window := func(service string) string {
			return "maintenance: [{services: [" + service + "], start: " + start.Format(time.RFC3339) + ", duration: 16m}]\nservices:"
		}
		const dbAlert = "[ops], after-failures: 1, after-successes: 1"
		for _, c := range []struct {
			old, new, service string
			before, after     int
			says              string
		}{
			{dbAlert, "[ops], after-failures: 2, after-successes: 1", "db", 3, 1, "1 is announced 1m later"},
			{dbAlert, "[ops], after-failures: 1, after-successes: 2", "db", 3, 2, "1 outage becomes part of the one before"},
			{dbAlert, "[lead], after-failures: 1, after-successes: 1", "db", 3, 3, "lead is told of 3, not 0; ops is told of 0, not 3"},
			{"services:", "routes: [{name: r, steps: [{to: [ops]}, {after: 5m, to: [lead]}]}]\nservices:", "db", 3, 3, "lead is told of 1, not 0"},
			{"services:", window("db"), "db", 3, 2, "1 outage goes unannounced (the longest 10m"},
			{" depends-on: [db],", "", "api", 1, 2, "1 more is announced; 1 is announced 40s sooner"},
			{"name: db,", "name: db, paused: true,", "db", 3, 0, "3 outages go unannounced"},
			{"name: db,", "name: db, paused: true,", "api", 1, 2, "1 more is announced"},

			{"", "", "api", 1, 1, "not replayed: the extra checks that might have had 2 outages announced sooner"},
			{"name: db,", "name: db, interval: 10s,", "db", 0, 0, "not replayed: history cannot tell what another interval would have found"},
			{"name: db,", "name: db, conditions: ['[BODY] == ok'],", "db", 0, 0, "another conditions"},
			{"/db", "/moved", "api", 0, 0, "not replayed: it depends on db, which is not replayed"},
			{"name: db,", "name: db, warn: ['[RESPONSE_TIME] < 5'],", "db", 3, 3, "not the effect of warn"},
			{"paused: true,", "", "idle", 0, 0, "not replayed: the time for which it has been paused"},
			{"remind-every: 1h", "remind-every: 1h, after-failures: 2", "job", 1, 0, "not replayed: each reminder"},
			{"services:", window("job"), "job", 1, 0, "not replayed: which runs other maintenance would have excused"},
		} {
			request := plan.Request{Config: propose(t, strings.Replace(running, c.old, c.new, 1)), Replay: monitor.Duration(7 * monitor.Day)}
			var got plan.ReplayedService
			for _, line := range must(plan.Make(t.Context(), s, request, 2)).Replay.Services {
				if line.Service == c.service {
					got = line
				}
			}
			if said := strings.Join(got.Effects(), "; "); got.Before != c.before || got.After != c.after || !strings.Contains(said, c.says) {
				t.Errorf("with %q, %s: %d become %d: %s\nwant %d become %d: %s", c.new, c.service, got.Before, got.After, said, c.before, c.after, c.says)
			}
		}
	})
}

func TestARenamedServiceIsNeitherRemovedNorCountedAsUnheard(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t, filepath.Join(t.TempDir(), "tocsin.db"))
	live(t, s)
	renamed := propose(t, strings.Replace(running, "name: api,", "name: shop, renamed-from: api,", 1))
	p := must(plan.Make(t.Context(), s, plan.Request{Config: renamed, Replay: monitor.Duration(7 * monitor.Day)}, 1))
	var text strings.Builder
	must(0, p.WriteText(&text))
	if len(p.Added)+len(p.Removed) > 0 || len(p.Changed) != 1 || p.Replay.Before != p.Replay.After || !strings.Contains(text.String(), "still under the name api") {
		t.Error(&text)
	}
}

func TestAReplayTakesNoStepThatIsNotDueYet(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		const service = "{ops: {webhook: 'http://127.0.0.1:1'}}\nservices: [{name: db, url: 'http://127.0.0.1:1', interval: 1h, alert: {after-failures: 1}}]"
		p := propose(t, "routes: [{name: r, steps: [{after: 4m, to: [ops]}]}]\nchannels: "+service)
		must(0, s.Sync(t.Context(), "test", store.Declared{Services: p.Services, Channels: p.Channels, Routes: p.Routes}))
		storetest.Record(t, s, monitor.Result{Service: "db", Status: monitor.Down, CheckedAt: time.Now().Add(-time.Second)})
		sooner := propose(t, "routes: [{name: r, steps: [{to: [ops]}]}]\nchannels: "+service)
		if r := must(plan.Make(t.Context(), s, plan.Request{Config: sooner, Replay: monitor.Duration(time.Hour)}, 1)).Replay; r.Before != 0 || r.After != 1 {
			t.Errorf("%d pages become %d, want 0 and 1", r.Before, r.After)
		}
	})
}

func TestARequestThatNoValidConfigGivesIsRefused(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t, filepath.Join(t.TempDir(), "tocsin.db"))
	live(t, s)
	for _, text := range []string{
		`{"config": {"services": [null]}}`,
		`{"config": {"routes": [{"name": "r"}]}}`,
		`{"config": {"rotations": [{"name": "r", "members": ["ops"]}]}}`,
		`{"config": {"settings": 7}}`,
		`{"config": {}, "against": {"channels": [null]}}`,
		`{"config": {}, "replay": "401d"}`,
		`{"config": {}, "unset": [""]}`,
	} {
		var request plan.Request
		must(0, json.Unmarshal([]byte(text), &request))
		if _, err := plan.Make(t.Context(), s, request, 1); !errors.Is(err, plan.ErrMalformed) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
