package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/history/backfill"
	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

type historyCommand struct {
	Import historyImportCommand `cmd:"" help:"Add the checks in a file, or in an archive folder, to the history."`
	Export historyExportCommand `cmd:"" help:"Write one snapshot of the history to stdout."`
}

type historyImportCommand struct {
	storeFlags
	File      string  `arg:"" help:"CSV, NDJSON or Parquet with service, status and checked_at; an archive folder; or - for stdin."`
	Timezone  string  `help:"The zone of times that have no offset, such as UTC or Europe/Berlin." placeholder:"ZONE"`
	DateOrder *string `enum:"dmy,mdy" help:"Whether 01/02/2024 has the day first (dmy) or the month (mdy)." placeholder:"dmy|mdy"`
	Encoding  string  `help:"The encoding of a file that is neither UTF-8 nor UTF-16, such as windows-1252." placeholder:"NAME"`
}

func (c *historyImportCommand) Run(ctx context.Context, term *terminal) error {
	sources, err := c.sources(term)
	if err != nil {
		return err
	}
	return c.withStore(ctx, func(_ *config.Config, s *store.Store) error {
		progress := newMeter(term.stderr)
		summary, err := backfill.Import(ctx, s, progress.show, sources...)
		progress.clear()
		if err != nil {
			return err
		}
		fmt.Fprintf(term.stdout, "imported %d of %d rows; %d were already stored\n", summary.Added, summary.Read, summary.Read-summary.Added)
		if names := summary.Created; len(names) > 0 {
			const shown = 10
			if more := len(names) - shown; more > 0 {
				names = append(names[:shown:shown], fmt.Sprintf("and %d more", more))
			}
			fmt.Fprintf(term.stdout, "new services, paused: %s\n", strings.Join(names, ", "))
		}
		return nil
	})
}

func (c *historyImportCommand) sources(term *terminal) (_ []formats.Rows, err error) {
	told := map[string]bool{}
	options := formats.Options{Ignored: func(column string) {
		if !told[column] {
			told[column] = true
			fmt.Fprintf(term.stderr, "the column %.60q is not imported\n", column)
		}
	}}
	if c.DateOrder != nil {
		options.DateOrder = monitor.DateOrder(*c.DateOrder)
	}
	if c.Timezone != "" {
		options.Zone, err = loadZone(c.Timezone)
		if err != nil {
			return nil, err
		}
	}
	if c.Encoding != "" {
		options.Encoding, err = htmlindex.Get(c.Encoding)
		if err != nil {
			return nil, fmt.Errorf("--encoding: %q is not an encoding: give a name such as windows-1252 or shift_jis", c.Encoding)
		}
	}
	if c.File == "-" {
		return []formats.Rows{formats.Read(term.stdin, "stdin", options)}, nil
	}
	return formats.Open(c.File, options)
}

type historyExportCommand struct {
	storeFlags
	Service string         `help:"Only this service." placeholder:"NAME"`
	From    instant        `env:"-" help:"From this time on: RFC 3339, or a date in UTC." placeholder:"TIME"`
	To      *instant       `env:"-" help:"Up to this time, which is left out." placeholder:"TIME"`
	Format  formats.Format `env:"-" default:"csv" enum:"csv,ndjson,parquet" help:"csv, ndjson or parquet."`
}

func (c *historyExportCommand) Run(ctx context.Context, term *terminal) error {
	filter := store.ExportFilter{Service: c.Service, From: c.From.In(time.UTC)}
	if c.To != nil {
		filter.To = new(c.To.In(time.UTC))
		if c.From != (instant{}) && !filter.From.Before(*filter.To) {
			return errBackwards
		}
	}
	if c.Format == formats.Parquet && isTerminal(term.stdout) {
		return errors.New("a Parquet file is not text: add > FILE.parquet")
	}
	return c.withExistingStore(ctx, func(s *store.Store) error {
		catalog, err := s.Catalog(ctx)
		if err != nil {
			return err
		}
		if c.Service != "" && catalog.Services[c.Service] == nil {
			return fmt.Errorf("no service is named %q", c.Service)
		}
		rows := s.Download(ctx, filter)
		if isFile(term.stdout) { // Any other reader may stall, and would keep the snapshot open.
			rows = s.Export(ctx, filter)
		}
		if isTerminal(term.stdout) {
			return formats.Write(term.stdout, c.Format, rows) // The rows are their own progress.
		}
		progress := newMeter(term.stderr)
		defer progress.clear()
		return formats.Write(term.stdout, c.Format, func(yield func(monitor.Result, error) bool) {
			var done int64
			rows(func(r monitor.Result, err error) bool {
				done++
				progress.show("exporting", done, 0)
				return yield(r, err)
			})
		})
	})
}

func isFile(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}
