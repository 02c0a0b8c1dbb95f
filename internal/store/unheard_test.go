package store_test

import (
	"cmp"
	"crypto/rand"
	"errors"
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

// The tests here are the ways in which an outage could tell nobody, or tell the wrong thing.

// wantLine compares all that has been queued about a subject for one channel, such as
// "down up", with the state of each that is not pending.
func (s *scene) wantLine(subject, channel, want string) {
	s.Helper()
	var got []string
	for _, d := range s.line(subject, channel) {
		_, word, _ := strings.Cut(string(d.Event.Type), ".")
		got = append(got, strings.TrimSuffix(word+":"+string(d.State), ":pending"))
	}
	if got := strings.Join(got, " "); got != want {
		s.Fatalf("%s has %q of %s, want %q", channel, got, subject, want)
	}
}

func (s *scene) line(subject, channel string) []monitor.Delivery {
	all := deliveriesOf(s.T, s.store, subject)
	slices.Reverse(all)
	return slices.DeleteFunc(all, func(d monitor.Delivery) bool { return d.Channel != channel })
}

// answer gives one outcome to all that is due for a channel, and returns what that was.
func (s *scene) answer(channel string, o store.Outcome) string {
	s.Helper()
	catalog, err := s.store.Catalog(s.Context())
	s.check(err)
	var tried []string
	for {
		c := store.Claim{Token: rand.Text(), Channel: channel, ChannelVersion: catalog.Channels[channel].Meta.Version, Term: 50 * time.Second, Limit: 100}
		claimed, err := s.store.ClaimDeliveries(s.Context(), c)
		s.check(err)
		if len(claimed) == 0 {
			return strings.Join(tried, " ")
		}
		for _, d := range claimed {
			tried = append(tried, strings.TrimPrefix(string(d.Event.Type), "service."))
			settleAs(s.T, s.store, c, o, d.ID)
		}
	}
}

func (s *scene) wantNotices(want ...string) {
	s.Helper()
	s.check(s.store.ReviewNotices(s.Context()))
	notices, err := s.store.Notices(s.Context())
	s.check(err)
	var got []string
	for _, n := range notices {
		got = append(got, n.Subject())
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.Fatalf("the notices are %v, want %v", got, want)
	}
}

// file syncs a config whose notices go to ops. Each channel is "name" or "name=address".
func (s *scene) file(channels []string, services ...monitor.Service) {
	s.Helper()
	d := store.Declared{Notices: []string{"ops"}}
	for _, c := range channels {
		name, address, _ := strings.Cut(c, "=")
		d.Channels = append(d.Channels, &monitor.Channel{Name: name, Webhook: secret.Text("http://127.0.0.1:1/file/" + cmp.Or(address, name)), Meta: monitor.Meta{Source: monitor.FromFile}})
	}
	for _, svc := range services {
		svc.Meta.Source = monitor.FromFile
		d.Services = append(d.Services, &svc)
	}
	s.check(s.store.Sync(s.Context(), "me", d))
}

func alertingTo(channels ...string) monitor.Alert {
	return monitor.Alert{Channels: append([]string{}, channels...), AfterFailures: 1, AfterSuccesses: 1}
}

func TestASilentLocationHidesNoOutageAndIsNamedInANotice(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s := &scene{t, storetest.Open(t, database), time.Now()}
		s.channel("ops")
		s.file(nil, monitor.Service{Name: "api", Locations: []string{"local", "eu"}, Quorum: 2, Alert: alertingTo("ops")})
		_, err := s.store.Listen(t.Context())
		s.check(err)
		s.see("api", "D")
		s.wantNotices() // The agent has not had its time yet.
		s.wantLine("api", "ops", "")

		longAgo := map[bool]string{true: "since - interval '1 hour'", false: "since - 3600000000"}[store.IsPostgres(database)]
		_, err = storetest.SQL(t, database).ExecContext(t.Context(), `UPDATE heartbeat_listening SET since = `+longAgo)
		s.check(err)
		s.see("api", "D")
		s.wantLine("api", "ops", "down")
		s.wantNotices("@location/eu")

		_, err = s.store.HoldLocation(t.Context(), "eu", "agent", time.Second, true)
		s.check(err)
		s.wantNotices()
		s.wantLine("@location/eu", "ops", "problem resolved")
	})
}

