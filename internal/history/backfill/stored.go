package backfill

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const pageRows = 1000

// kind is what tells apart two checks of one service at one time.
type kind struct {
	location string
	status   monitor.Status
}

// matcher decides, for rows in the order of row.append, which ones the database
// lacks. It walks stored history beside them, and leaps over the parts where the
// input has nothing.
type matcher struct {
	store *store.Store

	// page is what was fetched and not yet passed; more says that it is not the last.
	page []monitor.Result
	more bool
	end  monitor.Cursor

	last row
	// have counts the checks at the time of last that are stored, or chosen to be.
	have map[kind]int
	// seen counts the rows that are equal to last, in its source.
	seen int
}

// lacks counts: the third of equal rows in a source is new unless three such are
// there already. So equal rows all count, and none counts again in a rerun.
func (m *matcher) lacks(ctx context.Context, r row) (bool, error) {
	k := kind{r.Location, r.Status}
	if r.Service != m.last.Service || !r.CheckedAt.Equal(m.last.CheckedAt) {
		if err := m.countStored(ctx, r.Service, r.CheckedAt); err != nil {
			return false, err
		}
		m.seen = 0
	} else if k != (kind{m.last.Location, m.last.Status}) || r.source != m.last.source {
		m.seen = 0
	}
	m.last = r
	if m.seen++; m.seen <= m.have[k] {
		return false, nil
	}
	m.have[k]++
	return true, nil
}

func (m *matcher) countStored(ctx context.Context, service string, at time.Time) error {
	clear(m.have)
	if service != m.end.Service {
		m.page, m.more, m.end = nil, true, monitor.Cursor{Service: service, CheckedAt: at}
	}
	for {
		for ; len(m.page) > 0 && !m.page[0].CheckedAt.After(at); m.page = m.page[1:] {
			if r := &m.page[0]; r.CheckedAt.Equal(at) {
				m.have[kind{r.Location, r.Status}]++
			}
		}
		if len(m.page) > 0 || !m.more {
			return nil
		}
		if m.end.CheckedAt.Before(at) {
			m.end.CheckedAt, m.end.ID = at, 0
		}
		var err error
		m.page, err = m.store.HistoryAfter(ctx, m.end, pageRows)
		if err != nil {
			return err
		}
		m.more = len(m.page) == pageRows
		if m.more {
			last := m.page[pageRows-1]
			m.end.CheckedAt, m.end.ID = last.CheckedAt, last.ID
		}
	}
}
