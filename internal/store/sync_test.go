package store_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

var fromFile = monitor.Meta{Source: monitor.FromFile}

func declare(names ...string) (d store.Declared) {
	for _, name := range names {
		d.Services = append(d.Services, &monitor.Service{Name: name, Meta: fromFile})
		d.Channels = append(d.Channels, &monitor.Channel{Name: name, Meta: fromFile})
	}
	return d
}

func wantActive(t *testing.T, s *store.Store, want ...string) *monitor.Catalog {
	t.Helper()
	catalog, err := s.Catalog(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for name, svc := range catalog.Services {
		if !svc.Meta.Archived {
			got = append(got, name)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("the active services are %v, want %v", got, want)
	}
	return catalog
}

func TestTheFileArchivesAndRestoresOnlyItsOwnServices(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		sync := func(d store.Declared, want ...string) *monitor.Catalog {
			t.Helper()
			if err := s.Sync(t.Context(), "me", d); err != nil {
				t.Fatal(err)
			}
			return wantActive(t, s, want...)
		}
		storetest.Create(t, s, &monitor.Service{Name: "mine"})
		sync(declare("api", "web"), "api", "mine", "web")
		sync(store.Declared{Partial: true}, "api", "mine", "web")
		if catalog := sync(declare("api"), "api", "mine"); catalog.Channels["web"] != nil || catalog.Channels["api"] == nil {
			t.Errorf("the channels are %v, want only api", catalog.Channels)
		}
		if err := s.CreateService(t.Context(), monitor.Actor{}, &monitor.Service{Name: "web"}); !errors.Is(err, store.ErrExists) {
			t.Errorf("taking an archived name gives %v", err)
		}
		catalog := sync(declare("api", "mine", "web"), "api", "mine", "web")
		if api, mine := catalog.Services["api"].Meta, catalog.Services["mine"].Meta; api.Version != 1 || mine.Source != monitor.FromFile {
			t.Errorf("got %+v and %+v, want api untouched and mine taken over", api, mine)
		}
	})
}
