package web

import (
	"net/http"
	"strings"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/web/page"
)

// subject is whom a form is about. It may be any text, so it is never in a path.
func (v *visit) subject() string { return strings.TrimSpace(v.r.PostFormValue("subject")) }

type membersBody struct {
	Members []store.Member
	// Accounts are suggested to an admin.
	Accounts []store.Account
}

func members(v *visit, _ *serviceView) (body membersBody, err error) {
	if body.Members, err = v.manage.Members(v.ctx, v.who, v.name()); err == nil && v.may().People {
		body.Accounts, err = v.manage.Accounts(v.ctx, v.who)
	}
	return body, err
}

func setMember(v *visit) error {
	err := v.manage.SetMember(v.ctx, v.who, v.name(), v.subject(), monitor.Role(v.r.PostFormValue("role")))
	return v.done(err, v.serviceRoute("/members"), "The role is set.")
}

func removeMember(v *visit) error {
	err, next := v.manage.RemoveMember(v.ctx, v.who, v.name(), v.subject()), v.serviceRoute("/members")
	if err == nil && v.subject() == v.who.Subject && !v.may().AllServices {
		next = "/"
	}
	return v.removed(err, next, "The member is removed.")
}

func people(v *visit) error {
	accounts, err := v.manage.Accounts(v.ctx, v.who)
	if err != nil {
		return err
	}
	return v.show(http.StatusOK, "people", struct {
		frame
		Accounts []store.Account
	}{v.frame("people", "People"), accounts})
}

func invite(v *visit) error {
	return v.invited(v.manage.Invite(v.ctx, v.who, v.subject(), v.r.PostForm.Has("admin")))
}

func reinvite(v *visit) error { return v.invited(v.manage.Reinvite(v.ctx, v.who, v.subject())) }

func (v *visit) invited(token string, err error) error {
	text := "Send this link to " + page.Isolate(v.subject()) + ". It works once, within " + monitor.Duration(auth.InvitationTTL).String() + ", and is not shown again."
	return v.reveal(err, "/people", text, auth.InvitationURL(v.site().URL(v.r, ""), token))
}

func setAdmin(v *visit) error {
	return v.done(v.manage.SetAdmin(v.ctx, v.who, v.subject(), v.r.PostForm.Has("admin")), "/people", "The role is set.")
}

func removeAccount(v *visit) error {
	return v.removed(v.manage.RemoveAccount(v.ctx, v.who, v.subject()), "/people", "The account is removed.")
}
