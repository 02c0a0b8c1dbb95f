package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

type timelineView struct {
	frame
	manage.Timeline
	// At, Zone and Around are what the form holds.
	At, Zone, Around string
	Arounds          []string
	// Earlier and Later are the links to the spans beside this one.
	Earlier, Later string
}

func timeline(v *visit) (err error) {
	query := v.r.URL.Query()
	view := timelineView{At: query.Get("at"), Zone: query.Get("timezone"), Around: cmp.Or(query.Get("around"), "1h")}
	view.Arounds = []string{"15m", "1h", "6h", "1d", "7d"}
	if !slices.Contains(view.Arounds, view.Around) {
		view.Arounds = append(view.Arounds, view.Around)
	}
	around, err := monitor.ParseDuration(view.Around)
	at := time.Now()
	if err == nil && view.At != "" {
		at, err = form.ParseTime(view.At, view.Zone)
	}
	if err != nil {
		return refusal{http.StatusBadRequest, err.Error()}
	}
	view.Timeline, err = v.manage.Timeline(v.ctx, v.who, at, around.Std())
	if err != nil {
		return err
	}
	const layout = "2006-01-02T15:04:05"
	if view.At == "" {
		at = at.UTC()
		query.Del("timezone")
	} else {
		view.At = at.Format(layout)
	}
	view.Earlier, view.Later = linkWith(query, "at", at.Add(-2*around.Std()).Format(layout)), linkWith(query, "at", at.Add(2*around.Std()).Format(layout))
	view.frame = v.frame("timeline", "Timeline")
	return v.show(http.StatusOK, "timeline", view)
}
