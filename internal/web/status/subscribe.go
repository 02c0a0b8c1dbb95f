package status

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
)

// maxForm bounds the body of a request, which holds one address at most.
const maxForm = 4 << 10

// step is a page on the way into or out of a subscription.
type step struct {
	masthead
	Look          page.Look
	Heading, Text string
	// Button, unless it is empty, posts to the same address.
	Button string
	// Again shows the form once more, with what was Typed.
	Again bool
	Typed string
}

func (s *Pages) subscribe(w http.ResponseWriter, r *request) error {
	// Another site could otherwise have each of its readers ask, under their own limit.
	guard, site := http.NewCrossOriginProtection(), s.site(r)
	if site.Origin != "" {
		if err := guard.AddTrustedOrigin(site.Origin); err != nil {
			return err
		}
	}
	if guard.Check(r.Request) != nil {
		return refusal{http.StatusForbidden, "This form was sent from another site."}
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if r.ParseForm() != nil {
		return refusal{http.StatusBadRequest, "The form is malformed, or holds more than 4 KiB."}
	}
	typed := r.PostForm.Get("address")
	if err := s.manage.Subscribe(r.Context(), site.Client(r.Request), r.public.Page.Name, typed); err != nil {
		return s.showRefusal(w, r, step{Heading: "Not subscribed", Again: r.public.Page.Subscribe.Mail != "", Typed: typed}, err)
	}
	return s.show(w, r, http.StatusOK, step{
		Look: page.Up, Heading: "Check your mail",
		Text: "Unless this address subscribes already, it gets a link to confirm. An address is sent at most one such link a day.",
	})
}

// followLink changes nothing on a GET, since mail scanners follow links. The POST of
// RFC 8058, with which a mail program unsubscribes in one click, is that of the button.
func (s *Pages) followLink(link monitor.SubscriberLink) handler {
	ask := step{Heading: "Confirm your subscription", Text: "You will be mailed about incidents and maintenance.", Button: "Subscribe"}
	done := step{Look: page.Up, Heading: "You are subscribed", Text: "Each mail has a link to unsubscribe."}
	if link == monitor.UnsubscribeLink {
		ask = step{Heading: "Unsubscribe", Text: "You will get no more mail from this page.", Button: "Unsubscribe"}
		done = step{Look: page.Up, Heading: "You are unsubscribed", Text: "Your address has been deleted."}
	}
	return func(w http.ResponseWriter, r *request) error {
		posted := r.Method == http.MethodPost
		switch err := s.manage.FollowLink(r.Context(), link, r.public.Page.Name, r.URL.Query().Get("token"), posted); {
		case err != nil:
			return s.showRefusal(w, r, step{Heading: "That did not work"}, err)
		case posted:
			return s.show(w, r, http.StatusOK, done)
		default:
			return s.show(w, r, http.StatusOK, ask)
		}
	}
}

func (s *Pages) showRefusal(w http.ResponseWriter, r *request, view step, err error) error {
	var status int
	switch limited, isLimited := errors.AsType[*limit.Error](err); {
	case isLimited:
		status = http.StatusTooManyRequests
		w.Header().Set("Retry-After", strconv.Itoa(int(limited.RetryAfter.Seconds())))
	case errors.As(err, new(*manage.InvalidError)):
		status = http.StatusBadRequest
	case errors.Is(err, manage.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, manage.ErrConflict):
		status = http.StatusConflict
	default:
		s.log.ErrorContext(r.Context(), "a subscriber's page failed", "route", r.Pattern, "error", err)
		status, err = http.StatusServiceUnavailable, errors.New("this cannot be done just now: try again later")
	}
	view.Look, view.Text = page.Down, strings.ToUpper(err.Error()[:1])+err.Error()[1:]+"."
	return s.show(w, r, status, view)
}

func (s *Pages) show(w http.ResponseWriter, r *request, status int, view step) error {
	view.masthead = mastheadOf(r.public.Page, r.root)
	body, err := s.templates[r.depth()].Render("step", "", view)
	if err != nil {
		return err
	}
	h := w.Header()
	page.Protect(h, page.Policy)
	h.Del("Access-Control-Allow-Origin")
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(body) // A reader who left needs no answer.
	return nil
}
