package web

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/web/page"
)

type signInView struct {
	frame
	Subject, Next string
	OIDC          bool
	MinPassword   int
}

// door shows a page for those not signed in, with why their last try was refused.
func (v *visit) door(name, title, subject string, refused error) error {
	view := signInView{v.frame("", title), subject, ownRoute(v.r.FormValue("next")), v.auth.OffersOIDC(), auth.MinPassword}
	status := http.StatusOK
	if errors.Is(refused, auth.ErrIssuerAway) {
		status, view.Notice = http.StatusBadGateway, &notice{Look: page.Down, Text: sentence(auth.ShownCause(refused))}
	} else if refused != nil {
		status, view.Notice = statusOf(refused), &notice{Look: page.Down, Text: sentence(refused)}
		if status >= 500 {
			return refused
		}
	}
	// A script that was sent here asked for a part of another page.
	v.part = ""
	if limited, ok := errors.AsType[*limit.Error](refused); ok {
		v.w.Header().Set("Retry-After", strconv.Itoa(int(limited.RetryAfter.Seconds())))
	}
	return v.show(status, name, view)
}

// enter opens the session that a sign-in gave, or says why there is none.
func (v *visit) enter(session auth.Session, err error, next string) error {
	if err != nil {
		return v.door("signin", "Sign in", v.r.PostFormValue("subject"), err)
	}
	v.openSession(session)
	return v.redirect(ownRoute(next))
}

// ownRoute keeps a sign-in from ending on another site.
func ownRoute(next string) string {
	odd := func(r rune) bool { return r == '\\' || unicode.IsControl(r) }
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsFunc(next, odd) {
		return "/"
	}
	return next
}

func signInPage(v *visit) error {
	if err := v.identify(); !errors.Is(err, auth.ErrSignedOut) {
		if err != nil {
			return err
		}
		return v.redirect(ownRoute(v.r.FormValue("next")))
	}
	return v.door("signin", "Sign in", "", nil)
}

func signIn(v *visit) error {
	session, err := v.auth.SignIn(v.ctx, v.client(), v.r.PostFormValue("subject"), v.r.PostFormValue("password"))
	return v.enter(session, err, v.r.FormValue("next"))
}

func redeemLink(v *visit) error {
	// Link checkers send HEAD, and must not use the link up.
	if v.r.Method == http.MethodHead {
		return nil
	}
	session, err := v.auth.RedeemLink(v.ctx, v.client(), v.r.FormValue("token"))
	if err != nil && v.identify() == nil {
		return v.redirect("/")
	}
	if err == nil {
		err = v.leaveNotice(notice{Look: page.Up, Text: "You are signed in. The link worked once: set a password on your account's page to come back."})
	}
	return v.enter(session, err, "/")
}

func invitation(v *visit) error {
	token := v.r.FormValue("token")
	subject, refused := v.auth.Invitation(v.ctx, v.client(), token)
	if refused != nil {
		// The first of two clicks may have used the invitation up.
		if replayed, err := v.replay(); replayed || err != nil {
			return err
		}
		return v.door("signin", "Sign in", "", refused)
	}
	if !v.posted() {
		return v.door("invitation", "Choose a password", subject, nil)
	}
	return v.once(func(v *visit) error {
		session, err := v.auth.AcceptInvitation(v.ctx, v.client(), token, v.r.PostFormValue("password"))
		if err != nil {
			return v.door("invitation", "Choose a password", subject, err)
		}
		return v.enter(session, nil, "/")
	})
}

func signOut(v *visit) error {
	v.takeCookie(browserCookie)
	return v.done(v.auth.SignOut(v.ctx, v.takeCookie(sessionCookie)), "/signin", "You are signed out.")
}
