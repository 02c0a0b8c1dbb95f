package web

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

// stepDraft is a step of a flow, laid out for fields to point to.
type stepDraft struct {
	monitor.Step
	follow string
}

func draftOfStep(step monitor.Step) *stepDraft {
	d := &stepDraft{Step: step}
	if step.FollowRedirects != nil {
		d.follow = strconv.FormatBool(*step.FollowRedirects)
	}
	return d
}

func (d *stepDraft) step() monitor.Step {
	step := d.Step
	step.FollowRedirects = nil
	if follow, err := strconv.ParseBool(d.follow); err == nil {
		step.FollowRedirects = &follow
	}
	return step
}

func stepNames(steps []monitor.Step) string {
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = step.Name
	}
	return strings.Join(names, ", ")
}

func (d *serviceDraft) stepSections(when string) (sections []*form.Section) {
	for i, step := range d.steps {
		section := &form.Section{Title: fmt.Sprint("Step ", i+1), When: when, Anchor: stepAnchor(i), Fields: step.fields(i)}
		if i > 0 {
			section.Buttons = []form.Button{{Name: arrangeKey, Value: fmt.Sprint("raise ", i), Label: "Move up", Anchor: stepAnchor(i - 1)}}
		}
		section.Buttons = append(section.Buttons, form.Button{Name: arrangeKey, Value: fmt.Sprint("remove ", i), Label: "Remove", Anchor: "steps"})
		sections = append(sections, section)
	}
	last := &form.Section{
		Title: "Steps", When: when, Anchor: "steps",
		Hint: "A flow makes several requests in turn, such as signing in and reading a page. They share their cookies and one timeout.",
	}
	if len(d.steps) < monitor.MaxSteps {
		last.Buttons = []form.Button{{Name: arrangeKey, Value: "add", Label: "Add a step", Anchor: stepAnchor(len(d.steps))}}
	}
	return append(sections, last)
}

func (d *stepDraft) fields(i int) fields {
	key := stepKey(i)
	all := fields{
		form.Text(key+"name", "Name", &d.Name).Example("sign-in"),
		form.Text(key+"method", "Method", &d.Method).Code().Example("GET"),
		form.Text(key+"url", "Address", &d.URL).Code().Full().Example("/login").Explain("Relative to the service's. Here, in a header and in the body, [STORE].token stands for a stored value."),
		form.Pairs(key+"headers", "Headers", &d.Headers).Example("Authorization: Bearer [STORE].token").Half(),
		form.Verbatim(key+"body", "Body", &d.Body).Example("user=probe&password=…").Half(),
		form.Lines(key+"conditions", "Passes when", &d.Conditions).Code().Example("[STATUS] == 200").Explain("With none, it needs a 2xx."),
		form.Pairs(key+"store", "Store for later steps", &d.Store).Example("token: [BODY].token").Half().Explain("From [BODY].path, [HEADER].name or regex(…)."),
		form.Lines(key+"warn", "Degraded unless", &d.Warn).Code().Example("[RESPONSE_TIME] < 500"),
		form.Choice(key+"follow-redirects", "Follow redirects", &d.follow,
			form.Option{Label: "As the service does"}, form.Option{Value: "true", Label: "Yes"}, form.Option{Value: "false", Label: "No"}),
		form.Text(key+"username", "User, for Basic or Digest", &d.Username).Code(),
		form.Password(key+"password", "Password", &d.Password),
		form.Tick(key+"always", "Run it even after an earlier step has failed", &d.Always).Full(),
	}
	for _, field := range all {
		field.Part = fmt.Sprint("Step ", i+1)
	}
	return all
}

// arrangeSteps gives the draft as many steps as were sent, after doing to those what a
// button asked for. It reports whether one did.
func (d *serviceDraft) arrangeSteps(sent url.Values) (asked bool) {
	rows := cutSteps(sent, "name")
	if version := sent.Get("version"); d.Meta.Version > 0 && version != strconv.FormatInt(d.Meta.Version, 10) {
		rows = append(rows, d.stepsAddedMeanwhile(sent.Get("opened"), rows)...)
	}
	rows = arrange(rows, sent.Get(arrangeKey), url.Values{"name": {""}, "follow-redirects": {""}})
	stored := d.Steps
	d.steps = nil
	for _, row := range rows {
		// What a form cannot show, such as a carriage return, stays with the step of that name.
		var step monitor.Step
		if n := slices.IndexFunc(stored, func(s monitor.Step) bool { return s.Name == row.Get("name") }); n >= 0 {
			step = stored[n]
		}
		d.steps = append(d.steps, draftOfStep(step))
	}
	putSteps(sent, rows)
	return sent.Has(arrangeKey)
}

// stepsAddedMeanwhile lists the stored steps that the form never showed, since someone else
// has saved them. Without them, saving over a collision would take them away unseen.
func (d *serviceDraft) stepsAddedMeanwhile(opened string, sent []url.Values) (rows []url.Values) {
	shown, _ := url.ParseQuery(opened) // Without any, no step was shown.
	stored := (&form.Form{Sections: d.stepSections("")}).Values()
	for i, step := range d.Steps {
		isSent := slices.ContainsFunc(sent, func(row url.Values) bool { return row.Get("name") == step.Name })
		if !isSent && !shown.Has(stepKey(i)+"name") {
			rows = append(rows, valuesOfStep(stored, i))
		}
	}
	return rows
}
