package web

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

type writtenDraft struct {
	monitor.Heading
	impact, stage, text string
}

// editWritten posts an incident, or edits the heading of the one in the path.
func editWritten(v *visit) error {
	isNew := v.r.PathValue("id") == ""
	draft := &writtenDraft{impact: string(monitor.ImpactMinor), stage: string(monitor.Investigating)}
	e, title := &editor{Back: statusPagesRoute}, "Post an incident"
	if !isNew {
		stored, err := v.manage.WrittenToEdit(v.ctx, v.who, v.id("id"))
		if err != nil {
			return err
		}
		draft.Heading, draft.impact, title = stored.Heading, string(stored.Impact), "Edit the incident"
		e.Remove = &removal{fmt.Sprint("/written-incidents/", stored.ID, "/delete"), "Delete", "Take this incident and its updates off the status pages?"}
	}
	services, err := v.manage.Postable(v.ctx, v.who)
	if err != nil && (isNew || !errors.Is(err, manage.ErrForbidden)) { // Its services may no longer be public.
		return err
	}
	pages, err := v.manage.PageLinks(v.ctx, v.who)
	if err != nil {
		return err
	}
	e.frame, e.Form = v.frame("status-pages", title), draft.form(isNew, services, pages)
	e.save = func(int64) error {
		draft.Impact = monitor.Impact(draft.impact)
		written, err := v.saveWritten(isNew, draft)
		if err != nil {
			return err
		}
		return v.done(nil, writtenRoute(written.ID), "The incident is on the status pages.")
	}
	return v.edit(e)
}

func (v *visit) saveWritten(isNew bool, d *writtenDraft) (manage.Written, error) {
	if isNew {
		return v.manage.PostIncident(v.ctx, v.who, d.Heading, monitor.Update{Stage: monitor.Stage(d.stage), Text: d.text})
	}
	return v.manage.EditWritten(v.ctx, v.who, v.id("id"), d.Heading)
}

func (d *writtenDraft) form(isNew bool, services []*manage.Entry, pages []manage.PageLink) *form.Form {
	var impacts, stages, affected, shownOn []form.Option
	for _, impact := range monitor.Impacts() {
		impacts = append(impacts, form.Option{Value: string(impact), Label: impact.Word()})
	}
	for _, stage := range monitor.Stages() {
		stages = append(stages, form.Option{Value: string(stage), Label: stage.Word()})
	}
	for _, e := range services {
		affected = append(affected, form.Option{Value: e.Name, Label: e.Label})
	}
	for _, link := range pages {
		shownOn = append(shownOn, form.Option{Value: link.Name, Label: link.Label})
	}
	what := fields{
		form.Text("title", "Title", &d.Title).Full().Require().Example("Payments are slow"),
		form.Choice("impact", "Impact", &d.impact, impacts...).Full().
			Explain("Minor shows its services as degraded, and major or critical as down. No uptime figure changes."),
	}
	if isNew {
		text := form.Verbatim("text", "What is happening", &d.text).Require().Explain("Markdown, up to 5,000 characters. Subscribers get it by mail.")
		text.Mono = false
		what = append(what, form.Choice("status", "Status", &d.stage, stages...).Full(), text)
	}
	where := fields{form.Choices("services", "Services", &d.Services, affected).Example("No service is public.")}
	if len(affected) > mostTicks {
		where[0] = form.List("services", "Services", &d.Services).Code().Full()
	}
	where[0].Explain("It is on each page that shows one of them. With none, which is for admins, it is on every page.")
	if len(shownOn)+len(d.Pages) > 0 {
		where = append(where, form.Choices("pages", "Only on these pages", &d.Pages, shownOn))
	}
	return &form.Form{Sections: []*form.Section{{Fields: what}, {Title: "What it affects", Fields: where}}}
}

func writtenRoute(id int64) string { return fmt.Sprint(statusPagesRoute, "#written-", id) }

// typedText has the line breaks that were typed. Browsers send each as CRLF.
func (v *visit) typedText() string {
	return strings.ReplaceAll(v.r.PostFormValue("text"), "\r\n", "\n")
}

func postUpdate(v *visit) error {
	update := monitor.Update{Stage: monitor.Stage(v.r.PostFormValue("status")), Text: v.typedText()}
	_, err := v.manage.PostUpdate(v.ctx, v.who, v.id("id"), update, monitor.Impact(v.r.PostFormValue("impact")))
	return v.done(err, writtenRoute(v.id("id")), "The update is posted.")
}

func correctUpdate(v *visit) error {
	_, err := v.manage.CorrectUpdate(v.ctx, v.who, v.id("id"), v.id("update"), v.typedText())
	return v.done(err, writtenRoute(v.id("id")), "The text is corrected.")
}

func deleteWritten(v *visit) error {
	return v.removed(v.manage.DeleteWritten(v.ctx, v.who, v.id("id")), statusPagesRoute, "The incident is deleted.")
}
