package proof_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// onlyServices is what stays constant in an experiment that edits services.
var onlyServices = []string{"SELECT statement_timestamp()", "FROM settings", "SELECT value FROM counters", "FROM channels", "FROM routes", "FROM rotations", "FROM overrides", "FROM access_rules", "FROM status_pages", "INTO audit", "FROM maintenance_windows"}

// edit reads a service and saves a changed copy under the version that it read,
// as a form does, or a client that sends If-Match.
func edit(name string, change func(*monitor.Service)) work {
	return func(ctx context.Context, s *store.Store) error {
		admin := auth.Principal{Subject: "ada", Admin: true}
		m := manage.New(s, nil, func() *config.Config { return new(config.Config) }, quiet)
		svc, err := m.Service(ctx, admin, name)
		if err != nil {
			return err
		}
		svc.Alert.Channels = nil // No channel is defined.
		change(svc.Service)
		_, err = m.UpdateService(ctx, admin, svc.Service, svc.Meta.Version)
		return err
	}
}

func TestOfTwoEditsNeitherIsSilentlyLost(t *testing.T) {
	explore(t, faultwindow.Experiment{
		SetupFunc: given(service("api")),
		Actors: faultwindow.Actors{
			"title": instance(edit("api", func(svc *monitor.Service) { svc.Title = "new" })),
			"group": instance(edit("api", func(svc *monitor.Service) { svc.Group = "new" })),
		},
		MayFail:     []string{"title", "group"},
		Unscheduled: onlyServices,
		Check: func(_ context.Context, o *faultwindow.Observer) error {
			saved := 0
			for _, key := range []string{"title", "group"} {
				kept := o.Int("SELECT count(definition::json ->> $1) FROM services", key)
				if err := o.Results[key].Err; kept == 1 && err != nil || kept == 0 && !errors.Is(err, manage.ErrStale) {
					return fmt.Errorf("the edit of the %s returned %v, and %d services have one", key, err, kept) //nolint:errorlint // It may be nil.
				}
				saved += kept
			}
			if saved == 0 {
				return errors.New("both edits were refused")
			}
			return nil
		},
	})
}

// Each edit is checked against the other service as it was, so both may pass.
func TestTwoEditsThatCloseACircleHideNoOutage(t *testing.T) {
	needs := func(parent string) func(*monitor.Service) {
		return func(svc *monitor.Service) { svc.DependsOn = []string{parent} }
	}
	web := check(1, monitor.Down)
	web.Service = "web"
	var circles atomic.Int64
	explore(t, faultwindow.Experiment{
		SetupFunc:   given(service("api"), service("web")),
		Actors:      faultwindow.Actors{"api": instance(edit("api", needs("web"))), "web": instance(edit("web", needs("api")))},
		MayFail:     []string{"api", "web"},
		Unscheduled: onlyServices,
		Check: func(ctx context.Context, o *faultwindow.Observer) error {
			told := 1 // One edit was refused, and the other service's outage stands for both.
			if o.Results["api"].Err == nil && o.Results["web"].Err == nil {
				told = 2
				circles.Add(1)
			}
			return faultwindow.All(afterwards(record(check(1, monitor.Down), web), release),
				faultwindow.Equal(fmt.Sprint("SELECT count(*) >= ", told, " FROM health_status WHERE state LIKE '%toldAt%'"), true))(ctx, o)
		},
	})
	if circles.Load() == 0 {
		t.Error("no schedule closed the circle")
	}
}

func TestARemovedServiceKeepsNoIncidentFromACheckInFlight(t *testing.T) {
	remove := func(ctx context.Context, s *store.Store) error {
		return s.ArchiveService(ctx, monitor.Actor{}, "api", store.AnyVersion)
	}
	explore(t, faultwindow.Experiment{
		SetupFunc: given(service("api")),
		Actors:    faultwindow.Actors{"remover": instance(remove), "writer": instance(record(check(1, monitor.Down)))},
		// The writer reads services, and takes no lock on them.
		Unscheduled: slices.Concat(constants, bookkeeping, closing, []string{"FROM channels", "FROM routes", "FROM rotations", "FROM overrides", "FROM access_rules", "FROM status_pages", "INTO audit", "FROM maintenance_windows", "UPDATE counters", "INTO services", "AND escalated", "INTO incidents", "INTO outbox"}),
		Check:       either("SELECT count(*) FROM incidents", faultwindow.All(incidents(0, 1), queued(down, up)), queued()),
	})
}
