package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

type windowRow struct {
	*monitor.Window
	// From and To are the next occurrence, or the last if Over.
	From, To     time.Time
	Active, Over bool
}

func maintenance(v *visit) error {
	windows, err := v.manage.Windows(v.ctx, v.who)
	if err != nil {
		return err
	}
	silences, err := v.manage.Silences(v.ctx, v.who)
	if err != nil {
		return err
	}
	rights, err := v.manage.Rights(v.ctx, v.who)
	if err != nil {
		return err
	}
	var coming, over []windowRow
	now := time.Now()
	for _, w := range windows {
		if from, to, ok := w.Next(now); ok {
			coming = append(coming, windowRow{Window: w, From: from, To: to, Active: !from.After(now)})
		} else {
			over = append(over, windowRow{Window: w, From: from, To: to, Over: true})
		}
	}
	slices.SortStableFunc(coming, func(a, b windowRow) int { return a.From.Compare(b.From) })
	return v.show(http.StatusOK, "maintenance", struct {
		frame
		Windows  []windowRow
		Silences []monitor.Silence
		Rights   manage.Rights
	}{v.frame("maintenance", "Maintenance"), append(coming, over...), silences, rights})
}

func deleteWindow(v *visit) error {
	return v.removed(v.manage.DeleteWindow(v.ctx, v.who, v.name(), manage.AnyVersion), "/maintenance", "The window is deleted.")
}
