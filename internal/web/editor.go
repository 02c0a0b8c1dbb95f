package web

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

// editor is the form for a definition, new or stored.
type editor struct {
	frame
	Form *form.Form
	// Version is the one that the person is editing, and 0 for a new definition.
	Version int64
	// Back is where Cancel leads.
	Back   string
	Remove *removal
	// Rename is the route of the form that changes its name.
	Rename    string
	TestLabel string
	// Opened is the fingerprint of the form at Version.
	Opened string
	// Channel is set on a stored channel's form.
	Channel *channelRow
	// Archived is the name of a service to restore instead.
	Archived string

	// Warnings are those of the stored definition.
	Warnings []string
	// Collided is set if someone else has saved meanwhile, and Theirs is what they changed.
	Collided bool
	Theirs   []form.Change
	Trial    *trial

	// meta is the stored definition's, and zero for a new one.
	meta monitor.Meta
	// stored builds the form of what is stored now.
	stored func() *form.Form
	// save stores what Form read, and ends the request if that worked.
	save func(version int64) error
	test func() (*trial, error)
	// replay says what Form would have made of the past.
	replay func() ([]string, error)
	// reshaped is set if the post only asked for another set of fields.
	reshaped bool
}

// removal is the button that removes a definition, with the question that it asks.
type removal struct{ Route, Label, Question string }

// trial is the outcome of "test now".
type trial struct {
	// Result is nil for a channel's.
	Result   *monitor.Result
	Evidence *monitor.Evidence
	Warnings []string
}

// edit shows the form, or tests or saves what was posted. Whatever stands in the
// way, the form comes back as it was typed.
func (v *visit) edit(e *editor) error {
	if !v.posted() {
		if err := manage.Changeable(e.meta, manage.AnyVersion); err != nil {
			return err
		}
		e.Opened = e.Form.Fingerprint()
		return v.show(http.StatusOK, "editor", e)
	}
	latest := e.Version
	read, err := strconv.ParseInt(v.r.PostFormValue("version"), 10, 64)
	if err != nil || (read < 1 && latest > 0) {
		return errForged
	}
	e.Version, e.Opened = read, v.r.PostFormValue("opened")
	replaying := v.r.PostForm.Has("replay") && e.replay != nil
	testing := v.r.PostForm.Has("test") && e.test != nil || replaying

	if e.reshaped {
		e.Form.Read(v.r.PostForm)
		return v.show(http.StatusOK, "editor", e)
	}

	status := http.StatusBadRequest
	if e.Form.Read(v.r.PostForm) {
		switch {
		case replaying:
			e.Form.Tried, err = e.replay()
		case testing:
			e.Trial, err = e.test()
		default:
			err = e.save(read)
		}
		if err == nil && !testing {
			return nil
		}
		status = statusOf(err)
		if err != nil && status >= 500 {
			v.log.ErrorContext(v.ctx, "a form failed", "route", v.r.Pattern, "error", err)
			err = errors.New("the server could not do this, and its log says why")
		}
		e.explain(err, latest)
	}
	// A test that fails has still done its job.
	if testing {
		status = http.StatusOK
	}
	return v.show(status, "editor", e)
}

func (e *editor) explain(err error, latest int64) {
	invalid, isInvalid := errors.AsType[*manage.InvalidError](err)
	archived, isArchived := errors.AsType[*manage.ArchivedError](err)
	switch {
	case isInvalid:
		for _, problem := range invalid.Problems {
			e.Form.Report(problem.Key, problem.Message)
		}
	case errors.Is(err, manage.ErrStale):
		// Having seen the differences, the person may save over them.
		e.Theirs = e.Form.Merge(e.Opened, e.stored())
		e.Collided, e.Version, e.Opened = true, latest, e.stored().Fingerprint()
	case isArchived:
		e.Archived = archived.Name
		e.Form.Report("name", "an archived service has this name")
	case err != nil:
		e.Form.Report("", sentence(err))
	}
}

// nameField can be filled in once.
func nameField(name *string) *form.Field {
	return form.Text("name", "Name", name).Code().Require().Fix(*name != "").
		Explain("Lower-case letters, digits, - and _.")
}
