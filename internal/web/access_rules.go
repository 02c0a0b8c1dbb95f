package web

import (
	"net/http"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

func accessRules(v *visit) error {
	rules, err := v.manage.AccessRules().List(v.ctx, v.who)
	if err != nil {
		return err
	}
	return v.show(http.StatusOK, "access", struct {
		frame
		Rules []*monitor.AccessRule
	}{v.frame("access", "Roles by rule"), rules})
}

func editAccessRule(v *visit) error {
	var draft *ruleDraft
	e, stored, err := collectionEditor(v, v.manage.AccessRules(), &monitor.AccessRule{Role: monitor.Viewer}, "/access", func() *monitor.AccessRule { return draft.rule() })
	if err != nil {
		return err
	}
	matches, err := v.matchOffer()
	if err != nil {
		return err
	}
	title := "Add a rule"
	if v.name() != "" {
		title = "Edit the rule " + stored.Name
		e.Remove = &removal{"/access/" + stored.Name + "/delete", "Delete", "Delete this rule? People lose the roles that it gives them at once."}
	}
	draft = ruleDraftOf(stored)
	e.frame, e.Form = v.frame("access", title), draft.form(matches)
	e.stored = func() *form.Form { return ruleDraftOf(stored).form(matches) }
	return v.edit(e)
}

func deleteAccessRule(v *visit) error {
	return v.removed(v.manage.AccessRules().Delete(v.ctx, v.who, v.name(), manage.AnyVersion), "/access", "The rule is deleted.")
}

// Whom a rule is for.
const forSubjects, forClaim, forEveryone = "subjects", "claim", "everyone"

type ruleDraft struct {
	monitor.AccessRule
	whom string
}

func ruleDraftOf(r *monitor.AccessRule) *ruleDraft {
	switch {
	case r.Everyone:
		return &ruleDraft{*r, forEveryone}
	case r.Claim != "":
		return &ruleDraft{*r, forClaim}
	default:
		return &ruleDraft{*r, forSubjects}
	}
}

func (d *ruleDraft) rule() *monitor.AccessRule {
	r := &monitor.AccessRule{Name: d.Name, Role: d.Role, Match: d.Match, Everyone: d.whom == forEveryone}
	switch d.whom {
	case forSubjects:
		r.Subjects = d.Subjects
	case forClaim:
		r.Claim, r.Value = d.Claim, d.Value
	}
	return r
}

func (d *ruleDraft) form(matches matchOffer) *form.Form {
	return &form.Form{Sections: []*form.Section{
		{Fields: fields{
			nameField(&d.Name).Example("payments-team"),
			form.Choice("role", "Role", (*string)(&d.Role), form.Option{Value: string(monitor.Viewer), Label: "Viewer"},
				form.Option{Value: string(monitor.Responder), Label: "Responder"}, form.Option{Value: string(monitor.Owner), Label: "Owner"}).
				Full().Explain("A responder may also acknowledge, write notes, silence and resend. An owner may also edit."),
			form.Choice("whom", "For", &d.whom, form.Option{Value: forSubjects, Label: "Some people"},
				form.Option{Value: forClaim, Label: "A group of the identity provider"}, form.Option{Value: forEveryone, Label: "Everyone"}).Full(),
		}},
		{When: "whom=" + forSubjects, Fields: fields{form.Lines("subjects", "Their sign-in names", &d.Subjects).Explain("One on each line.")}},
		{When: "whom=" + forClaim, Fields: fields{
			form.Text("claim", "Claim", &d.Claim).Code().Example("groups"),
			form.Text("value", "Which is, or contains", &d.Value).Code().Example("oncall"),
		}},
		matches.section(&d.Match),
	}}
}
