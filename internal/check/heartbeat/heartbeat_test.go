package heartbeat

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// instance is a Watcher with its routes.
type instance struct {
	*Watcher
	t   *testing.T
	mux *http.ServeMux
}

func newInstance(t *testing.T, st *store.Store) instance {
	online := func(context.Context) time.Time { return time.Time{} }
	i := instance{New(st, online, slog.New(slog.NewTextHandler(t.Output(), nil))), t, http.NewServeMux()}
	i.Mount(i.mux)
	return i
}

func job(name string, every time.Duration) *monitor.Service {
	return &monitor.Service{Name: name, Heartbeat: &monitor.Heartbeat{Every: monitor.Duration(every), Token: secret.Text(name + "-token")}}
}

func (i instance) call(method, url, bearer, body string, want int) string {
	i.t.Helper()
	request, reply := httptest.NewRequest(method, url, strings.NewReader(body)), httptest.NewRecorder()
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	if i.mux.ServeHTTP(reply, request); reply.Code != want {
		i.t.Errorf("%s %s = %d %s, want %d", method, url, reply.Code, reply.Body, want)
	}
	return reply.Body.String()
}

// history is oldest first.
func (i instance) history(service string) []monitor.Result {
	i.t.Helper()
	rows, _, err := i.store.History(i.t.Context(), store.HistoryQuery{Service: service, Size: 100})
	i.ok(err)
	slices.Reverse(rows)
	return rows
}

func (i instance) expectHistory(service string, want ...string) {
	i.t.Helper()
	var got []string
	for _, r := range i.history(service) {
		got = append(got, strings.TrimSpace(fmt.Sprint(r.Status, " ", r.Reason)))
	}
	if !slices.Equal(got, want) {
		i.t.Errorf("the history of %s is %q, want %q", service, got, want)
	}
}

func (i instance) ok(err error) {
	i.t.Helper()
	if err != nil {
		i.t.Fatal(err)
	}
}

func (i instance) run() {
	var running sync.WaitGroup
	running.Go(func() { i.Run(i.t.Context()) })
	i.t.Cleanup(running.Wait)
}

func (i instance) await(service string, done func([]monitor.Result) bool) {
	i.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(i.history(service)); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			i.t.Fatalf("the history of %s stays at %+v", service, i.history(service))
		}
	}
}

func downs(n int) func([]monitor.Result) bool {
	return func(rows []monitor.Result) bool {
		return len(slices.DeleteFunc(rows, func(r monitor.Result) bool { return r.Status != monitor.Down })) >= n
	}
}

func TestPingIsStoredBeforeItIsAnswered(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		i := newInstance(t, st)
		i.call("GET", "/ping/backup-token", "", "", 404)
		paused, archived := job("paused", day), job("archived", day)
		paused.Paused = true
		storetest.Create(t, st, job("backup", day), paused, archived)
		i.ok(st.ArchiveService(t.Context(), monitor.Actor{}, "archived", store.AnyVersion))

		i.call("GET", "/ping/backup-token", "", "", 200)
		i.call("POST", "/ping/backup-token/start", "", "", 200)
		i.expectHistory("backup", "UP")
		i.call("POST", "/ping/backup-token/fail", "", "+ curl /ping/backup-token\ndisk\x00full\xff\n", 200)
		i.call("HEAD", "/ping/backup-token/0", "", "", 200)
		i.call("GET", "/ping/backup-token/3", "", "", 200)
		i.call("GET", "/ping/backup-token/9009", "", "", 200)
		i.call("GET", "/ping/backup-token/-1", "", "", 200)
		i.call("GET", "/ping/backup-token/fail/", "", "", 200)
		i.call("GET", "/ping/backup-token/failed", "", "", 404)
		i.expectHistory("backup", "UP", "DOWN + curl /ping/[hidden]\ndisk full\ufffd", "UP", "DOWN exit status 3",
			"DOWN exit status 9009", "DOWN exit status -1", "DOWN the job reported a failure")
		if rows := i.history("backup"); rows[1].Duration < 0 || rows[2].Duration != monitor.NoDuration {
			t.Errorf("only the run that was started has a duration: %+v", rows)
		}

		i.call("POST", "/ping/backup-token/fail", "", strings.Repeat("é", 1<<20), 200)
		if reason := i.history("backup")[7].Reason; len(reason) > maxMessage {
			t.Errorf("a reason of %d bytes was stored", len(reason))
		}
		i.call("GET", "/ping/archived-token", "", "", 404)
		i.call("GET", "/ping/paused-token/fail", "", "", 200)
		i.expectHistory("paused")
	})
}

