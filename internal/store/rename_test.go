package store_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func declareOne(t *testing.T, s *store.Store, name, renamedFrom string) {
	t.Helper()
	meta := monitor.Meta{Source: monitor.FromFile}
	err := s.Sync(t.Context(), "one", store.Declared{
		Services: []*monitor.Service{{Name: name, RenamedFrom: renamedFrom, URL: "http://127.0.0.1:9/", Alert: monitor.Alert{Channels: []string{"ops"}}, Meta: meta}},
		Channels: []*monitor.Channel{{Name: "ops", Webhook: "http://127.0.0.1:9/", Meta: meta}},
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestARenameInTheFileKeepsEveryCheckAndFigure(t *testing.T) {
	for way, forgetsAtFirst := range map[string]bool{"at once": false, "after a reload without the key": true} {
		t.Run(way, func(t *testing.T) {
			storetest.Each(t, func(t *testing.T, s *store.Store) {
				const checks = 25_000 // More than the edit moves.
				from := time.Now().Add(-20 * monitor.Day).Truncate(time.Hour)
				declareOne(t, s, "old", "")
				if err := cmp.Or(s.AddHistory(t.Context(), storetest.Checks("old", from, time.Minute, checks)), s.RollUp(t.Context())); err != nil {
					t.Fatal(err)
				}
				figures := func(name string) monitor.Period {
					found, err := s.Uptime(t.Context(), store.UptimeQuery{Services: []string{name}, Bounds: []time.Time{from, from.Add(19 * monitor.Day)}})
					if err != nil {
						t.Fatal(err)
					}
					return found[name][0]
				}
				before := figures("old")
				if forgetsAtFirst {
					declareOne(t, s, "new", "")
				}
				declareOne(t, s, "new", "old")
				declareOne(t, s, "new", "old")
				if got := figures("new"); got.Up != before.Up || got.Up == 0 {
					t.Errorf("at once it was up for %s, want %s", got.Up, before.Up)
				}
				// An agent brings a check from before the rename.
				if err := cmp.Or(s.AddHistory(t.Context(), storetest.Checks("old", time.Now().Add(-time.Minute), time.Minute, 1)), s.RollUp(t.Context())); err != nil {
					t.Fatal(err)
				}
				for name, want := range map[string]int{"old": 0, "new": checks + 1} {
					if got, err := s.HistoryAfter(t.Context(), monitor.Cursor{Service: name, CheckedAt: from.Add(-time.Hour)}, 2*checks); err != nil || len(got) != want {
						t.Errorf("%s has %d checks, want %d: %v", name, len(got), want, err)
					}
				}
				if got := figures("new"); got.Up != before.Up || got.Checks != before.Checks {
					t.Errorf("got %+v, want %+v", got, before)
				}
			})
		})
	}
}

func TestARenameDuringAnOutageNeitherEndsNorRepeatsItsAlert(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		record := func(name string, status monitor.Status) {
			r := monitor.Result{Service: name, Location: monitor.Local, Status: status, CheckedAt: time.Now()}
			storetest.Record(t, s, r, r, r)
		}
		declareOne(t, s, "old", "")
		record("old", monitor.Down)
		declareOne(t, s, "new", "old")
		record("new", monitor.Down)
		record("new", monitor.Up)
		record("new", monitor.Down)
		deliveries, err := s.Deliveries(t.Context(), "new", 0, 10)
		var got []string
		for _, d := range slices.Backward(deliveries) {
			got = append(got, fmt.Sprint(d.Event.Sequence, " ", d.Event.Type, " ", d.Event.Service, "/", d.Event.AnnouncedAs))
		}
		if want := []string{"1 service.down new/old", "2 service.up new/old", "3 service.down new/"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, want %q: %v", got, want, err)
		}
	})
}

func TestARenameThatWasRolledBackActsAgain(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		declareOne(t, s, "old", "")
		addMember(t, s, "old", "ann")
		declareOne(t, s, "new", "old")
		declareOne(t, s, "old", "")
		addMember(t, s, "old", "bob")
		down := monitor.Result{Service: "old", Location: monitor.Local, Status: monitor.Down, CheckedAt: time.Now()}
		storetest.Record(t, s, down, down, down)
		declareOne(t, s, "new", "old")
		if got, err := s.Incidents(t.Context(), "new", 0, 10); err != nil || len(got) != 1 || !got[0].EndedAt.IsZero() {
			t.Errorf("got the incidents %+v, want one that is open: %v", got, err)
		}
		if got, err := s.Members(t.Context(), "new"); err != nil || len(got) != 2 {
			t.Errorf("got the members %+v, want ann and bob: %v", got, err)
		}
	})
}

func TestTheFileTakesAMembersServiceByRenameAsByName(t *testing.T) {
	for target, kept := range map[secret.URL]int{"http://127.0.0.1:9/": 1, "http://127.0.0.1:9/other": 0} {
		t.Run(fmt.Sprint("keeps ", kept), func(t *testing.T) {
			storetest.Each(t, func(t *testing.T, s *store.Store) {
				storetest.Create(t, s, &monitor.Service{Name: "old", URL: target})
				addMember(t, s, "old", "ann")
				_, err := s.AddSilence(t.Context(), monitor.Silence{Service: "old", Until: time.Now().Add(time.Hour), CreatedBy: "ann"})
				window := &monitor.Window{Name: "w", Services: []string{"old"}, Cron: "0 2 * * *", Duration: monitor.Duration(time.Hour), Meta: monitor.Meta{Source: monitor.FromAPI}}
				if err := cmp.Or(err, s.CreateWindow(t.Context(), monitor.Actor{}, window)); err != nil {
					t.Fatal(err)
				}
				declareOne(t, s, "new", "old")
				if got, err := s.Members(t.Context(), "new"); err != nil || len(got) != kept {
					t.Errorf("got the members %+v, want %d: %v", got, kept, err)
				}
				if got, err := s.Silences(t.Context()); err != nil || len(got) != kept {
					t.Errorf("got the silences %+v, want %d: %v", got, kept, err)
				}
				if got, err := s.Catalog(t.Context()); err != nil || len(got.Windows) != kept {
					t.Errorf("got other than %d windows: %v", kept, err)
				}
			})
		})
	}
}

func addMember(t *testing.T, s *store.Store, service, subject string) {
	t.Helper()
	if err := s.ChangeMember(t.Context(), service, store.Member{Subject: subject, Role: monitor.Owner}, func(int, int) error { return nil }); err != nil {
		t.Fatal(err)
	}
}

func TestARenamedServiceIsHeardUnderALeaseWithALowerEpoch(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		check := func(name string, status monitor.Status, epoch, n int64) monitor.Result {
			return monitor.Result{Service: name, Location: monitor.Local, Status: status, CheckedAt: time.Now(), Order: monitor.Order{Epoch: epoch, N: n}}
		}
		declareOne(t, s, "old", "")
		storetest.Record(t, s, check("old", monitor.Up, 5, 1))
		declareOne(t, s, "new", "old")
		storetest.Record(t, s, check("new", monitor.Down, 1, 1), check("new", monitor.Down, 1, 2), check("new", monitor.Down, 1, 3))
		if got, err := s.Incidents(t.Context(), "new", 0, 10); err != nil || len(got) != 1 {
			t.Errorf("got the incidents %+v, want one: %v", got, err)
		}
	})
}
