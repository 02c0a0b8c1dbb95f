package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// scene plays checks into a store a second apart, starting a minute ago.
type scene struct {
	*testing.T
	store *store.Store
	now   time.Time
}

func eachScene(t *testing.T, play func(*scene)) {
	t.Helper()
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		scene := &scene{t, s, time.Now().Add(-time.Minute).Truncate(time.Second).UTC()}
		scene.channel("ops")
		play(scene)
	})
}

// channel makes one in the pages, with an address of its own.
func (s *scene) channel(name string) *monitor.Channel {
	c := &monitor.Channel{Name: name, Webhook: secret.Text("http://127.0.0.1:1/" + name), Meta: monitor.Meta{Source: monitor.FromAPI}}
	s.check(s.store.CreateChannel(s.Context(), monitor.Actor{}, c))
	return c
}

func (s *scene) define(svc monitor.Service) *monitor.Service {
	if svc.Alert.Channels == nil {
		svc.Alert.Channels = []string{"ops"}
	}
	storetest.Create(s.T, s.store, &svc)
	return &svc
}

var edgy = monitor.Alert{AfterFailures: 1, AfterSuccesses: 1}

// see records a check for each letter: Up, Down, Slow or ?. The service may be
// followed by @location.
func (s *scene) see(service, letters string) {
	s.Helper()
	service, location, _ := strings.Cut(service, "@")
	for _, letter := range letters {
		s.now = s.now.Add(time.Second)
		status := map[rune]monitor.Status{'U': monitor.Up, 'D': monitor.Down, 'S': monitor.Degraded, '?': monitor.Unknown}[letter]
		storetest.Record(s.T, s.store, monitor.Result{Service: service, Location: location, Status: status, CheckedAt: s.now, Reason: "saw " + string(letter)})
	}
}

func (s *scene) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// wantEvents compares all that a service has sent, such as "down up".
func (s *scene) wantEvents(service, want string) {
	s.Helper()
	deliveries, err := s.store.Deliveries(s.Context(), service, 0, 100)
	s.check(err)
	var got []string
	for _, d := range slices.Backward(deliveries) {
		got = append(got, strings.TrimPrefix(string(d.Event.Type), "service."))
		if d.Event.Sequence != int64(len(got)) {
			s.Errorf("event %d has the sequence %d", len(got), d.Event.Sequence)
		}
	}
	if got := strings.Join(got, " "); got != want {
		s.Fatalf("%s has sent %q, want %q", service, got, want)
	}
}

func (s *scene) incidents(service string) []monitor.Incident {
	s.Helper()
	incidents, err := s.store.Incidents(s.Context(), service, 0, 100)
	s.check(err)
	return incidents
}

func (s *scene) state(service string) *monitor.State {
	s.Helper()
	states, err := s.store.States(s.Context(), service)
	s.check(err)
	return states[service]
}

func (s *scene) review() (awaited []string) {
	s.Helper()
	awaited, err := s.store.Review(s.Context())
	s.check(err)
	return awaited
}

func TestAnIncidentOpensAndClosesByItsThresholds(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api"})
		s.see("api", "UDDUDD")
		s.wantEvents("api", "")
		started := s.now.Add(-time.Second)
		s.see("api", "?D")
		s.wantEvents("api", "down")
		s.see("api", "DUDS")
		s.wantEvents("api", "down")
		ended := s.now
		s.see("api", "UU")
		s.wantEvents("api", "down up")
		if got := s.incidents("api"); len(got) != 1 || got[0].StartedAt != started || got[0].EndedAt != ended || got[0].Reason != "saw D" {
			s.Errorf("got %+v, want one incident from %v to %v", got, started, ended)
		}
	})
}

func TestRemindersComeOnTimeUntilSomeoneAcknowledges(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api", Alert: monitor.Alert{AfterFailures: 1, RemindEvery: monitor.Duration(3 * time.Second)}})
		s.see("api", "DDD")
		s.wantEvents("api", "down")
		s.see("api", "DDDD")
		s.wantEvents("api", "down reminder reminder")
		s.check(s.store.Acknowledge(s.Context(), alerting.Acknowledgement{Service: "api", Incident: s.incidents("api")[0].ID, By: "ada"}))
		s.see("api", "DDDDUU")
		s.wantEvents("api", "down reminder reminder up")
	})
}

