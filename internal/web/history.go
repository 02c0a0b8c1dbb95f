package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

const checksPerPage = 50

// historyFilter selects checks, for the page and for its exports alike.
type historyFilter struct {
	// Day and Clock are as typed, in Zone, and Until is what they mean.
	Day, Clock, Zone string
	Until            time.Time
	OnlyFailures     bool
}

func (v *visit) historyFilter() (f historyFilter, ask manage.HistoryQuery, err error) {
	query := v.r.URL.Query()
	day, clock, _ := strings.Cut(query.Get("until"), "T")
	f = historyFilter{Day: day, Clock: cmp.Or(query.Get("at"), clock), Zone: query.Get("zone"), OnlyFailures: query.Has("failures")}
	if f.OnlyFailures {
		ask.Statuses = []monitor.Status{monitor.Down, monitor.Degraded}
	}
	if f.Day == "" && f.Clock == "" {
		return f, ask, nil
	}
	f.Until, err = form.ParseTime(strings.TrimSpace(f.Day+" "+f.Clock), f.Zone)
	if err != nil {
		return f, ask, refusal{http.StatusBadRequest, err.Error()}
	}
	ask.To = new(f.Until.Add(time.Minute))
	return f, ask, nil
}

type historyBody struct {
	historyFilter
	// Problem says why the time was not understood.
	Problem string
	Checks  []check
	Older   string
	Exports []choice
}

func checkHistory(v *visit, _ *serviceView) (*historyBody, error) {
	filter, ask, err := v.historyFilter()
	h := &historyBody{historyFilter: filter}
	if err != nil {
		h.Problem = sentence(err)
		return h, nil
	}
	for _, format := range []string{"CSV", "NDJSON", "Parquet"} {
		h.Exports = append(h.Exports, choice{Label: format, Link: linkWith(v.r.URL.Query(), "format", strings.ToLower(format))})
	}
	ask.Size, ask.Cursor = checksPerPage, v.r.URL.Query().Get("cursor")
	found, err := v.manage.History(v.ctx, v.who, v.name(), ask)
	if err != nil {
		return nil, err
	}
	// above is the time that the first row is held against to find a gap.
	above := time.Now()
	if cursor, err := monitor.ParseCursor(ask.Cursor, v.name()); err == nil {
		above = cursor.CheckedAt
	} else if ask.To != nil && ask.To.Before(above) {
		above = *ask.To
	}
	if h.OnlyFailures { // Time between failures is no gap.
		above = time.Time{}
	}
	h.Older = v.older(found.Next)
	h.Checks, err = v.withGaps(found.Items, above)
	return h, err
}

// older links to the page of a list that starts at cursor, if there is one.
func (v *visit) older(cursor string) string {
	if cursor == "" {
		return ""
	}
	return linkWith(v.r.URL.Query(), "cursor", cursor)
}

func export(v *visit) error {
	format := formats.Format(v.r.FormValue("format"))
	if !slices.Contains([]formats.Format{"csv", "ndjson", "parquet"}, format) {
		return refusal{http.StatusBadRequest, "the format is csv, ndjson or parquet"}
	}
	_, ask, err := v.historyFilter()
	if err != nil {
		return err
	}
	rows, err := v.manage.Export(v.ctx, v.who, v.name(), ask)
	if err != nil {
		return err
	}
	return formats.Download(v.ctx, v.w, v.log, v.name(), format, rows)
}
