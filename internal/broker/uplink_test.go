package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestAStandbyTakesOverUnderANewEpochAndFollowsEdits(t *testing.T) {
	t.Parallel()
	s, url := storetest.Open(t, t.TempDir()+"/tocsin.db"), servers.AMQPURL(t)
	createAPI(t, s)
	storetest.Create(t, s, &monitor.Service{Name: "here"}, &monitor.Service{Name: "paused", Locations: []string{"eu"}, Paused: true})
	allow := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	background(t, func() { Assigner{s, func() []netip.Prefix { return allow }, logTo(t)}.Run(t.Context(), url) })
	background(t, func() { NewInbox(s, logTo(t)).Run(t.Context(), url) })

	start := func() (u *Uplink, next func() Assignment, stop func()) {
		ctx, stop := context.WithCancel(t.Context())
		u, assignments := NewUplink(url, "eu", "", logTo(t)), make(chan Assignment, 10)
		background(t, func() {
			if err := u.Run(ctx, func(a Assignment) { assignments <- a }); err != nil {
				t.Error(err)
			}
		})
		return u, func() Assignment {
			eventually(t, "an assignment comes", func() bool { return len(assignments) > 0 })
			return <-assignments
		}, stop
	}
	holder, holders, stopHolder := start()
	first := holders()
	if first.Epoch == 0 || len(first.Services) != 1 || first.Services[0].Name != "api" || !slices.Equal(first.Allow, allow) {
		t.Fatalf("%+v", first)
	}
	_, standbys, _ := start()
	if a := standbys(); a.Epoch != 0 || len(a.Services) != 0 {
		t.Fatalf("%+v", a)
	}
	holder.Add(remote(monitor.Up, 1))
	stopHolder()
	eventually(t, "the holder's last result is stored", func() bool { return rows(t, s) == 1 })
	second := standbys()
	if second.Epoch <= first.Epoch || len(second.Services) != 1 {
		t.Fatalf("%+v", second)
	}

	storetest.Create(t, s, &monitor.Service{Name: "guest", Locations: []string{"eu"}, Meta: monitor.Meta{Restricted: true}})
	a := standbys()
	if i := slices.IndexFunc(a.Services, func(s *monitor.Service) bool { return s.Meta.Restricted }); a.Epoch != second.Epoch || i < 0 || a.Services[i].Name != "guest" {
		t.Fatalf("%+v", a)
	}
}

func answerWith(t *testing.T, u *Uplink, a answer) (assigned bool) {
	body, err := json.Marshal(a)
	must(t, err)
	must(t, u.accept(body, func(Assignment) { assigned = true }))
	return assigned
}

func TestLateAnswersAssignNothing(t *testing.T) {
	u := NewUplink("", "eu", "", logTo(t))
	for i, c := range []struct {
		answer  answer
		assigns bool
	}{
		{answer{N: 2, Epoch: 1, Version: "b"}, true},
		{answer{N: 1, Epoch: 1, Version: "a"}, false},
		{answer{N: 3, Epoch: 1, Version: "a", Unchanged: true}, false},
		{answer{N: 4, Epoch: 1, Version: "b", Unchanged: true}, false},
		{answer{N: 5, Epoch: 3, Version: "b", Unchanged: true}, true},
	} {
		if answerWith(t, u, c.answer) != c.assigns {
			t.Errorf("answer %d: want %v", i, c.assigns)
		}
	}
}

func TestAfterAnOutageAStandbyGivesTheHolderATermToReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := NewUplink("", "eu", "", logTo(t))
		yieldsFor := func() time.Duration {
			start := time.Now()
			for {
				answerWith(t, u, answer{N: u.last.N + 1})
				if time.Sleep(helloEvery); !u.yields() {
					return time.Since(start)
				}
			}
		}
		if u.yields() {
			t.Error("a new agent must replace a dead one at once")
		}
		yieldsFor()
		time.Sleep(time.Minute)
		if !u.yields() || yieldsFor() < agentTerm {
			t.Error("it asked for the location too soon")
		}
	})
}

func TestAFullBufferDropsItsOldestAndCountsThem(t *testing.T) {
	b := buffer{limit: 3}
	var dropped int
	for i := range 5 {
		dropped = b.add(fmt.Append(nil, i))
	}
	if got := fmt.Sprintf("%s %s", b.take(2), b.take(2)); dropped != 2 || got != "[2 3] [4]" {
		t.Error(dropped, got)
	}
}