func TestAParentThatNobodyHearsOfHoldsNothingBackAndIsNamed(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "gw", Alert: alertingTo()})
		for _, name := range []string{"api", "web"} {
			s.define(monitor.Service{Name: name, DependsOn: []string{"gw"}, Alert: edgy})
		}
		s.see("gw", "D")
		s.see("api", "D")
		if got := s.line("api", "ops"); len(got) != 1 || !strings.Contains(got[0].Event.Reason, "depends on gw") {
			s.Errorf("ops has %+v", got)
		}
		s.check(s.store.Acknowledge(s.Context(), alerting.Acknowledgement{Service: "gw", Incident: s.incidents("gw")[0].ID, By: "ada"}))
		s.see("web", "D")
		s.wantLine("web", "ops", "")
	})
}

func TestARenamedChannelGetsWhatItWasOwed(t *testing.T) {
	for _, renamed := range []string{"pager=old", "pager=another"} {
		t.Run(renamed, func(t *testing.T) {
			eachScene(t, func(s *scene) {
				s.file([]string{"old"}, monitor.Service{Name: "api", Alert: alertingTo("old")})
				s.see("api", "D")
				s.file([]string{renamed}, monitor.Service{Name: "api", Alert: alertingTo("pager")})
				s.wantNotices()
				s.review()
				s.see("api", "DU")
				s.wantLine("api", "pager", "down up")
			})
		})
	}
}

func TestWhatADeletedChannelIsOwedByAnArchivedServiceGoesToTheNotices(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.file([]string{"old"}, monitor.Service{Name: "api", Alert: alertingTo("old")})
		s.see("api", "D")
		s.file(nil)
		s.wantNotices()
		s.wantLine("api", "old", "down:forwarded")
		if got := s.answer("ops", asDelivered); !strings.HasSuffix(got, "down up") {
			s.Errorf("ops gets %q", got)
		}
	})
}

func TestAServiceWhoseChannelIsGoneRaisesANoticeAndIsStillHeard(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.file([]string{"team"})
		s.define(monitor.Service{Name: "api", Alert: alertingTo("team")})
		s.file(nil)
		s.wantNotices("@channel/team")
		s.see("api", "DU")
		s.wantLine("api", "ops", "down up")

		s.check(s.store.ArchiveService(s.Context(), monitor.Actor{}, "api", store.AnyVersion))
		s.wantNotices()
		s.check(s.store.RestoreService(s.Context(), monitor.Actor{}, "api"))
		s.wantNotices("@channel/team")
	})
}

func TestAChannelFromThePagesIsBackWhenTheFileDropsItsName(t *testing.T) {
	eachScene(t, func(s *scene) {
		mine := s.channel("team")
		s.file([]string{"team"})
		s.file([]string{"team=edited"})
		s.file(nil)
		catalog, err := s.store.Catalog(s.Context())
		s.check(err)
		if back := catalog.Channels["team"]; back == nil || back.Webhook != mine.Webhook || back.Meta.Source != monitor.FromAPI {
			s.Errorf("the channel is %+v", back)
		}
	})
}

func TestAChannelThatIsAttachedDuringAnOutageHearsOfItAndOfItsEnd(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.channel("late")
		svc := s.define(monitor.Service{Name: "api", Interval: hourly, Alert: edgy})
		s.see("api", "D")
		svc.Alert.Channels = []string{"ops", "late"}
		s.check(s.store.UpdateService(s.Context(), monitor.Actor{}, svc, store.AnyVersion))
		s.review()
		s.wantLine("api", "late", "down")
		s.see("api", "DU")
		s.wantLine("api", "late", "down up")
		s.wantLine("api", "ops", "down up")
	})
}

func TestACertificateIsWarnedOfByDefaultAndAgainAtSevenDaysAndAtOne(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api", Interval: monitor.Duration(monitor.Day)})
		var warned []int
		for left := 13; left > 0; left-- {
			at, before := s.now.AddDate(0, 0, -left), len(s.line("api", "ops"))
			storetest.Record(s.T, s.store, monitor.Result{Service: "api", Status: monitor.Degraded, CheckedAt: at, CertificateEnds: s.now})
			if len(s.line("api", "ops")) > before {
				warned = append(warned, left)
			}
		}
		if !slices.Equal(warned, []int{13, 7, 1}) {
			s.Errorf("the warnings came with %v days left", warned)
		}
		s.see("api", "UU")
		s.wantLine("api", "ops", "degraded degraded degraded up")
	})
}

