package form_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

func formOf(fields ...*form.Field) *form.Form {
	return &form.Form{Sections: []*form.Section{{Fields: fields}}}
}

func TestTextIsReadAsPeopleTypeIt(t *testing.T) {
	got := monitor.Service{Name: "kept", Title: "cleared", Public: true}
	f := formOf(
		form.Text("name", "", &got.Name).Fix(true), form.Text("title", "", &got.Title), form.Tick("public", "", &got.Public),
		form.Duration("interval", "", &got.Interval), form.Lines("conditions", "", &got.Conditions),
		form.List("locations", "", &got.Locations), form.Pairs("headers", "", &got.Headers), form.Verbatim("body", "", &got.Body),
	)
	understood := f.Read(url.Values{
		"name": {"renamed"}, "interval": {" 1d "}, "conditions": {"a == 1\r\n\r\n b == 2 \r\n"}, "locations": {"eu,  us,"},
		"headers": {"Host: a:8080\r\n\r\nX-Key:pa$word"}, "body": {" query($id: ID)\r\n"},
	})
	want := monitor.Service{
		Name: "kept", Interval: monitor.Duration(monitor.Day), Conditions: []string{"a == 1", "b == 2"}, Locations: []string{"eu", "us"},
		Headers: map[string]string{"Host": "a:8080", "X-Key": "pa$word"}, Body: " query($id: ID)\n",
	}
	if diff := cmp.Diff(want, got); diff != "" || !understood {
		t.Errorf("understood: %v\n%s", understood, diff)
	}
}

func TestAnUntouchedBodyKeepsItsCarriageReturns(t *testing.T) {
	body := "PING\r\n"
	if formOf(form.Verbatim("body", "", &body)).Read(url.Values{"body": {"PING\r\n"}}); body != "PING\r\n" {
		t.Errorf("the body became %q", body)
	}
}

func TestTextThatIsNotUnderstoodStaysWithTheCause(t *testing.T) {
	for _, c := range []struct {
		field       *form.Field
		typed, want string
	}{
		{form.Duration("k", "", new(monitor.Duration)), "30", "not a duration"},
		{form.Number("k", "", new(int)), "-1", "whole number"},
		{form.Pairs("k", "", new(map[string]string)), "A: 1\n\nsecret", "line 3 has no colon"},
		{form.Pairs("k", "", new(map[string]string)), "A: 1\nA: 2", "line 2 repeats"},
		{form.Zone("k", "", new(string)), "Local", "not a time zone"},
		{form.Time("k", "", new(time.Time), new(string)), "tomorrow", "give a date"},
	} {
		if formOf(c.field).Read(url.Values{"k": {c.typed}}) || !strings.Contains(c.field.Problem, c.want) || c.field.Value() != c.typed {
			t.Errorf("%q came back as %q with the problem %q, want %q", c.typed, c.field.Value(), c.field.Problem, c.want)
		}
	}
}

func TestATimeIsReadInTheZoneThatCameWithIt(t *testing.T) {
	var w monitor.Window
	formOf(form.Text("timezone", "", &w.Timezone), form.Time("start", "", &w.Start, &w.Timezone)).
		Read(url.Values{"timezone": {"Europe/Berlin"}, "start": {"2027-07-01T10:45"}})
	if want := time.Date(2027, 7, 1, 8, 45, 0, 0, time.UTC); !w.Start.Equal(want) {
		t.Errorf("got %v, want %v", w.Start, want)
	}
}

func TestAProblemLandsBesideTheFieldThatItIsAbout(t *testing.T) {
	var text string
	after, warn, tls := form.Text("alert.after-failures", "", &text), form.Text("warn", "", &text), form.Text("tls.ca", "", &text)
	f := formOf(after, warn, tls)
	f.Report("alert.afterFailures", "one")
	f.Report("warn[1]", "two")
	f.Report("tls.cart", "three")
	if after.Problem != "one" || warn.Problem != "two" || tls.Problem != "" || !cmp.Equal(f.Problems, []string{"tls.cart: three"}) {
		t.Errorf("got %q, %q, %q and %q", after.Problem, warn.Problem, tls.Problem, f.Problems)
	}
}

func TestACollisionShowsTheSavedValuesInTheFormsWords(t *testing.T) {
	fields := func(public bool, kind string) []*form.Field {
		return []*form.Field{
			form.Tick("public", "", &public), form.Tick("private", "", new(!public)), form.Text("same", "", new("same")),
			form.Choice("kind", "", &kind, form.Option{Value: "a", Label: "Once"}, form.Option{Value: "b", Label: "Often"}),
		}
	}
	mine := fields(false, "a")
	formOf(mine...).Merge("", formOf(fields(true, "b")...))
	for i, want := range []string{"a tick", "no tick", "", "Often"} {
		if got := mine[i]; got.Theirs != want || got.Differs != (want != "") {
			t.Errorf("%s shows %q (differs: %v), want %q", got.Key, got.Theirs, got.Differs, want)
		}
	}
}
