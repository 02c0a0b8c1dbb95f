package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/history/report"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// Report sums up a period for the caller's services.
func (m *Manager) Report(ctx context.Context, p auth.Principal, q report.Query) (report.Report, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return report.Report{}, err
	}
	release, err := m.paces.exports.Take(p.Subject)
	if err != nil {
		return report.Report{}, err
	}
	defer release()
	q.Sees = s.sees
	r, err := report.Build(ctx, m.store, q)
	if errors.As(err, new(report.QueryError)) {
		return r, invalid("", "%v", err)
	}
	return r, err
}

// Corrections lists a service's to a member, oldest first.
func (m *Manager) Corrections(ctx context.Context, p auth.Principal, name string) ([]monitor.Correction, error) {
	if _, err := m.need(ctx, p, name, monitor.Viewer); err != nil {
		return nil, err
	}
	return m.store.Corrections(ctx, []string{name}, monitor.Span{From: time.Unix(0, 0), To: time.Now().Add(monitor.Day)})
}

// maxCorrections bounds those of one service, since each costs every figure of its time a query.
const maxCorrections = 1000

// Correct lets an admin count a span of a service's past as maintenance.
func (m *Manager) Correct(ctx context.Context, p auth.Principal, c monitor.Correction) (monitor.Correction, error) {
	made, err := m.Corrections(ctx, p, c.Service)
	c.Reason, c.CreatedBy = strings.TrimSpace(c.Reason), p.Subject
	c.From, c.To = c.From.Truncate(time.Microsecond).UTC(), c.To.Truncate(time.Microsecond).UTC()
	if err := cmp.Or(err, needAdmin(p), checkText("reason", c.Reason, maxComment), invalidTime("from", c.From)); err != nil {
		return c, err
	}
	switch {
	case c.Reason == "":
		return c, invalid("reason", "say why: every report of that time will show it")
	case c.IsEmpty():
		return c, invalid("to", "a correction ends after it begins")
	case c.To.After(time.Now()):
		return c, invalid("to", "a correction is for the past: plan a window for what is still to come")
	case len(made) >= maxCorrections:
		return c, refuse(ErrConflict, "a service has at most %d corrections", maxCorrections)
	}
	switch err = m.store.AddCorrection(ctx, &c); {
	case errors.Is(err, store.ErrExists):
		return c, refuse(ErrConflict, "another correction covers some of that time: take it back first")
	case errors.Is(err, store.ErrExpired):
		return c, invalid("from", "%v, so begin and end on whole hours of UTC", err)
	}
	return c, m.done(ctx, p, "created", "correction", fmt.Sprint(c.Service, "/", c.ID), err)
}

// TakeBackCorrection lets an admin undo one.
func (m *Manager) TakeBackCorrection(ctx context.Context, p auth.Principal, name string, id int64) error {
	_, err := m.need(ctx, p, name, monitor.Viewer)
	if err := cmp.Or(err, needAdmin(p)); err != nil {
		return err
	}
	return m.done(ctx, p, "deleted", "correction", fmt.Sprint(name, "/", id), m.store.DeleteCorrection(ctx, name, id))
}