func TestAFlakyTargetHasOneIncident(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api", Alert: monitor.Alert{AfterFailures: 5, OutOf: 10, AfterSuccesses: 1}})
		began := s.now.Add(time.Second)
		s.see("api", strings.Repeat("DDU", 8))
		s.wantEvents("api", "down")
		s.see("api", "UU")
		s.wantEvents("api", "down")
		s.see("api", "U")
		if got := s.incidents("api"); len(got) != 1 || got[0].StartedAt != began || got[0].EndedAt != s.now.Add(-3*time.Second) {
			s.Errorf("got %+v", got)
		}
	})
}

func TestAnIncidentClosesAfterRecoverForAndIsDatedFromTheFirstGoodCheck(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api", Alert: monitor.Alert{AfterFailures: 1, RecoverFor: monitor.Duration(4 * time.Second)}})
		s.see("api", "DUUUDUUUU")
		s.wantEvents("api", "down")
		s.see("api", "U")
		if got, up := s.incidents("api"), s.line("api", "ops")[1].Event; len(got) != 1 || got[0].EndedAt != s.now.Add(-4*time.Second) || up.Until != got[0].EndedAt {
			s.Errorf("got %+v and %+v", got, up)
		}
	})
}

func TestWhateverIsSentAgainTheReceiverEndsOnThePresentState(t *testing.T) {
	for name, c := range map[string]struct {
		checks  string
		outcome store.Outcome
		resend  []int
		want    string
	}{
		"a down that is over":            {"DU", asDelivered, []int{0}, "down up"},
		"parked ones, from the top":      {"DU", asParked, []int{1, 0}, "up down up"},
		"an old up in the next outage":   {"DUD", asDelivered, []int{1}, "up down"},
		"an old down in the next outage": {"DUD", asDelivered, []int{0}, "down up down"},
	} {
		t.Run(name, func(t *testing.T) {
			eachScene(t, func(s *scene) {
				s.define(monitor.Service{Name: "api", Alert: edgy})
				s.see("api", c.checks)
				s.answer("ops", c.outcome)
				var got []string
				for _, i := range c.resend {
					s.check(s.store.Resend(s.Context(), "api", s.line("api", "ops")[i].ID))
					got = append(got, s.answer("ops", asDelivered))
				}
				if got := strings.Join(got, " "); got != c.want {
					s.Errorf("the receiver gets %q, want %q", got, c.want)
				}
			})
		})
	}
}

func TestADownWhoseUpIsForgottenIsStillFollowedByOne(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api", Alert: edgy})
		s.see("api", "D")
		s.answer("ops", asParked)
		s.see("api", "U")
		s.answer("ops", asDelivered)
		s.check(s.store.PruneDeliveries(s.Context(), lapsed))
		s.check(s.store.ResendParked(s.Context(), "ops"))
		s.wantLine("api", "ops", "down up")
	})
}

func TestRemindersThatWaitAreDroppedOnceTheyAreNoLongerWanted(t *testing.T) {
	eachScene(t, func(s *scene) {
		for name, end := range map[string]func(string){
			"acknowledged": func(name string) {
				s.check(s.store.Acknowledge(s.Context(), alerting.Acknowledgement{Service: name, Incident: s.incidents(name)[0].ID, By: "ada"}))
			},
			"silenced": func(name string) {
				_, err := s.store.AddSilence(s.Context(), monitor.Silence{Group: name, Until: time.Now().Add(time.Hour)})
				s.check(err)
			},
		} {
			s.define(monitor.Service{Name: name, Group: name, Alert: monitor.Alert{AfterFailures: 1, RemindEvery: monitor.Duration(time.Second)}})
			s.see(name, "DDD")
			s.wantLine(name, "ops", "down reminder:discarded reminder")
			end(name)
			s.wantLine(name, "ops", "down reminder:discarded reminder:discarded")
		}
	})
}

func TestARecoveryDoesNotOvertakeAReminderThatIsBeingSent(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api", Alert: monitor.Alert{AfterFailures: 1, AfterSuccesses: 1, RemindEvery: monitor.Duration(time.Second)}})
		s.see("api", "D")
		s.answer("ops", asDelivered)
		s.see("api", "D")
		c, ids := expectClaim(s.T, s.store, store.Claim{}, "api/2")
		s.see("api", "U")
		expectClaim(s.T, s.store, store.Claim{})
		settleAs(s.T, s.store, c, asFailed, ids...)
		s.wantLine("api", "ops", "down:delivered reminder:discarded up")
	})
}

