package replay

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/store"
)

// A page of checks is short after a skip, and grows while they are read in a row.
const shortestPage, longestPage = 16, 2048

// member reads the checks of one service of a family.
type member struct {
	name string
	life uptime.Life
	// unread are the checks up to next that have not been reported.
	unread []monitor.Result
	next   monitor.Cursor
	page   int
	ended  bool

	paused bool
	stray  int
}

// skipTo passes over the checks before a time.
func (m *member) skipTo(t time.Time) {
	for len(m.unread) > 0 && m.unread[0].CheckedAt.Before(t) {
		m.unread = m.unread[1:]
	}
	if len(m.unread) == 0 && m.next.CheckedAt.Before(t) {
		m.next, m.page = monitor.Cursor{Service: m.name, CheckedAt: t.Truncate(time.Microsecond)}, 0
	}
}

// read leaves unread empty only if there is no further check before end.
func (m *member) read(ctx context.Context, s *store.Store, end time.Time) (err error) {
	if len(m.unread) > 0 || m.ended {
		return nil
	}
	m.page = min(max(2*m.page, shortestPage), longestPage)
	// A near bound spares PostgreSQL the planning of the other months.
	near := monitor.Span{To: end}.Within(time.Time{}, m.next.CheckedAt.Add(monitor.Day)).To
	m.unread, err = s.ChecksAfter(ctx, m.next, near, m.page)
	if err == nil && len(m.unread) == 0 {
		m.unread, err = s.ChecksAfter(ctx, m.next, end, m.page)
	}
	m.ended = len(m.unread) == 0
	if !m.ended {
		last := m.unread[len(m.unread)-1]
		m.next.CheckedAt, m.next.ID = last.CheckedAt, last.ID
	}
	return err
}
