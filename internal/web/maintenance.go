package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
	"github.com/tocsin/tocsin/internal/web/page"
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

func editWindow(v *visit) (err error) {
	e := &editor{Back: "/maintenance"}
	stored, title := &monitor.Window{Services: v.r.URL.Query()["service"]}, "Plan maintenance"
	if v.name() != "" {
		if stored, err = v.manage.Window(v.ctx, v.who, v.name()); err != nil {
			return err
		}
		e.meta = stored.Meta
		title, e.Version = "Edit "+page.Isolate(cmp.Or(stored.Title, "maintenance")), stored.Meta.Version
		e.Remove, e.RemoveLabel = "/maintenance/"+stored.Name+"/delete", "Delete"
	}
	draft := windowDraftOf(stored)
	e.frame, e.Form = v.frame("maintenance", title), draft.form(v.may().HoldGroups)
	e.stored = func() *form.Form { return windowDraftOf(stored).form(v.may().HoldGroups) }
	e.save = func(version int64) (err error) {
		if v.name() == "" {
			_, err = v.manage.CreateWindow(v.ctx, v.who, draft.window())
		} else {
			_, err = v.manage.UpdateWindow(v.ctx, v.who, draft.window(), version)
		}
		if err != nil {
			return err
		}
		return v.done(nil, "/maintenance", "Saved.")
	}
	return v.edit(e)
}

type windowDraft struct {
	monitor.Window
	repeats string
}

func windowDraftOf(w *monitor.Window) *windowDraft {
	d := &windowDraft{*w, "no"}
	if w.Cron != "" {
		d.repeats = "yes"
	}
	// The browser fills an empty zone with its own, which would move a stored window.
	if w.Name != "" {
		d.Timezone = cmp.Or(d.Timezone, "UTC")
	}
	return d
}

func (d *windowDraft) form(admin bool) *form.Form {
	covers := fields{form.List("services", "Services", &d.Services).Code().Explain("Their names, with commas between.")}
	if admin {
		covers = append(covers, form.Lines("groups", "Groups", &d.Groups).Explain("One on each line. With neither services nor groups, it covers everything."))
	}
	return &form.Form{Sections: []*form.Section{
		{Fields: slices.Concat(
			fields{form.Text("title", "Title", &d.Title).Full().Example("Database upgrade").Explain("The status page shows it, unless the window names a private service, or a group with one.")},
			covers,
			fields{
				form.Duration("duration", "Lasts", &d.Duration).Require().Example("1h"),
				form.Text("timezone", "Time zone", &d.Timezone).Example("UTC"),
				form.Choice("repeats", "Happens", &d.repeats, form.Option{Value: "no", Label: "Once"}, form.Option{Value: "yes", Label: "On a schedule"}).Full(),
			},
		)},
		{When: "repeats=no", Fields: fields{form.Time("start", "Starts", &d.Start, &d.Timezone)}},
		{When: "repeats=yes", Fields: fields{
			form.Text("cron", "Starts by this cron schedule", &d.Cron).Code().Example("0 2 * * SUN").Explain("Minute, hour, day, month and weekday."),
		}},
	}}
}

func (d *windowDraft) window() *monitor.Window {
	w := d.Window
	if d.repeats == "yes" {
		w.Start = time.Time{}
	} else {
		w.Cron = ""
	}
	return &w
}

func deleteWindow(v *visit) error {
	return v.removed(v.manage.DeleteWindow(v.ctx, v.who, v.name(), manage.AnyVersion), "/maintenance", "The window is deleted.")
}
