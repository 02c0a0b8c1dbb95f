package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"
)

// series is the history of one service: rows that are step apart from first on.
// They are imported in that order, and their ids start at firstID.
type series struct {
	service string
	rows    int
	first   time.Time
	step    time.Duration
	firstID int64
}

func (s series) at(i int) time.Time { return s.first.Add(time.Duration(i) * s.step) }

// history imports a year of one service and a heap of rows with one timestamp,
// reads pages of both, and exports the year.
func (b *bench) history(ctx context.Context, e *engine) error {
	now := time.Now().UTC().Truncate(time.Second)
	long := series{service: serviceName(0), rows: b.scaled(10_000_000), first: now.Add(-year), firstID: 1}
	long.step = (year / time.Duration(long.rows)).Truncate(time.Microsecond)
	tied := series{service: serviceName(1), rows: long.rows / 10, first: now.Add(-year / 2), firstID: int64(long.rows) + 1}
	short := series{service: serviceName(0), rows: 1000, first: now.Add(-1000 * time.Minute), step: time.Minute, firstID: 1}

	return e.with(ctx, func(large *database) error {
		imported, err := b.importSeries(ctx, large, long)
		if err != nil {
			return err
		}
		b.judgeBulk("import", e, long.rows, imported)
		for _, format := range []string{"csv", "parquet"} {
			var lines lineCounter
			exported, err := b.command(ctx, large, nil, &lines, "history", "export", "--format", format)
			if err != nil {
				return err
			}
			if format == "csv" && int(lines) != long.rows+1 {
				return fmt.Errorf("the export has %d lines for %d rows", lines, long.rows)
			}
			b.judgeBulk("export as "+format, e, long.rows, exported)
		}
		if _, err := b.importSeries(ctx, large, tied); err != nil {
			return err
		}
		if err := large.settle(ctx); err != nil {
			return err
		}
		return e.with(ctx, func(small *database) error {
			if _, err := b.importSeries(ctx, small, short); err != nil {
				return err
			}
			if err := small.settle(ctx); err != nil {
				return err
			}
			return b.withReader(ctx, small, fleet{}, func(ofSmall reader) error {
				return b.withReader(ctx, large, fleet{}, func(ofLarge reader) error {
					return b.pages(e, ofSmall, ofLarge, short, long, tied)
				})
			})
		})
	})
}

func (b *bench) judgeBulk(what string, e *engine, rows int, ran outcome) {
	b.table.judge(fmt.Sprintf("%s of %s rows: peak memory", what, whole(rows)), e.name,
		fmt.Sprintf("%s (%.0f s)", megabytes(ran.peak), ran.took.Seconds()), "< 150 MB", ran.peak < 150*megabyte)
}

func (b *bench) importSeries(ctx context.Context, db *database, s series) (outcome, error) {
	csv, pipe := io.Pipe()
	defer csv.Close()
	go func() {
		out := bufio.NewWriterSize(pipe, 64<<10)
		_, err := out.WriteString("service,status,checked_at,duration_ms\n")
		for i := 0; i < s.rows && err == nil; i++ {
			r := goodCheck(s.service, s.at(i))
			line := append(append(out.AvailableBuffer(), r.Service...), ",UP,"...)
			line = append(r.CheckedAt.AppendFormat(line, time.RFC3339Nano), ',')
			_, err = out.Write(append(strconv.AppendInt(line, r.Duration.Milliseconds(), 10), '\n'))
		}
		pipe.CloseWithError(out.Flush())
	}()
	return b.command(ctx, db, csv, nil, "history", "import", "-")
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
