package web

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/limit"
)

const (
	oidcCallback = "/signin/oidc/callback"
	// flowTime is how long someone may take at the identity provider.
	flowTime = 10 * time.Minute
	// Each sign-in has a cookie of its own, named by its state, so that several tabs
	// can be at the provider at once. The oldest give way past maxFlowBytes, since
	// a proxy refuses a request whose cookies are much longer.
	flowCookiePrefix = "tocsin_signin_"
	maxFlowBytes     = 3000
)

func beginOIDC(v *visit) error {
	provider, flow, err := v.auth.BeginOIDC(v.ctx, v.site().URL(v.r, oidcCallback))
	if err != nil {
		return v.refuseOIDC(err, v.r.FormValue("next"))
	}
	v.dropOldFlows()
	v.setCookie(flowCookiePrefix+auth.StateOf(flow), url.Values{"flow": {flow}, "next": {v.r.FormValue("next")}}.Encode(), flowTime)
	http.Redirect(v.w, v.r, provider, http.StatusFound)
	return nil
}

// dropOldFlows relies on browsers listing the cookies of one path oldest first.
func (v *visit) dropOldFlows() {
	cookies, size := v.r.Cookies(), 0
	for i := len(cookies) - 1; i >= 0; i-- {
		if c := cookies[i]; strings.HasPrefix(c.Name, flowCookiePrefix) {
			size += len(c.Name) + len(c.Value)
			if size > maxFlowBytes {
				v.takeCookie(c.Name)
			}
		}
	}
}

func finishOIDC(v *visit) error {
	cookie := flowCookiePrefix + v.r.FormValue("state")
	kept, err := url.ParseQuery(v.cookie(cookie))
	if err != nil {
		return errForged
	}
	flow, next := kept.Get("flow"), kept.Get("next")
	if flow != "" {
		// A flow works once. Where it led is kept for the Back button.
		v.setCookie(cookie, url.Values{"next": {next}}.Encode(), flowTime)
	} else if v.identify() == nil {
		return v.redirect(ownRoute(next))
	}
	session, err := v.auth.FinishOIDC(v.ctx, v.client(), v.site().URL(v.r, oidcCallback), flow, v.r.URL.Query())
	if err != nil {
		return v.refuseOIDC(err, next)
	}
	return v.enter(session, nil, next)
}

// refuseOIDC also logs the cause, which is usually the operator's to mend.
func (v *visit) refuseOIDC(cause error, next string) error {
	if statusOf(cause) < 500 && !errors.As(cause, new(*limit.Error)) || errors.Is(cause, auth.ErrIssuerAway) {
		v.log.WarnContext(v.ctx, "a single sign-on failed", "error", cause)
	}
	v.r.Form.Set("next", next)
	return v.door("signin", "Sign in", "", cause)
}