func TestMendingAChannelOrTryingNowEndsItsPause(t *testing.T) {
	paused := store.Outcome{State: monitor.DeliveryPending, Delay: 50 * time.Second, Pause: time.Hour}
	eachScene(t, func(s *scene) {
		team := s.channel("team")
		s.define(monitor.Service{Name: "api", Alert: alertingTo("team")})
		s.see("api", "D")
		s.answer("team", asParked)
		s.see("api", "U")
		s.answer("team", paused)
		s.check(s.store.Resend(s.Context(), "api", s.line("api", "team")[1].ID))
		if got := s.answer("team", paused); got != "up" {
			s.Errorf("after Try now the receiver gets %q", got)
		}
		mended := *team
		mended.Webhook += "/new"
		s.check(s.store.UpdateChannel(s.Context(), monitor.Actor{}, &mended, store.AnyVersion))
		if got := s.answer("team", asDelivered); !strings.HasPrefix(got, "down up") || !strings.HasSuffix(got, "up") {
			s.Errorf("the new address gets %q", got)
		}
	})
}

func TestAParkedAlertGoesToTheFallbackAndSoDoesItsRecovery(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.file(nil)
		s.channel("mail")
		pager := s.channel("pager")
		pager.Fallback = "mail"
		s.check(s.store.UpdateChannel(s.Context(), monitor.Actor{}, pager, store.AnyVersion))
		s.define(monitor.Service{Name: "api", Alert: alertingTo("pager")})
		s.see("api", "D")
		s.answer("pager", asParked)
		s.wantNotices("@channel/pager")
		s.see("api", "U")
		s.answer("pager", asParked)
		s.wantNotices("@channel/pager")
		s.wantLine("api", "mail", "down up")

		s.check(s.store.ArchiveService(s.Context(), monitor.Actor{}, "api", store.AnyVersion))
		parked, err := s.store.Parked(s.Context(), 0, 10)
		if s.check(err); len(parked) != 2 {
			s.Fatalf("parked: %+v", parked)
		}
		s.check(errors.Join(s.store.Discard(s.Context(), parked[0].ID), s.store.DiscardParked(s.Context(), "pager")))
		s.wantNotices()
		s.wantLine("@channel/pager", "ops", "problem resolved")
	})
}

func TestAnAlertThatHasWaitedFiveMinutesGoesToTheFallback(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s := &scene{t, storetest.Open(t, database), time.Now()}
		s.channel("mail")
		s.check(s.store.CreateChannel(t.Context(), monitor.Actor{}, &monitor.Channel{Name: "pager", Webhook: "http://127.0.0.1:1", Fallback: "mail"}))
		s.define(monitor.Service{Name: "api", Alert: alertingTo("pager")})
		s.see("api", "DU")
		s.wantNotices()
		earlier := map[bool]string{true: "interval '301 s'", false: "301000000"}[store.IsPostgres(database)]
		_, err := storetest.SQL(t, database).ExecContext(t.Context(), `UPDATE outbox SET queued_at = queued_at - `+earlier+` WHERE sequence = 1`)
		s.check(err)
		for range 2 {
			s.wantNotices("@channel/pager")
			s.wantLine("api", "mail", "down up")
		}
	})
}

func TestResultsThatComeLateDoNotMoveSinceBack(t *testing.T) {
	eachScene(t, func(s *scene) {
		s.define(monitor.Service{Name: "api", Locations: []string{"local", "eu"}})
		late := s.now
		s.see("api", "UU")
		since := s.state("api").Since
		storetest.Record(s.T, s.store, monitor.Result{Service: "api", Location: "eu", Status: monitor.Up, CheckedAt: late})
		if got := s.state("api"); got.Since != since || got.CheckedAt != s.now {
			s.Errorf("the state is %+v, want it up since %s", got, since)
		}
	})
}

func TestAConfigThatDoesNotRunRaisesANotice(t *testing.T) {
	eachScene(t, func(s *scene) {
		me := instance("me", time.Hour)
		me.ConfigFault = "it does not load"
		balance(s.T, s.store, me, false)
		s.wantNotices("@config/")
		s.file(nil) // A channel for notices that comes later still hears of it.
		s.wantNotices("@config/")
		balance(s.T, s.store, instance("me", time.Hour), false)
		s.wantNotices()
		s.wantLine("@config/", "ops", "problem resolved")
	})
}
