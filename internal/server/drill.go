package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
)

// forDrill keeps links and redirects from leading to the real instance.
func forDrill(cfg *config.Config) *config.Config {
	local := *cfg
	local.ExternalURL = ""
	return &local
}

// openDrill wires the pages and the API for reading, and nothing else. It joins no
// cluster and stores no config, so it is harmless on the database of a running instance.
func (s *Server) openDrill(ctx context.Context) (*parts, error) {
	if err := s.openForDrill(ctx); err != nil {
		return nil, errors.Join(err, s.removeScratch())
	}
	site, err := s.wireSite(ctx, nil)
	if err != nil {
		return nil, errors.Join(err, s.store.Close(), s.removeScratch())
	}
	site.mux.HandleFunc("GET /readyz", serveHealthy)
	site.readOnly = true
	return &parts{site: site, run: func(context.Context) error { return nil }}, nil
}

// harmless reports whether a drill answers a request.
func harmless(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead || r.URL.Path == "/signout" || strings.HasPrefix(r.URL.Path, "/signin")
}

// openForDrill leaves a SQLite file as it is, and so a way back from an upgrade.
func (s *Server) openForDrill(ctx context.Context) error {
	database := s.options.Database
	if err := store.CheckExists(database); err != nil {
		return err
	}
	var err error
	if store.IsPostgres(database) {
		err = checkForDrill(ctx, database)
	} else {
		database, err = s.copyForDrill(ctx)
	}
	if err != nil {
		return err
	}
	s.store, err = store.Open(ctx, database)
	return err
}

func checkForDrill(ctx context.Context, database string) error {
	switch found, err := store.Inspect(ctx, database); {
	case err != nil:
		return err
	case !found.Exists:
		return fmt.Errorf("%s has none of tocsin's tables: load the backup into it first", store.Describe(database))
	case found.Live && found.Version < store.SchemaVersion():
		return errors.New("an older tocsin serves this database, and a drill would migrate it: load a dump into another, and try that")
	default:
		return nil
	}
}

func (s *Server) copyForDrill(ctx context.Context) (path string, err error) {
	s.scratch, err = store.NewScratch(os.TempDir())
	if err == nil {
		err = s.scratch.Fill(ctx, s.options.Database)
	}
	if err != nil {
		return "", fmt.Errorf("copy %s to the temporary folder (TMPDIR chooses another): %w", s.options.Database, err)
	}
	return s.scratch.Path, nil
}

func (s *Server) removeScratch() error {
	if s.scratch == nil {
		return nil
	}
	return s.scratch.Remove()
}

// printDrill prints a link only into a copy, which ends with the drill.
func (s *Server) printDrill(ctx context.Context, authority *auth.Authority) error {
	way := s.URL()
	if s.scratch != nil {
		link, err := authority.NewLink(ctx, auth.FirstAdmin)
		if err != nil {
			return err
		}
		way = auth.LinkURL(way, link)
	}
	_, err := fmt.Fprintf(s.options.Stdout, "\nThis is a drill: nothing is checked, sent or changed. Look around:\n\n%s\n\n", way)
	return err
}
