package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
)

// serviceView is the head that all of a service's tabs share.
type serviceView struct {
	frame
	manage.ServiceRights
	// Rights is read only if there are silences.
	Rights   manage.Rights
	Service  manage.Service
	Now      manage.Standing
	Look     page.Look
	Silences []monitor.Silence
	// Route is that of the service's first tab.
	Route string
	Tab   string
	// Body is the tab's own.
	Body any
}

// LocationLooks says how the service looks from each location, if it has several.
func (s *serviceView) LocationLooks() (looks []choice) {
	if len(s.Service.Locations) < 2 {
		return nil
	}
	for _, location := range s.Service.Locations {
		look := page.Unknown
		for _, seen := range s.Now.State.Locations {
			if seen.Location == location && time.Since(time.UnixMicro(seen.CheckedAt)) <= s.Service.Validity() {
				look = page.LookOf(seen.Status)
			}
		}
		looks = append(looks, choice{Label: location, Look: look})
	}
	return looks
}

// tab makes the handler of the page of that name, whose body load reads.
func tab[T any](name string, load func(*visit, *serviceView) (T, error)) handler {
	return func(v *visit) (err error) {
		s := &serviceView{Route: v.serviceRoute(""), Tab: name}
		s.Service, err = v.manage.Service(v.ctx, v.who, v.name())
		if err != nil {
			return err
		}
		s.Now, err = v.manage.Standing(v.ctx, v.who, v.name())
		if err != nil {
			return err
		}
		s.Silences, err = v.manage.Silences(v.ctx, v.who)
		if err != nil {
			return err
		}
		s.Silences = slices.DeleteFunc(s.Silences, func(silence monitor.Silence) bool {
			return silence.Service != v.name() && (silence.Group == "" || silence.Group != s.Service.Group)
		})
		if len(s.Silences) > 0 {
			s.Rights, err = v.manage.Rights(v.ctx, v.who)
			if err != nil {
				return err
			}
		}
		s.ServiceRights = s.Service.May
		s.Look = page.LookNow(s.Service.Service, s.Now.Status.Status, s.Now.Maintenance != nil)
		if v.part != "head" {
			s.Body, err = load(v, s)
			if err != nil {
				return err
			}
		}
		s.frame = v.frame("services", s.Look.Word()+": "+page.Isolate(s.Service.Label()))
		return v.show(http.StatusOK, name, s)
	}
}

func (v *visit) serviceRoute(rest string) string { return "/services/" + v.name() + rest }

func pauseService(paused bool) handler {
	return func(v *visit) error {
		text := "Checks run again."
		if paused {
			text = "Checks are paused."
		}
		_, err := v.manage.PauseService(v.ctx, v.who, v.name(), paused)
		return v.done(err, v.serviceRoute(""), text)
	}
}

func archiveService(v *visit) error {
	err := v.manage.ArchiveService(v.ctx, v.who, v.name(), manage.AnyVersion)
	return v.done(err, "/", "The service is archived, with its history. Archived services, below, can restore it.")
}

func restoreService(v *visit) error {
	_, err := v.manage.RestoreService(v.ctx, v.who, v.name())
	return v.done(err, v.serviceRoute(""), "The service is back.")
}

func silenceService(v *visit) error {
	svc, err := v.manage.Service(v.ctx, v.who, v.name())
	if err != nil {
		return err
	}
	length, err := monitor.ParseDuration(v.r.PostFormValue("for"))
	if err != nil {
		return refusal{http.StatusBadRequest, err.Error()}
	}
	silence := monitor.Silence{Service: svc.Name, Until: time.Now().Add(length.Std()), Comment: v.r.PostFormValue("comment")}
	if v.r.PostForm.Has("group") {
		silence.Service, silence.Group = "", svc.Group
	}
	_, err = v.manage.CreateSilence(v.ctx, v.who, silence)
	return v.done(err, v.serviceRoute(""), "Alerts are silenced. Checks go on.")
}

func endSilence(v *visit) error {
	err := v.manage.EndSilence(v.ctx, v.who, v.id("id"))
	return v.removed(err, ownRoute(v.r.FormValue("next")), "The silence has ended.")
}
