// Package web serves the pages of signed-in people. It is a thin layer over
// package manage, which decides who may do what. Every page is whole without
// scripts, and every change is a form that is posted.
package web

import (
	"crypto/subtle"
	"embed"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/klauspost/compress/gzhttp"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/web/page"
)

//go:embed templates
var files embed.FS

// maxForm bounds the body of a request.
const maxForm = 1 << 20

var errForged = refusal{http.StatusForbidden, "this form is from a page that was opened before you last signed in, so nothing was changed"}

type server struct {
	manage    *manage.Manager
	auth      *auth.Authority
	config    func() *config.Config
	log       *slog.Logger
	templates page.Templates
}

// handler answers a request, or returns the error that stands in for the page.
type handler func(*visit) error

// Mount adds the routes. It calls config on each use, so that a reload takes effect.
func Mount(mux *http.ServeMux, manager *manage.Manager, authority *auth.Authority, config func() *config.Config, log *slog.Logger) (err error) {
	s := &server{manage: manager, auth: authority, config: config, log: log}
	for pattern, handle := range openRoutes() {
		mux.Handle(pattern, s.serve(handle))
	}
	routes := signedInRoutes()
	maps.Copy(routes, statusPageRoutes())
	for pattern, handle := range routes {
		mux.Handle(pattern, s.serve(signedIn(handle)))
	}
	s.templates, err = page.Parse(s.site, files)
	return err
}

func (s *server) site() page.Site { return page.SiteAt(s.config().ExternalURL) }

func (s *server) serve(handle handler) http.Handler {
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page.Protect(w.Header(), page.Policy+"; frame-ancestors 'none'")
		w.Header().Set("Cache-Control", "no-store")
		v := &visit{server: s, w: w, r: r, ctx: r.Context(), part: r.Header.Get("Tocsin-Part")}
		err := v.readForm()
		if err == nil {
			err = handle(v)
		}
		if err != nil {
			v.fail(err)
		}
	}))
}

// readForm refuses a form that another site made a browser send. This also
// guards the sign-in forms, which have no session to tie a token to.
func (v *visit) readForm() error {
	guard := http.NewCrossOriginProtection()
	// A proxy may have replaced the Host that the origin is otherwise held against.
	if origin := v.site().Origin; origin != "" {
		if err := guard.AddTrustedOrigin(origin); err != nil {
			return err
		}
	}
	if guard.Check(v.r) != nil {
		return refusal{http.StatusForbidden, "this form was sent from another site: if it was not, set external-url to the address in the browser"}
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxForm)
	err := v.r.ParseForm()
	if err == nil && strings.HasPrefix(v.r.Header.Get("Content-Type"), "multipart/form-data") {
		err = v.r.ParseMultipartForm(maxForm) // All of it fits in memory, so no file is left behind.
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refusal{http.StatusRequestEntityTooLarge, "a form holds at most 1 MiB"}
	} else if err != nil {
		return refusal{http.StatusBadRequest, "the address or the form is malformed"}
	}
	return nil
}

// signedIn sends others to sign in, and back here afterwards.
func signedIn(handle handler) handler {
	return func(v *visit) error {
		err := v.identify()
		switch {
		case errors.Is(err, auth.ErrSignedOut):
			return v.turnAway()
		case err != nil:
			return err
		case !v.posted():
			return handle(v)
		case subtle.ConstantTimeCompare([]byte(v.r.PostFormValue("csrf")), []byte(v.formToken())) != 1:
			return errForged
		default:
			return v.once(handle)
		}
	}
}

func (v *visit) turnAway() error {
	// The first of two clicks may itself have replaced the session.
	if v.cookie(sessionCookie) != "" {
		if replayed, err := v.replay(); replayed || err != nil {
			return err
		}
	}
	if v.part == "" && len(v.unsaved()) > 0 {
		return auth.ErrSignedOut
	}
	if v.r.URL.Path == "/signout" {
		return signOut(v)
	}
	route := "/signin"
	if v.here() != "/" {
		route += "?next=" + url.QueryEscape(v.here())
	}
	return v.redirect(route)
}
