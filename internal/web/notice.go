package web

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/web/page"
)

// longestNotice keeps a notice within what browsers store in one cookie.
const longestNotice = 400

// notice is what a change leaves for the page that follows it.
type notice struct {
	Look         page.Look
	Text, Secret string
	// Stash opens what a refused form held, which may be too long for a cookie.
	Stash string
}

// refusedForm is what was typed in the form that posted to Route.
type refusedForm struct {
	Route  string
	Values url.Values
}

// Typed returns what a field held, if the form that posts to route was just refused.
func (f frame) Typed(route, field string) string {
	if f.refused.Route != route {
		return ""
	}
	return f.refused.Values.Get(field)
}

// done ends a change: the page at route says that it was made, or why it was refused.
func (v *visit) done(err error, route, text string) error {
	return v.conclude(err, route, notice{Look: page.Up, Text: text})
}

// removed is done for a removal, which is also done if the thing has expired, or
// someone else has removed it, since the page was shown.
func (v *visit) removed(err error, route, text string) error {
	if errors.Is(err, manage.ErrNotFound) {
		return v.done(nil, route, text+" It was already gone.")
	}
	return v.done(err, route, text)
}

// reveal is done with a secret that the page shows this once.
func (v *visit) reveal(err error, route, text, secret string) error {
	return v.conclude(err, route, notice{Look: page.Up, Text: text, Secret: secret})
}

func (v *visit) conclude(refused error, route string, told notice) error {
	if refused != nil {
		if status := statusOf(refused); status >= 500 || status == http.StatusNotFound {
			return refused
		}
		told = notice{Look: page.Down, Text: sentence(refused), Stash: rand.Text()}
		if err := v.auth.Stash(told.Stash).Put(v.ctx, refusedForm{v.r.URL.Path, v.typed()}); err != nil {
			return err
		}
	}
	if err := v.leaveNotice(told); err != nil {
		return err
	}
	return v.redirect(samePlace(route, v.here()))
}

// samePlace gives route the filters and the cursor of here, if both are one page.
func samePlace(route, here string) string {
	path, fragment, _ := strings.Cut(route, "#")
	if !strings.HasPrefix(here, path+"?") {
		return route
	}
	return strings.TrimSuffix(here+"#"+fragment, "#")
}

func (v *visit) leaveNotice(n notice) error {
	if runes := []rune(n.Text); len(runes) > longestNotice {
		n.Text = string(runes[:longestNotice]) + "…"
	}
	text, err := json.Marshal(n) //nolint:gosec // The secret is this reader's, to be shown once.
	v.setCookie(noticeCookie, base64.RawURLEncoding.EncodeToString(text), time.Minute)
	return err
}

// takeNotice leaves the notice alone when a script asks, as nobody would see it.
func (v *visit) takeNotice() (*notice, refusedForm) {
	var n notice
	var refused refusedForm
	if v.part != "" {
		return nil, refused
	}
	text, err := base64.RawURLEncoding.DecodeString(v.takeCookie(noticeCookie))
	if err != nil || json.Unmarshal(text, &n) != nil {
		return nil, refused
	}
	if n.Stash != "" && v.who.Subject != "" {
		if _, err := v.auth.Stash(n.Stash).Get(v.ctx, &refused); err != nil {
			v.log.WarnContext(v.ctx, "cannot read what a refused form held", "error", err)
		}
	}
	return &n, refused
}