func TestPushRoutesOfGatusAndKuma(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		i := newInstance(t, st)
		first, second := job("first", 0), job("second", 0)
		first.Aliases, second.Aliases, second.Heartbeat.Token = []string{"core_größe"}, []string{"_second"}, "first-token"
		storetest.Create(t, st, first, second, job("kuma", day))

		const url = "/api/v1/endpoints/Core_gr%C3%B6%C3%9Fe/external"
		i.call("POST", url+"?success=yes", "", "", 400)
		i.call("POST", url+"?success=true", "", "", 401)
		i.call("POST", "/api/v1/endpoints/nope/external?success=true", "wrong", "", 404)
		i.call("POST", url+"?success=true", "kuma-token", "", 401)
		i.call("POST", url+"?success=true&duration=soon", "first-token", "", 400)
		i.call("POST", url+"?success=false&error=it+broke", "first-token", "", 200)
		if body := i.call("POST", url+"?success=true&error=ignored&duration=10s", "first-token", "", 200); body != "" {
			t.Errorf("body = %q", body)
		}
		i.call("GET", "/ping/first-token", "", "", 409)
		i.expectHistory("first", "DOWN it broke", "UP")
		i.expectHistory("second")

		if body := i.call("GET", "/api/push/kuma-token?status=up&msg=OK&ping=", "", "", 200); body != `{"ok":true}`+"\n" {
			t.Errorf("body = %q", body)
		}
		i.call("PUT", "/api/push/kuma-token?status=bad&msg=no+space&ping=12", "", "", 200)
		i.call("GET", "/api/push/kuma-token?ping=1e30", "", "", 200)
		i.call("GET", "/api/push/nope", "", "", 404)
		i.expectHistory("kuma", "UP", "DOWN no space", "UP")
		if gatus, kuma := i.history("first")[1].Duration, i.history("kuma")[1].Duration; gatus != 10*time.Second || kuma != 12*time.Millisecond {
			t.Errorf("the durations are %s and %s", gatus, kuma)
		}
	})
}

func TestSilentJobAlertsOnceWhateverTheNumberOfInstances(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		a, b := newInstance(t, storetest.Open(t, database)), newInstance(t, storetest.Open(t, database))
		silent, paused := job("silent", time.Second), job("paused", time.Second)
		silent.Alert, paused.Paused = monitor.Alert{Channels: []string{"ops"}, RemindEvery: monitor.Duration(hour)}, true
		storetest.Create(t, a.store, silent, paused, job("nightly", day))
		a.run()
		b.run()
		a.await("silent", downs(3))

		states, err := a.store.States(t.Context(), "silent")
		if a.ok(err); states["silent"].Sequence != 1 {
			t.Errorf("there were %d events", states["silent"].Sequence)
		}
		rows := a.history("silent")
		for n := 1; n < len(rows); n++ {
			if rows[n].CheckedAt.Sub(rows[n-1].CheckedAt) < time.Second {
				t.Errorf("two instances judged one deadline: %+v", rows)
			}
		}
		a.expectHistory("paused")
		a.expectHistory("nightly")

		b.call("GET", "/ping/silent-token", "", "", 200)
		incidents, err := a.store.Incidents(t.Context(), "silent", 0, 10)
		if a.ok(err); incidents[len(incidents)-1].EndedAt.IsZero() {
			t.Errorf("the ping left the incident open: %+v", incidents)
		}
	})
}

func TestVerdictOfLateCannotLandAfterAPing(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		i, svc := newInstance(t, st), job("backup", day)
		storetest.Create(t, st, svc)
		i.call("GET", "/ping/backup-token", "", "", 200)
		timer := i.timer("backup")
		timer, verdict := judge(timer, svc, moment{now: timer.LookAt, steady: day, calendar: monitor.NewCalendar(nil)})
		i.call("GET", "/ping/backup-token", "", "", 200)
		if stored, err := st.SetTimers(t.Context(), []store.Timer{timer}, verdict); len(verdict) != 1 || len(stored) > 0 || err != nil {
			t.Errorf("storing %+v: %v", verdict, err)
		}
		i.expectHistory("backup", "UP", "UP")
	})
}

func TestDeadlineThatPassedWhileOffOrOfflineOpensNoIncident(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		i, off, offline := newInstance(t, st), job("off", day), job("offline", time.Second)
		storetest.Create(t, st, off)
		_, err := st.SetTimers(t.Context(), []store.Timer{restart(store.Timer{Service: "off"}, off, time.Now().Add(-2*day))}, nil)
		i.ok(errors.Join(err, i.listen(t.Context())))
		_, err = newSweeper(i.Watcher).sweep(t.Context())
		i.ok(err)
		i.expectHistory("off", "UNKNOWN tocsin could not be reached when the ping was due")

		storetest.Create(t, st, offline)
		i.lastOffline = func(context.Context) time.Time { return time.Now() }
		i.run()
		i.await("offline", func(rows []monitor.Result) bool { return len(rows) > 0 })
		if rows := i.history("offline"); rows[0].Status != monitor.Unknown {
			t.Errorf("history = %+v", rows)
		}
	})
}