func TestDegradationIsAnnouncedOnlyToThoseWhoAsk(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "quiet"})
		s.define(monitor.Service{Name: "api", Alert: monitor.Alert{Degraded: true}})
		s.see("quiet", "SSSS")
		s.wantEvents("quiet", "")
		s.see("api", "SSUSSSSUS")
		s.wantEvents("api", "degraded")
		s.see("api", "UU"+"SSS"+"DDD"+"UUU")
		s.wantEvents("api", "degraded up degraded down up")
	})
}

func TestMaintenanceHoldsBadNewsButNeverGood(t *testing.T) {
	eachScene(t, func(s *scene) {
		names := []string{"recovers", "stays-down", "breaks", "blips"}
		for _, name := range names {
			s.define(monitor.Service{Name: name, Alert: edgy})
		}
		s.see("recovers", "D")
		s.see("stays-down", "D")
		s.check(s.store.CreateWindow(s.Context(), monitor.Actor{}, &monitor.Window{Name: "w", Start: s.now.Add(time.Second), Duration: monitor.Duration(10 * time.Second)}))
		for i, inside := range []string{"DU", "DD", "DD", "DU"} {
			s.see(names[i], inside)
		}
		for i, want := range []string{"down up", "down", "", ""} {
			s.wantEvents(names[i], want)
		}
		s.now = s.now.Add(10 * time.Second)
		for i, after := range []string{"U", "D", "D", "U"} {
			s.see(names[i], after)
			s.wantEvents(names[i], []string{"down up", "down", "down", ""}[i])
		}
	})
}

func TestAnOutageUnderASilenceIsCheckedAgainAndAnnouncedWhenThatEnds(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api", Group: "core", Alert: edgy})
		s.define(monitor.Service{Name: "web", Group: "core", Alert: edgy})
		s.define(monitor.Service{Name: "other", Alert: edgy})
		id, err := s.store.AddSilence(s.Context(), monitor.Silence{Group: "core", Until: time.Now().Add(time.Hour)})
		s.check(err)
		s.see("api", "DD")
		s.see("web", "DU")
		s.see("other", "D")
		s.review()
		s.wantEvents("api", "")
		s.wantEvents("other", "down")

		s.check(s.store.DeleteSilence(s.Context(), id))
		s.wantAwaited("api")
		s.wantEvents("api", "")
		s.see("api", "D")
		s.wantEvents("api", "down")
		s.wantEvents("web", "")
	})
}

func TestADependentWaitsForAFreshCheckOfItsParent(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "gateway", Alert: edgy})
		s.define(monitor.Service{Name: "api", DependsOn: []string{"gateway"}, Alert: edgy})
		s.see("gateway", "U")
		s.see("api", "D")
		if got := s.review(); !slices.Equal(got, []string{"gateway"}) {
			s.Errorf("the alert waits for %v, want the gateway", got)
		}
		s.wantEvents("api", "")
		s.see("gateway", "U")
		s.review()
		s.wantEvents("api", "down")
	})
}

func TestADependentAlertsOnlyIfStillDownOnceItsParentRecovers(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "gateway", Alert: edgy})
		for _, name := range []string{"api", "web"} {
			s.define(monitor.Service{Name: name, DependsOn: []string{"gateway"}, Alert: edgy})
			s.see(name, "D")
		}
		s.see("gateway", "DU")
		s.review()
		s.wantEvents("api", "")
		s.see("api", "D")
		s.see("web", "U")
		s.wantEvents("gateway", "down up")
		s.wantEvents("api", "down")
		s.wantEvents("web", "")
	})
}

func TestAParentThatNobodyChecksHidesNoOutage(t *testing.T) {
	eachScene(t, func(s *scene) {
		second := monitor.Duration(time.Second)
		s.define(monitor.Service{Name: "gateway", Interval: second, Timeout: second})
		s.define(monitor.Service{Name: "api", DependsOn: []string{"gateway"}, Alert: edgy})
		s.see("gateway", "D")
		s.see("api", "DD")
		s.wantEvents("api", "")
		s.see("api", "DDD")
		s.wantEvents("api", "down")
	})
}

func TestAServiceIsDownWhenAQuorumAgreesAndASilentLocationHasNoVote(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api", Locations: []string{"local", "eu", "us"}, Alert: edgy})
		step := func(where, letters string, status monitor.Status, events string) {
			s.Helper()
			s.see("api@"+where, letters)
			if got := s.state("api").Status; got != status {
				s.Fatalf("after %s from %s the status is %s, want %s", letters, where, got, status)
			}
			s.wantEvents("api", events)
		}
		step("eu", "D", monitor.Unknown, "")
		step("local", "U", monitor.Up, "")
		step("us", "D", monitor.Down, "down")
		step("local", "U", monitor.Down, "down")
		step("eu", "U", monitor.Up, "down up")
		s.now = s.now.Add(time.Hour)
		step("local", "D", monitor.Unknown, "down up")
	})
}

