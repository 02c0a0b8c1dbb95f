package web

import (
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

const checksPerPage = 50

type historyBody struct {
	Checks       []check
	Until, Zone  string
	OnlyFailures bool
	Older        string
}

func checkHistory(v *visit, s *serviceView) (*historyBody, error) {
	query := v.r.URL.Query()
	h := &historyBody{Until: query.Get("until"), Zone: query.Get("zone"), OnlyFailures: query.Has("failures")}
	ask := manage.HistoryQuery{Size: checksPerPage, Cursor: query.Get("cursor")}
	// above is the time that the first row is held against to find a gap.
	above := time.Now()
	if h.Until != "" {
		minute, err := form.ParseTime(h.Until, h.Zone)
		if err != nil {
			return nil, refusal{http.StatusBadRequest, err.Error()}
		}
		if ask.To = new(minute.Add(time.Minute)); ask.To.Before(above) {
			above = *ask.To
		}
	}
	if cursor, err := monitor.ParseCursor(ask.Cursor, v.name()); err == nil {
		above = cursor.CheckedAt
	}
	validity := s.Service.Validity()
	if h.OnlyFailures {
		// Time between failures is no gap.
		ask.Statuses, validity = []monitor.Status{monitor.Down, monitor.Degraded}, math.MaxInt64
	}
	found, err := v.manage.History(v.ctx, v.who, v.name(), ask)
	h.Checks, h.Older = withGaps(found.Items, above, validity), v.older(found.Next)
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
	rows, err := v.manage.Export(v.ctx, v.who, v.name(), manage.HistoryQuery{})
	if err != nil {
		return err
	}
	return formats.Download(v.ctx, v.w, v.log, v.name(), format, rows)
}
