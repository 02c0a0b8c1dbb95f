package broker

import (
	"context"
	"net/netip"
	"slices"
	"testing"

	"github.com/tocsin/tocsin/internal/agent/hub"
	"github.com/tocsin/tocsin/internal/agent/uplink"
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
	background(t, func() {
		serveAssignments(t.Context(), url, hub.Assigner{Store: s, Allow: func() []netip.Prefix { return allow }}, logTo(t))
	})
	background(t, func() { takeResults(t.Context(), url, hub.NewInbox(s, logTo(t)), logTo(t)) })

	start := func() (u *uplink.Uplink, next func() uplink.Assignment, stop func()) {
		ctx, stop := context.WithCancel(t.Context())
		u, assignments := uplink.New(NewTransport(url), "eu", "", logTo(t)), make(chan uplink.Assignment, 10)
		background(t, func() {
			if err := u.Run(ctx, func(a uplink.Assignment) { assignments <- a }); err != nil {
				t.Error(err)
			}
		})
		return u, func() uplink.Assignment {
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
