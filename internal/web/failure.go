package web

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/manage"
)

// refusal is an answer that is the request's fault.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

// statusOf is below 500 only for an error whose text is fit to show.
func statusOf(err error) int {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.status
	}
	switch {
	case errors.Is(err, manage.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, manage.ErrForbidden), errors.As(err, new(auth.Refusal)):
		return http.StatusForbidden
	case errors.Is(err, manage.ErrConflict), errors.Is(err, manage.ErrStale):
		return http.StatusConflict
	case errors.Is(err, manage.ErrNotSent), errors.As(err, new(*manage.InvalidError)):
		return http.StatusBadRequest
	case errors.As(err, new(*limit.Error)):
		return http.StatusTooManyRequests
	default:
		return http.StatusInternalServerError
	}
}

type failureView struct {
	frame
	Text string
	// Back is the page of the form that failed, and Unsaved what that held.
	Back    string
	Unsaved []unsavedField
	// SentWith is the token to send it again with.
	SentWith  string
	SignedOut bool
}

type unsavedField struct {
	Name, Value string
	Hidden      bool
}

// fail shows the error page. After a form, that page holds what was typed, so that
// neither an ended session nor a database that is away loses it.
func (v *visit) fail(err error) {
	status, text := statusOf(err), sentence(err)
	if status >= 500 {
		if v.r.Context().Err() != nil {
			return
		}
		// The pattern, since a path or a query may hold a token.
		v.log.ErrorContext(v.ctx, "a page failed", "route", v.r.Pattern, "error", err)
		text = "The server could not do this. Its log says why."
	}
	view := failureView{frame: v.frame("", http.StatusText(status)), Text: text, SignedOut: errors.Is(err, auth.ErrSignedOut)}
	if v.posted() {
		view.Back, view.Unsaved, view.SentWith = v.here(), v.unsaved(), view.CSRF
		if v.who.Subject == "" {
			view.SentWith = v.r.PostFormValue("csrf")
		}
		if len(view.Unsaved) > 0 {
			view.Title = "Not saved"
		}
	} else {
		// A hidden service's page must equal a missing one's.
		view.Once, view.Here = "", ""
	}
	v.part = ""
	if err := v.show(status, "error", view); err != nil {
		v.log.ErrorContext(v.ctx, "the error page failed", "error", err)
		http.Error(v.w, text, status)
	}
}

// typed is the posted form without what every form carries. It is empty for a form
// with an account's password, which is never kept.
func (v *visit) typed() url.Values {
	if v.r.PostForm.Has("password") {
		return nil
	}
	values := maps.Clone(v.r.PostForm)
	for _, name := range []string{"csrf", "once", "here"} {
		values.Del(name)
	}
	return values
}

// maxUnsaved is more fields than any of our forms has.
const maxUnsaved = 2000

func (v *visit) unsaved() []unsavedField {
	var fields []unsavedField
	values := v.typed()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			hidden := strings.TrimSpace(value) == "" || slices.Contains([]string{"version", "opened", "next", "secret", "id"}, name)
			fields = append(fields, unsavedField{name, value, hidden})
		}
	}
	if len(fields) > maxUnsaved || !slices.ContainsFunc(fields, func(f unsavedField) bool { return !f.Hidden }) {
		return nil
	}
	return fields
}

// sentence gives an error's text a capital and a full stop.
func sentence(err error) string {
	first, size := utf8.DecodeRuneInString(err.Error())
	return string(unicode.ToUpper(first)) + err.Error()[size:] + "."
}
