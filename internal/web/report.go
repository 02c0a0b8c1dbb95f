package web

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/history/report"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
	"github.com/tocsin/tocsin/internal/web/page"
)

// reportPage is the form, or the report itself once that has asked for a format.
func reportPage(v *visit) error {
	query := v.r.URL.Query()
	format := query.Get("format")
	if format == "" {
		return reportForm(v)
	}
	contentType := map[string]string{"html": "text/html; charset=utf-8", "csv": "text/csv; charset=utf-8", "json": "application/json"}[format]
	zone, err := monitor.LoadZone(query.Get("timezone"))
	if err != nil || contentType == "" {
		return refusal{http.StatusBadRequest, cmp.Or(err, errors.New("the format is html, csv or json")).Error()}
	}
	q := report.Query{Group: query.Get("group"), Service: strings.TrimSpace(query.Get("service"))}
	if query.Get("from")+query.Get("to") == "" {
		q.From, q.To, err = report.ParseMonth(query.Get("month"), zone)
	} else {
		var unread error
		q.From, unread = form.ParseTime(query.Get("from"), zone.String())
		q.To, err = form.ParseTime(query.Get("to"), zone.String())
		err = cmp.Or(unread, err)
	}
	if err != nil {
		return refusal{http.StatusBadRequest, err.Error()}
	}
	r, err := v.manage.Report(v.ctx, v.who, q)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := r.Write(&file, format); err != nil {
		return err
	}
	disposition := "attachment"
	if format == "html" && !query.Has("download") {
		disposition = "inline"
	}
	page.Protect(v.w.Header(), "default-src 'none'; style-src 'unsafe-inline'; img-src 'self'; frame-ancestors 'none'")
	v.w.Header().Set("Content-Type", contentType)
	v.w.Header().Set("Content-Disposition", fmt.Sprintf(`%s; filename="availability-%s.%s"`, disposition, q.From.Format(time.DateOnly), format))
	_, _ = file.WriteTo(v.w) // The browser may have hung up.
	return nil
}

func reportForm(v *visit) error {
	groups, err := v.manage.Groups(v.ctx, v.who)
	if err != nil {
		return err
	}
	now := time.Now()
	return v.show(http.StatusOK, "report", struct {
		frame
		Groups         []string
		Month, Service string
	}{v.frame("report", "Report"), groups, now.AddDate(0, 0, -now.Day()).Format("2006-01"), v.r.URL.Query().Get("service")})
}

func correct(v *visit) error {
	svc, err := v.manage.Service(v.ctx, v.who, v.name())
	if err != nil {
		return err
	}
	if !v.may().Correct {
		return refusal{http.StatusForbidden, "only an admin may do this"}
	}
	c, zone := monitor.Correction{Service: svc.Name}, ""
	// A link from an incident brings its span, widened to the whole minutes that the form has.
	from, badFrom := time.Parse(time.RFC3339, v.r.URL.Query().Get("from"))
	to, badTo := time.Parse(time.RFC3339, v.r.URL.Query().Get("to"))
	if badFrom == nil && badTo == nil {
		c.From, c.To, zone = from.Truncate(time.Minute), to.Truncate(time.Minute).Add(time.Minute), "UTC"
	}
	e := &editor{Back: v.serviceRoute("/incidents"), frame: v.frame("services", "Correct the past of "+page.Isolate(svc.Label()))}
	e.Form = &form.Form{Sections: []*form.Section{{
		Hint: "The time counts as maintenance in every figure. Its checks stay as they are, reports list the correction with the figure without it, and it can be taken back.",
		Fields: fields{
			form.Zone("timezone", "Time zone", &zone).Full(),
			form.Time("from", "From", &c.From, &zone).Require(),
			form.Time("to", "To", &c.To, &zone).Require(),
			form.Text("reason", "Reason", &c.Reason).Full().Require().Explain("Whoever gets a report reads it."),
		},
	}}}
	e.save = func(int64) error {
		if now := time.Now(); c.To.After(now) && c.To.Sub(now) < time.Minute {
			c.To = now
		}
		if _, err := v.manage.Correct(v.ctx, v.who, c); err != nil {
			return err
		}
		return v.done(nil, e.Back, "That time now counts as maintenance.")
	}
	return v.edit(e)
}

func takeBackCorrection(v *visit) error {
	return v.removed(v.manage.TakeBackCorrection(v.ctx, v.who, v.name(), v.id("id")), v.serviceRoute("/incidents"), "The correction is taken back.")
}
