package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	pageSize = 20
	// pageRounds is how often each page is read, in turn with the others, so that
	// whatever else the machine does falls on all of them alike.
	pageRounds = 300
)

// reader is an instance, and an admin's token for it.
type reader struct {
	*daemon
	token string
}

func (b *bench) withReader(ctx context.Context, db *database, f fleet, work func(reader) error) error {
	var token strings.Builder
	if _, err := b.command(ctx, db, nil, &token, "token", "create", "--subject", "bench", "--scope", "monitor.admin"); err != nil {
		return err
	}
	return b.serve(ctx, db, f, func(d *daemon) error { return work(reader{d, strings.TrimSpace(token.String())}) })
}

// page is a request, and how long it has taken each time.
type page struct {
	reader
	path    string
	firstID int64
	took    []time.Duration
}

// pagesOf returns the first, a middle and the last page, by cursor or by number.
func pagesOf(r reader, s series, numbered bool) (pages []*page) {
	for _, skipped := range []int{0, s.rows / pageSize / 2 * pageSize, s.rows - pageSize} {
		newest := s.rows - 1 - skipped
		p := &page{reader: r, path: "/api/v1/health/history/cursor?service=" + s.service, firstID: s.firstID + int64(newest)}
		if numbered {
			p.path = fmt.Sprintf("/api/v1/health/history?service=%s&page=%d", s.service, skipped/pageSize+1)
		} else if skipped > 0 {
			p.path += "&cursor=" + monitor.Cursor{Service: s.service, CheckedAt: s.at(newest + 1), ID: p.firstID + 1}.String()
		}
		pages = append(pages, p)
	}
	return pages
}

func (p *page) read() error {
	start := time.Now()
	body, err := p.get(p.path, p.token)
	if err != nil {
		return err
	}
	p.took = append(p.took, time.Since(start))
	var reply struct {
		Data struct{ Items []struct{ ID string } }
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return err
	}
	if items := reply.Data.Items; len(items) != pageSize || items[0].ID != strconv.FormatInt(p.firstID, 10) {
		return fmt.Errorf("%s does not give %d rows from the id %d down: %.300s", p.path, pageSize, p.firstID, body)
	}
	return nil
}

func (p *page) milliseconds() float64 {
	slices.Sort(p.took)
	return p.took[len(p.took)/2].Seconds() * 1000
}

func readAll(rounds int, pages ...*page) error {
	for range rounds {
		for _, p := range pages {
			if err := p.read(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) pages(e *engine, small, large reader, short, long, tied series) error {
	base, ofLong, ofTied := pagesOf(small, short, false)[0], pagesOf(large, long, false), pagesOf(large, tied, false)
	if err := readAll(pageRounds, slices.Concat(ofLong, ofTied, []*page{base})...); err != nil {
		return err
	}
	b.table.note("the first page of 1,000 rows", e.name, fmt.Sprintf("%.2f ms", base.milliseconds()))
	judge := func(what string, pages []*page) {
		first, middle, last := pages[0].milliseconds()/base.milliseconds(), pages[1].milliseconds()/base.milliseconds(), pages[2].milliseconds()/base.milliseconds()
		b.table.judge("first, middle, last page of "+what, e.name, fmt.Sprintf("%.2f, %.2f, %.2f times that", first, middle, last), "≤ 2", max(first, middle, last) <= 2)
	}
	judge(whole(long.rows), ofLong)
	judge(whole(tied.rows)+" of one time", ofTied)

	numbered := pagesOf(large, long, true)
	if err := readAll(1, numbered...); err != nil {
		return err
	}
	b.table.note("the pages of "+whole(long.rows)+" by number", e.name,
		fmt.Sprintf("%s, %s, %s ms", whole(numbered[0].milliseconds()), whole(numbered[1].milliseconds()), whole(numbered[2].milliseconds())))
	return nil
}