func TestOnlyAnEditOfTheScheduleRestartsTheTimer(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		i, svc := newInstance(t, st), job("backup", day)
		storetest.Create(t, st, svc)
		s := newSweeper(i.Watcher)
		after := func(edit func()) store.Timer {
			edit()
			i.ok(st.UpdateService(t.Context(), monitor.Actor{}, svc, store.AnyVersion))
			_, err := s.sweep(t.Context())
			i.ok(err)
			return i.timer("backup")
		}
		first := after(func() {})
		if timer := after(func() { svc.Title = "Backup" }); timer.Version != first.Version {
			t.Errorf("a new title changed %+v to %+v", first, timer)
		}
		if timer := after(func() { svc.Heartbeat.Every = monitor.Duration(hour) }); timer.LookAt.Sub(timer.From) != hour+5*time.Minute {
			t.Errorf("after a new period: %+v", timer)
		}
		if timer := after(func() { svc.Paused = true }); !timer.LookAt.IsZero() {
			t.Errorf("while paused: %+v", timer)
		}
		if timer := after(func() { svc.Paused = false }); timer.LookAt.IsZero() {
			t.Errorf("once resumed: %+v", timer)
		}
	})
}

func TestPingThatCannotBeStoredIsRefusedAndItsTokenNotLogged(t *testing.T) {
	t.Parallel()
	st := storetest.Open(t, t.TempDir()+"/tocsin.db")
	i := newInstance(t, st)
	var log strings.Builder
	i.log = slog.New(slog.NewTextHandler(&log, nil))
	storetest.Create(t, st, job("backup", day), job("flood", day))
	i.pings = limit.New(2, hour)
	for _, code := range []int{200, 200, 429} {
		i.call("GET", "/ping/flood-token", "", "", code)
	}
	i.call("GET", "/ping/backup-token", "", "", 200)

	i.ok(st.Close())
	i.call("GET", "/ping/backup-token", "", "", 503)
	if !strings.Contains(log.String(), "cannot store a ping") || strings.Contains(log.String(), "backup-token") {
		t.Errorf("log = %q", &log)
	}
}

func (i instance) timer(service string) store.Timer {
	timers, err := i.store.Timers(context.Background(), service)
	i.ok(err)
	return timers[0]
}

// lateJobs stores so many daily jobs whose pings are overdue, and returns their names.
func (i instance) lateJobs(n int) (names []string) {
	declared := store.Declared{Partial: true}
	var timers []store.Timer
	i.ok(i.listen(i.t.Context()))
	for n := range n {
		svc := job(fmt.Sprint("job", n), day)
		timer := restart(store.Timer{Service: svc.Name}, svc, time.Now().Add(-2*day))
		declared.Services, timers, names = append(declared.Services, svc), append(timers, timer), append(names, svc.Name)
	}
	i.ok(i.store.Sync(i.t.Context(), "", declared))
	_, err := i.store.SetTimers(i.t.Context(), timers, nil)
	i.ok(err)
	// The instance counts as listening however long the sweeps take.
	i.listening.Store(&listening{since: time.Now().Add(-3 * day), steadySince: time.Now().Add(-3 * day), saidAt: time.Now().Add(hour)})
	return names
}

func (i instance) announced(names []string) int {
	states, err := i.store.States(i.t.Context(), names...)
	i.ok(err)
	maps.DeleteFunc(states, func(_ string, state *monitor.State) bool { return !state.Outage.Announced() })
	return len(states)
}

func TestMoreLateJobsThanOneSweepHoldsAreAllDown(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		i := newInstance(t, st)
		names, s := i.lateJobs(300), newSweeper(i.Watcher)
		s.size = 25
		for more := true; more; {
			var err error
			more, err = s.sweep(t.Context())
			i.ok(err)
		}
		if got := i.announced(names); got != len(names) {
			t.Errorf("%d of %d outages are announced", got, len(names))
		}
	})
}

func TestSweepThatFailsIsTriedSmaller(t *testing.T) {
	t.Parallel()
	database := servers.PostgresURL(t)
	i := newInstance(t, storetest.Open(t, database))
	names, s := i.lateJobs(40), newSweeper(i.Watcher)
	_, err := storetest.SQL(t, database).ExecContext(t.Context(), `
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF (SELECT count(*) FROM changed) > 10 THEN RAISE 'too slow'; END IF;
			RETURN NULL;
		END $$;
		CREATE TRIGGER refuse AFTER UPDATE ON heartbeat_timers REFERENCING NEW TABLE AS changed EXECUTE FUNCTION refuse()`)
	i.ok(err)
	failures := 0
	for range 12 {
		if _, err := s.sweep(t.Context()); err != nil {
			failures++
		}
	}
	if got := i.announced(names); failures == 0 || got != len(names) {
		t.Errorf("after %d failed sweeps, %d of %d outages are announced", failures, got, len(names))
	}
}
