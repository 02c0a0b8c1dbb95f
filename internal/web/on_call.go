package web

import (
	"net/http"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

type onCallView struct {
	frame
	Rotations []manage.OnCall
	// Routes and Warnings are for admins.
	Routes   []*monitor.Route
	Warnings map[string][]string
}

func onCall(v *visit) (err error) {
	var view onCallView
	view.Rotations, err = v.manage.OnCall(v.ctx, v.who)
	if err == nil && v.may().Channels {
		view.Routes, err = v.manage.Routes().List(v.ctx, v.who)
	}
	if err == nil && v.may().Channels {
		view.Warnings, err = v.manage.RouteWarnings(v.ctx, v.who)
	}
	if err != nil {
		return err
	}
	view.frame = v.frame("on-call", "On call")
	return v.show(http.StatusOK, "on-call", view)
}

// targets are what an alert can go to: the rotations, and then the channels.
func (v *visit) targets() (rotations, channels []form.Option, _ error) {
	onCall, err := v.manage.OnCall(v.ctx, v.who)
	if err != nil {
		return nil, nil, err
	}
	for _, r := range onCall {
		rotations = append(rotations, form.Option{Value: r.Name, Label: r.Name + " (rotation)"})
	}
	list, err := v.manage.Channels(v.ctx, v.who)
	for _, c := range list {
		channels = append(channels, form.Option{Value: c.Name, Label: c.Name})
	}
	return rotations, channels, err
}

// collectionEditor begins the form for the definition in the path, or for a new one, which
// is then blank. Saving leads back to a page. The caller sets the editor's Form and stored.
func collectionEditor[T any](v *visit, of manage.Collection[T], blank *T, back string, draft func() *T) (e *editor, stored *T, err error) {
	e = &editor{Back: back}
	stored, e.meta, err = of.ToEdit(v.ctx, v.who, v.name(), blank)
	e.Version = e.meta.Version
	e.save = func(version int64) (err error) {
		if v.name() == "" {
			_, err = of.Create(v.ctx, v.who, draft())
		} else {
			_, err = of.Update(v.ctx, v.who, draft(), version)
		}
		if err != nil {
			return err
		}
		return v.done(nil, back, "Saved.")
	}
	return e, stored, err
}