func TestArchivingClosesTheIncidentAndTellsThoseWhoWereTold(t *testing.T) {
	eachScene(t, func(s *scene) {
		svc := s.define(monitor.Service{Name: "api", Alert: edgy})
		s.see("api", "D")
		svc.Alert.Channels = []string{"another"}
		s.check(s.store.UpdateService(s.Context(), monitor.Actor{}, svc, store.AnyVersion))
		s.check(s.store.ArchiveService(s.Context(), monitor.Actor{}, "api", store.AnyVersion))
		s.see("api", "D") // It was in flight.
		s.wantEvents("api", "down up")
		last, err := s.store.Deliveries(s.Context(), "api", 0, 1)
		s.check(err)
		if got := s.incidents("api"); len(got) != 1 || got[0].EndedAt.IsZero() || last[0].Channel != "ops" {
			s.Errorf("got %+v and %+v, want one closed incident, told to ops", got, last)
		}

		s.check(s.store.RestoreService(s.Context(), monitor.Actor{}, "api"))
		s.now = time.Now()
		s.see("api", "D")
		s.wantEvents("api", "down up down")
	})
}

func TestTheStatusFollowsTheSequenceAndNotTheClock(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api"})
		for i, c := range []struct {
			order        monitor.Order
			clock        time.Duration
			status, want monitor.Status
		}{
			{monitor.Order{Epoch: 1, N: 5}, 0, monitor.Up, monitor.Up},
			{monitor.Order{Epoch: 1, N: 6}, -time.Hour, monitor.Down, monitor.Down},
			{monitor.Order{Epoch: 1, N: 4}, time.Hour, monitor.Up, monitor.Down},
			{monitor.Order{Epoch: 2, N: 1}, -time.Hour, monitor.Up, monitor.Up},
			{monitor.Order{Epoch: 1, N: 9}, time.Hour, monitor.Down, monitor.Up},
		} {
			storetest.Record(s.T, s.store, monitor.Result{Service: "api", Status: c.status, CheckedAt: s.now.Add(c.clock), Order: c.order})
			if st := s.state("api"); st.Status != c.want || st.Since.After(st.CheckedAt) {
				s.Errorf("after result %d the state is %+v, want %s", i, st, c.want)
			}
		}
		if got := len(storetest.History(s.T, s.store)); got != 5 {
			s.Errorf("the history has %d rows, want all 5", got)
		}
	})
}

func TestAStatusThatNoCheckRenewsBecomesUnknown(t *testing.T) {
	eachScene(t, func(s *scene) {
		svc := s.define(monitor.Service{Name: "api"})
		s.see("api", "U")
		expiry := s.now.Add(130 * time.Second)
		if got := fmt.Sprint(s.state("api").Current(svc, expiry)); got != fmt.Sprint(monitor.Up, s.now) {
			s.Errorf("at its expiry the status is %s", got)
		}
		if got := fmt.Sprint(s.state("api").Current(svc, expiry.Add(time.Second))); got != fmt.Sprint(monitor.Unknown, expiry) {
			s.Errorf("after its expiry the status is %s", got)
		}
	})
}

func TestABatchGivenTwiceAndASlotCheckedTwiceAreStoredOnce(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api"})
		r := monitor.Result{Service: "api", Status: monitor.Down, CheckedAt: s.now, Reason: "a NUL \x00 and \xff"}
		slotted := r
		slotted.Slot = s.now
		opening := slotted
		opening.Opening = true
		for i, c := range []struct {
			number int64
			result monitor.Result
			want   store.Recorded
		}{
			{1, r, store.Recorded{Stored: 1}},
			{1, r, store.Recorded{Known: true}},
			{2, slotted, store.Recorded{Stored: 1}},
			{3, slotted, store.Recorded{Repeated: 1}},
			{4, opening, store.Recorded{Stored: 1}},
		} {
			got, err := s.store.Record(s.Context(), store.Batch{Writer: "w", Number: c.number, Results: []monitor.Result{c.result}})
			if err != nil || got != c.want {
				s.Errorf("batch %d gives %+v (%v), want %+v", i, got, err, c.want)
			}
		}
	})
}
