package store_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestWhatAMemberAttachedToANameGoesWhenTheFileGivesItAnotherTarget(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, ann, made := t.Context(), monitor.Actor{Kind: monitor.ByPerson, Subject: "ann"}, monitor.Meta{Source: monitor.FromAPI}
		var err error
		for _, name := range []string{"api", "same"} {
			err = errors.Join(err, s.CreateService(ctx, ann, &monitor.Service{Name: name, URL: "http://127.0.0.1:1", Meta: made}))
			_, added := s.AddSilence(ctx, monitor.Silence{Service: name, Until: time.Now().Add(time.Hour), CreatedBy: "ann"})
			err = errors.Join(err, added)
		}
		err = errors.Join(err,
			s.CreateWindow(ctx, ann, &monitor.Window{Name: "alone", Services: []string{"api"}, Meta: made}),
			s.CreateWindow(ctx, ann, &monitor.Window{Name: "both", Services: []string{"api", "same"}, Meta: made}),
			s.Sync(ctx, "me", store.Declared{Services: []*monitor.Service{
				{Name: "api", URL: "http://127.0.0.1:2", Meta: fromFile},
				{Name: "same", URL: "http://127.0.0.1:1", Meta: fromFile},
			}}))
		if err != nil {
			t.Fatal(err)
		}

		if roles, err := s.Roles(ctx, "ann"); err != nil || len(roles) != 1 || roles["same"] != monitor.Owner {
			t.Errorf("ann's roles are %v (%v), want only that on the service whose target stayed", roles, err)
		}
		if silences, err := s.Silences(ctx); err != nil || len(silences) != 1 || silences[0].Service != "same" {
			t.Errorf("the silences are %v (%v), want only that of same", silences, err)
		}
		entries, err := s.Audit(ctx, store.AuditQuery{Among: store.Among{Services: []string{"api"}}, Kind: "member", Limit: 10})
		if err != nil || len(entries) != 1 || entries[0].Name != "ann" || entries[0].Action != "removed" || entries[0].By.Kind != monitor.ByFile {
			t.Errorf("the audit log has %+v (%v), want that the file removed ann", entries, err)
		}
		if windows := wantActive(t, s, "api", "same").Windows; len(windows) != 1 || !slices.Equal(windows[0].Services, []string{"same"}) {
			t.Errorf("the windows are %v, want one, of same alone", windows)
		}
	})
}
