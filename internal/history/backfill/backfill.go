// Package backfill imports checks that were made elsewhere into history.
//
// It works in three passes, in constant memory. The first reads all of the input,
// so that a bad row imports nothing, and sorts it on disk as history is sorted.
// The second walks both side by side, keeps what the database lacks, and sorts
// that by id. The third inserts it in short transactions.
package backfill

import (
	"context"
	"errors"
	"fmt"

	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// A transaction ends at either bound.
	batchRows  = 2000
	batchBytes = 4 << 20
	// maxNames stops a column of ids, headed "service", from creating a service a row.
	maxNames = 200_000
)

// Progress hears how many rows a stage has done, out of total if that is not 0.
// It may be called for every row.
type Progress func(stage string, done, total int64)

// Summary says what an import did. Rows that were read and not added were stored
// already.
type Summary struct {
	Read, Added int64
	// Created are the services that did not exist. They are paused.
	Created []string
}

// Import adds to history the rows that it lacks, under new ids that rise as the
// rows' own do, and in the order of the input where those are equal. It finds their
// incidents, and sets no status and raises no event. Equal rows in one source all count; one that is
// in several sources counts once. Each source is read once. progress may be nil.
//
// Imports take turns, so that two of one file do not both find its rows missing.
// After an error the summary tells how far it came, and a rerun does the rest.
func Import(ctx context.Context, st *store.Store, progress Progress, sources ...formats.Rows) (_ Summary, err error) {
	if progress == nil {
		progress = func(string, int64, int64) {}
	}
	im := importer{store: st, progress: progress, input: sorter{limit: runBytes}, missing: sorter{limit: runBytes}}
	defer func() { err = errors.Join(err, im.input.close(), im.missing.close()) }()
	if err := im.read(ctx, sources); err != nil {
		return im.Summary, fmt.Errorf("nothing was imported: %w", err)
	}
	waiting := func() { progress("waiting for another import", 0, 0) }
	err = st.WithJobLock(ctx, store.Importing, waiting, func(ctx context.Context, lock store.JobLock) error {
		total, err := im.compare(ctx)
		if err != nil {
			return err
		}
		im.Created, err = st.CreatePlaceholders(ctx, im.survey.placeholders())
		if err != nil {
			return err
		}
		if err := im.insert(ctx, lock, total); err != nil {
			return err
		}
		return im.findIncidents(ctx)
	})
	if err != nil {
		err = fmt.Errorf("stopped after %d rows, and the same import again adds the rest: %w", im.Added, err)
	}
	return im.Summary, err
}

type importer struct {
	Summary
	store          *store.Store
	progress       Progress
	input, missing sorter
	survey         survey
}

func (im *importer) read(ctx context.Context, sources []formats.Rows) error {
	goodNames := map[string]bool{}
	var record []byte
	for source, rows := range sources {
		for result, err := range rows {
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			im.Read++
			r := row{result, int64(source), im.Read}
			if err := r.check(goodNames); err != nil {
				return fmt.Errorf("row %d: %w", im.Read, err)
			}
			record, err = r.append(record[:0])
			if err != nil {
				return err
			}
			if err := im.input.add(record); err != nil {
				return err
			}
			im.progress("reading", im.Read, 0)
		}
	}
	return nil
}

func (im *importer) compare(ctx context.Context) (missing int64, _ error) {
	stored := matcher{store: im.store, have: map[kind]int{}}
	var done int64
	var ordered []byte
	for record, err := range im.input.sorted() {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
		r, err := decodeRow(record)
		if err != nil {
			return 0, err
		}
		im.survey.add(&r.Result)
		lacking, err := stored.lacks(ctx, r)
		if err != nil {
			return 0, err
		}
		if lacking {
			missing++
			ordered = append(r.appendOrder(ordered[:0]), record...)
			if err := im.missing.add(ordered); err != nil {
				return 0, err
			}
		}
		done++
		im.progress("comparing", done, im.Read)
	}
	return missing, im.input.close()
}

func (im *importer) insert(ctx context.Context, lock store.JobLock, total int64) error {
	batch, size := make([]monitor.Result, 0, batchRows), 0
	for record, err := range im.missing.sorted() {
		if err != nil {
			return err
		}
		r, err := decodeRow(record[orderBytes:])
		if err != nil {
			return err
		}
		batch, size = append(batch, r.Result), size+len(record)
		if len(batch) < batchRows && size < batchBytes && im.Added+int64(len(batch)) < total {
			continue
		}
		if err := im.store.Import(ctx, lock, batch); err != nil {
			return err
		}
		im.Added += int64(len(batch))
		im.progress("writing", im.Added, total)
		batch, size = batch[:0], 0
	}
	return nil
}

func (im *importer) findIncidents(ctx context.Context) error {
	for i, s := range im.survey.services {
		// The first checks may end an outage that an earlier import left open.
		if err := im.store.ResumeReplay(ctx, s.name, s.first); err != nil {
			return err
		}
		if !s.failing.From.IsZero() {
			if err := im.store.ReplayIncidents(ctx, s.name, s.failing); err != nil {
				return err
			}
		}
		im.progress("finding incidents", int64(i+1), int64(len(im.survey.services)))
	}
	return nil
}
