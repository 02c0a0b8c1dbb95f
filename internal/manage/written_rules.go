package manage

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/tocsin/tocsin/internal/monitor"
)

// maxAffected bounds the services of a written incident, and its pages.
const maxAffected = 500

var errNotResponder = refuse(ErrForbidden, "only an admin, or a responder on all of its services, may change this incident")

// knowsWritten is true of an incident about one of the caller's services, or about a whole page that they know of.
func (s *accessScope) knowsWritten(h monitor.Heading) bool {
	return s.Admin || slices.ContainsFunc(h.Services, s.sees) ||
		len(h.Services) == 0 && (len(h.Pages) == 0 || slices.ContainsFunc(h.Pages, s.knowsPage))
}

func (s *accessScope) showWritten(w monitor.WrittenIncident) Written {
	shown := Written{w, s.mayChangeWritten(w.Heading) == nil}
	if !s.Admin {
		shown.Services = slices.DeleteFunc(slices.Clone(w.Services), func(name string) bool { return !s.sees(name) })
		shown.Pages = slices.DeleteFunc(slices.Clone(w.Pages), func(name string) bool { return !s.knowsPage(name) })
	}
	return shown
}

func (s *accessScope) mayChangeWritten(h monitor.Heading) error {
	// An archived service is nobody's, and must not lock the responders of the others out.
	beyond := func(name string) bool {
		svc := s.Services[name]
		return svc != nil && !svc.Meta.Archived && allow(s.role(name), monitor.Responder) != nil
	}
	switch {
	case !s.knowsWritten(h):
		return notFound(writtenKind)
	case len(h.Services) == 0 && needAdmin(s.Principal) != nil, slices.ContainsFunc(h.Services, beyond):
		return errNotResponder
	default:
		return nil
	}
}

// checkHeading accepts the services and pages that were named before, whatever has become of them.
func (s *accessScope) checkHeading(h, before monitor.Heading) error {
	if len(h.Services) == 0 && needAdmin(s.Principal) != nil {
		return refuse(ErrForbidden, "only an admin may post about a page as a whole: name services on which you are a responder")
	}
	if err := cmp.Or(checkNames("services", h.Services), checkNames("pages", h.Pages)); err != nil {
		return err
	}
	if err := s.needAll("services", h.Services, monitor.Responder); err != nil {
		return err
	}
	for _, name := range h.Services {
		if !onPage(&monitor.StatusPage{}, s.Services[name]) && !slices.Contains(before.Services, name) {
			return invalid("services", "%s is not public, so no page would show this", name)
		}
	}
	for _, name := range h.Pages {
		switch {
		case slices.Contains(before.Pages, name):
		case !s.knowsPage(name):
			return invalid("pages", "there is no status page %.60q", name)
		case !tellsOf(s.StatusPages[name], s.Catalog, h):
			return invalid("pages", "the page %s shows none of these services", name)
		}
	}
	if strings.TrimSpace(h.Title) == "" || strings.ContainsFunc(h.Title, unicode.IsControl) {
		return invalid("title", "give a title of one line")
	}
	return cmp.Or(checkText("title", h.Title, monitor.MaxWrittenTitle), checkImpact(h.Impact))
}

func checkNames(key string, names []string) error {
	switch {
	case len(names) > maxAffected:
		return invalid(key, "name at most %d", maxAffected)
	case len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names):
		return invalid(key, "one is listed twice")
	default:
		return nil
	}
}

func checkImpact(impact monitor.Impact) error {
	if !slices.Contains(monitor.Impacts(), impact) {
		return invalid("impact", "use none, minor, major or critical")
	}
	return nil
}

func checkUpdate(u monitor.Update) error {
	switch {
	case !slices.Contains(monitor.Stages(), u.Stage):
		return invalid("status", "use investigating, identified, monitoring or resolved")
	case strings.TrimSpace(u.Text) == "":
		return invalid("text", "say what is happening")
	default:
		return checkText("text", u.Text, monitor.MaxUpdateText)
	}
}

func checkLength(w *monitor.WrittenIncident) error {
	bytes := 0
	for _, u := range w.Updates {
		bytes += len(u.Text)
	}
	if len(w.Updates) > monitor.MaxUpdates || bytes > monitor.MaxWrittenBytes {
		return refuse(ErrConflict, "an incident has at most %d updates, of %d KiB together: resolve this one and post another", monitor.MaxUpdates, monitor.MaxWrittenBytes>>10)
	}
	return nil
}
