package web

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/limit"
)

const (
	sessionCookie = "tocsin_session"
	noticeCookie  = "tocsin_notice"
	browserCookie = "tocsin_browser"
)

// setCookie deletes the cookie if keep is negative.
func (v *visit) setCookie(name, value string, keep time.Duration) {
	http.SetCookie(v.w, &http.Cookie{ //nolint:gosec // Secure follows the site's scheme.
		Name: name, Value: value, Path: v.site().Path("/"), MaxAge: int(keep.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(v.site().URL(v.r, ""), "https:"),
	})
}

func (v *visit) cookie(name string) string {
	if c, err := v.r.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}

func (v *visit) takeCookie(name string) string {
	value := v.cookie(name)
	if value != "" {
		v.setCookie(name, "", -time.Second)
	}
	return value
}

func (v *visit) identify() error {
	token := v.cookie(sessionCookie)
	if token == "" {
		return auth.ErrSignedOut
	}
	who, err := v.auth.Session(v.ctx, token)
	if err == nil {
		v.ctx, v.who, err = v.manage.Admit(v.r, who, v.posted())
	}
	return err
}

// formToken belongs to one person in one browser, and outlasts their session there,
// so that a form in a second tab still works after a new sign-in or a new password.
func (v *visit) formToken() string { return v.auth.FormToken(v.who.Subject, v.cookie(browserCookie)) }

// openSession gives the browser its session, and a name of its own if it has none.
func (v *visit) openSession(session auth.Session) {
	const longestCookie = 400 * 24 * time.Hour
	v.setCookie(sessionCookie, session.Token, time.Until(session.Expires))
	v.setCookie(browserCookie, cmp.Or(v.cookie(browserCookie), rand.Text()), longestCookie)
}

// client is whom attempts to sign in are counted against.
func (v *visit) client() string { return v.site().Client(v.r) }

func (v *visit) address() netip.Addr { return limit.ClientAddress(v.r, v.site().Origin != "") }
