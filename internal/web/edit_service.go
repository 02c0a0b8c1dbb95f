package web

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/web/form"
	"github.com/tocsin/tocsin/internal/web/page"
)

var errNoAddress = atField("url", "give the address to check, such as https://example.org/health")

func editService(v *visit) error {
	defaults := v.config().Defaults
	svc := &monitor.Service{Alert: monitor.Alert{Channels: defaults.Alert.Channels}}
	e := &editor{Back: "/", TestLabel: "Test now"}
	title := "Add a service"
	if v.name() != "" {
		stored, err := v.manage.ServiceToEdit(v.ctx, v.who, v.name())
		if err != nil {
			return err
		}
		// A stored service that leaves a key out gets the built-in value.
		svc, defaults, title = stored.Service, monitor.Service{}, "Edit "+page.Isolate(stored.Label())
		e.meta, e.Warnings = svc.Meta, stored.Warnings
		e.Version, e.Back, e.Rename = svc.Meta.Version, v.serviceRoute(""), v.serviceRoute("/rename")
		e.Remove = &removal{v.serviceRoute("/archive"), "Archive",
			"Archive this service? Its checks and alerts stop, and its members no longer see it. Its history stays, and you can restore it from Archived services."}
	}
	rotations, channels, err := v.targets()
	if err != nil {
		return err
	}
	offer := serviceOffer{defaults: &defaults, admin: v.may().Aliases, public: v.may().Publish || svc.Public}
	offer.groups, err = v.manage.Groups(v.ctx, v.who)
	if err != nil {
		return err
	}
	offer.channels = slices.Concat(channels, rotations)

	draft := draftOf(svc)
	if v.posted() {
		e.reshaped = draft.arrangeSteps(v.r.PostForm)
	}
	e.frame, e.Form = v.frame("services", title), draft.form(offer)
	e.stored = func() *form.Form { return draftOf(svc).form(offer) }
	e.save = func(version int64) error {
		if draft.kind == probed && draft.URL == "" {
			return errNoAddress
		}
		return v.saveService(draft.service(), version)
	}
	e.test = func() (*trial, error) {
		if draft.kind == pushed {
			return nil, refusal{http.StatusBadRequest, "only a service with an address can be tested"}
		} else if draft.URL == "" {
			return nil, errNoAddress
		}
		result, seen, err := v.manage.TestService(v.ctx, v.who, draft.service())
		if err != nil {
			return nil, err
		}
		warnings, err := v.manage.Warnings(v.ctx, draft.service())
		return &trial{&result, seen, warnings}, err
	}
	e.replay = func() ([]string, error) { return v.replayService(draft.service()) }
	return v.edit(e)
}

func (v *visit) replayService(svc *monitor.Service) ([]string, error) {
	replayed, err := v.manage.PreviewService(v.ctx, v.who, svc)
	var said []string
	if replayed.Replayed {
		said = []string{fmt.Sprintf("Outages announced in the last 30 days: %d with these settings, and %d with the saved ones.", replayed.After, replayed.Before)}
	}
	for _, effect := range replayed.Effects() {
		said = append(said, effect+".")
	}
	return said, err
}

func (v *visit) saveService(svc *monitor.Service, version int64) (err error) {
	if beat := svc.Heartbeat; beat != nil && beat.Token == "" {
		beat.Token = secret.Text(rand.Text())
	}
	var saved manage.Service
	if v.name() == "" {
		saved, err = v.manage.CreateService(v.ctx, v.who, svc)
	} else {
		saved, err = v.manage.UpdateService(v.ctx, v.who, svc, version)
	}
	if err != nil {
		return err
	}
	route := "/services/" + saved.Name
	if beat := svc.Heartbeat; beat != nil && beat.Token != manage.Mask {
		return v.reveal(nil, route, "Saved. Have the job call this address. It is not shown again.", v.site().URL(v.r, "/ping/"+url.PathEscape(string(beat.Token))))
	}
	return v.done(nil, route, "Saved.")
}

// The kinds of service that the form tells apart.
const (
	probed = "url"
	pushed = "heartbeat"
)

// serviceDraft is a service with its optional parts laid out for fields to point to.
type serviceDraft struct {
	monitor.Service
	kind   string
	follow bool
	beat   monitor.Heartbeat
	tls    monitor.TLS
	oauth2 monitor.OAuth2
	family string
	steps  []*stepDraft
}

func draftOf(svc *monitor.Service) *serviceDraft {
	d := &serviceDraft{
		Service: *svc, kind: probed, follow: svc.FollowRedirects == nil || *svc.FollowRedirects,
		tls: *cmp.Or(svc.TLS, &monitor.TLS{}), oauth2: *cmp.Or(svc.OAuth2, &monitor.OAuth2{}),
	}
	d.family = strconv.Itoa(svc.IP)
	for _, step := range svc.Steps {
		d.steps = append(d.steps, draftOfStep(step))
	}
	if svc.Heartbeat != nil {
		d.kind, d.beat = pushed, *svc.Heartbeat
	}
	return d
}

func (d *serviceDraft) service() *monitor.Service {
	svc := d.Service
	// No tick means no channel, where nil would mean the config's default.
	svc.Alert.Channels = append([]string{}, svc.Alert.Channels...)
	if d.kind == pushed {
		beat := d.beat
		if beat.Cron == "" {
			beat.Timezone = ""
		}
		job := monitor.Service{
			Name: svc.Name, Title: svc.Title, Group: svc.Group, Labels: svc.Labels, Runbook: svc.Runbook, SLO: svc.SLO, Heartbeat: &beat,
			Alert: svc.Alert, DependsOn: svc.DependsOn, Public: svc.Public, Paused: svc.Paused, Aliases: svc.Aliases,
		}
		if svc.Heartbeat != nil {
			job.Interval = svc.Interval
		}
		return &job
	}
	svc.Heartbeat, svc.FollowRedirects, svc.TLS, svc.OAuth2 = nil, nil, unlessEmpty(d.tls), unlessEmpty(d.oauth2)
	if !d.follow {
		svc.FollowRedirects = new(false)
	}
	svc.IP, _ = strconv.Atoi(d.family) // With no choice made, it is either.
	svc.Steps = nil
	for _, step := range d.steps {
		svc.Steps = append(svc.Steps, step.step())
	}
	return &svc
}

func unlessEmpty[T any](part T) *T {
	if reflect.ValueOf(part).IsZero() {
		return nil
	}
	return &part
}
