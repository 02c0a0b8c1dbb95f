package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/tocsin/tocsin/internal/history/backfill"
	"github.com/tocsin/tocsin/internal/importer"
	"github.com/tocsin/tocsin/internal/importer/gatus"
	"github.com/tocsin/tocsin/internal/importer/kuma"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

type importCommand struct {
	Gatus importGatusCommand `cmd:"" help:"Print the config for what a Gatus config watches."`
	Kuma  importKumaCommand  `cmd:"" help:"Print the config for what Uptime Kuma watches, and copy its history."`

	Healthchecks importHealthchecksCommand `cmd:"" help:"Print the config for a project's checks in Healthchecks."`
}

type importGatusCommand struct {
	Path     string `arg:"" help:"Gatus's config: a file or a folder."`
	Database string `env:"-" help:"Also copy the announcements into this SQLite file or postgres:// URL." placeholder:"PATH|URL"`
}

func (c *importGatusCommand) Run(ctx context.Context, term *terminal) error {
	draft, err := gatus.Convert(c.Path)
	if err != nil {
		return err
	}
	notePosts(draft, "announcements", c.Database)
	if err := draft.Write(term.stdout, term.stderr); err != nil || len(draft.Posts) == 0 || c.Database == "" {
		return err
	}
	s, err := store.Open(ctx, c.Database)
	if err != nil {
		return err
	}
	return errors.Join(copyPosts(ctx, draft, s, term), s.Close())
}

const addDatabase = "add --database tocsin.db or the database that you use"

func notePosts(draft *importer.Draft, subject, database string) {
	if len(draft.Posts) > 0 && database == "" {
		draft.Note(subject, "not carried over; to copy them, "+addDatabase)
	}
}

func copyPosts(ctx context.Context, draft *importer.Draft, s *store.Store, term *terminal) error {
	if len(draft.Posts) == 0 {
		return nil
	}
	added, err := s.ImportWritten(ctx, draft.Posts)
	if err == nil {
		fmt.Fprintf(term.stderr, "Written incidents: %d read, %d added.\n", len(draft.Posts), added)
	}
	return err
}

// importKumaCommand reads no config, as the shell may just have emptied it to take the output.
type importKumaCommand struct {
	Path     string `arg:"" help:"Kuma's kuma.db, its data folder or its JSON backup."`
	Database string `env:"-" help:"Also copy the history, daily statistics and posted incidents into this SQLite file or postgres:// URL." placeholder:"PATH|URL"`
}

func (c *importKumaCommand) Run(ctx context.Context, term *terminal) (err error) {
	source, err := kuma.Open(ctx, c.Path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	if source.HasHistory() && c.Database == "" {
		source.Note("history", "not carried over; to copy it, "+addDatabase)
	}
	notePosts(source.Draft, "posted incidents", c.Database)
	if err := source.Write(term.stdout, term.stderr); err != nil || !source.HasHistory() || c.Database == "" {
		return err
	}
	s, err := store.Open(ctx, c.Database)
	if err != nil {
		return err
	}
	return errors.Join(copyPosts(ctx, source.Draft, s, term), copyKumaHistory(ctx, source, s, term), s.Close())
}

func copyKumaHistory(ctx context.Context, source *kuma.Source, s *store.Store, term *terminal) error {
	pasts, err := source.Pasts(ctx)
	if err != nil {
		return err
	}
	placeholders := map[string]*monitor.Service{}
	for name, past := range pasts {
		placeholders[name] = past.Placeholder(name)
	}
	if _, err := s.CreatePlaceholders(ctx, placeholders); err != nil {
		return err
	}
	days := 0
	for name, past := range pasts {
		if err := errors.Join(s.ImportSummaries(ctx, name, append(past.Hours(), past.Days...)), s.ImportIncidents(ctx, name, past.Incidents())); err != nil {
			return err
		}
		days += len(past.Days)
	}
	progress := newMeter(term.stderr)
	summary, err := backfill.Import(ctx, s, progress.show, source.Checks(ctx))
	progress.clear()
	if err == nil {
		fmt.Fprintf(term.stderr, "Checks: %d read, %d added. Daily statistics: %d.\n", summary.Read, summary.Added, days)
	}
	return err
}
