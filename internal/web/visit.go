package web

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
)

// visit is one request.
type visit struct {
	*server
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context
	// who is zero until identify has found a session.
	who auth.Principal
	// part is the id of the only element that a script wants.
	part string
}

// frame is what the layout of every page needs.
type frame struct {
	Title   string
	Section string
	Who     auth.Principal
	May     manage.Abilities
	CSRF    string
	Notice  *notice
	// Problems are tocsin's own, for those who may see them.
	Problems []*monitor.Notice
}

func (v *visit) frame(section, title string) frame {
	f := frame{Title: title, Section: section, Who: v.who, May: v.may(), CSRF: v.formToken(), Notice: v.takeNotice()}
	if f.May.Channels {
		// The page may be the one that says that the database is away.
		f.Problems, _ = v.manage.Notices(v.ctx, v.who)
	}
	return f
}

func (v *visit) may() manage.Abilities { return manage.AbilitiesOf(v.who) }

func (v *visit) posted() bool { return v.r.Method == http.MethodPost }

// name is that of the service, the channel or the window in the path.
func (v *visit) name() string { return v.r.PathValue("name") }

// id reads a number from the path. What is no number becomes 0, which nothing has.
func (v *visit) id(key string) int64 {
	id, err := strconv.ParseInt(v.r.PathValue(key), 10, 64)
	if err != nil {
		return 0
	}
	return id
}

func (v *visit) show(status int, name string, data any) error {
	body, err := v.templates.Render(name, v.part, data)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = v.w.Write(body)
	return nil
}

func (v *visit) redirect(route string) error {
	http.Redirect(v.w, v.r, v.site().Path(route), http.StatusSeeOther)
	return nil
}

// done ends a change: the page at route says that it was made, or why it was refused.
func (v *visit) done(err error, route, text string) error {
	return v.reveal(err, route, text, "")
}

// reveal is done with a secret that the page shows this once.
func (v *visit) reveal(err error, route, text, secret string) error {
	told := notice{Look: page.Up, Text: text, Secret: secret}
	if err != nil {
		if status := statusOf(err); status >= 500 || status == http.StatusNotFound {
			return err
		}
		told = notice{Look: page.Down, Text: sentence(err)}
	}
	if err := v.leaveNotice(told); err != nil {
		return err
	}
	return v.redirect(route)
}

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

func (v *visit) fail(err error) {
	status, text := statusOf(err), sentence(err)
	if status >= 500 {
		if v.ctx.Err() != nil {
			return
		}
		// The pattern, since a path or a query may hold a token.
		v.log.ErrorContext(v.ctx, "a page failed", "route", v.r.Pattern, "error", err)
		text = "The server could not do this. Its log says why."
	}
	err = v.show(status, "error", struct {
		frame
		Text string
	}{v.frame("", http.StatusText(status)), text})
	if err != nil {
		v.log.ErrorContext(v.ctx, "the error page failed", "error", err)
		http.Error(v.w, text, status)
	}
}

// sentence gives an error's text a capital and a full stop.
func sentence(err error) string {
	first, size := utf8.DecodeRuneInString(err.Error())
	return string(unicode.ToUpper(first)) + err.Error()[size:] + "."
}
