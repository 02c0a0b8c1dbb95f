package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/web/page"
)

// subject is whom a form is about. It may be any text, so it is never in a path.
func (v *visit) subject() string { return strings.TrimSpace(v.r.PostFormValue("subject")) }

const membersPerPage = 100

type membersBody struct {
	Members []store.Member
	// Next is the link to the members after these.
	Next string
	// Accounts are suggested to an admin.
	Accounts []store.Account
}

func members(v *visit, _ *serviceView) (body membersBody, err error) {
	body.Members, err = v.manage.Members(v.ctx, v.who, v.name())
	slices.SortFunc(body.Members, func(a, b store.Member) int { return strings.Compare(a.Subject, b.Subject) })
	after := v.paging().Cursor
	body.Members = slices.DeleteFunc(body.Members, func(m store.Member) bool { return m.Subject <= after })
	if len(body.Members) > membersPerPage {
		body.Members = body.Members[:membersPerPage]
		body.Next = v.older(body.Members[membersPerPage-1].Subject)
	}
	if err == nil && v.may().People {
		body.Accounts, err = v.manage.Accounts(v.ctx, v.who)
	}
	return body, err
}

func setMember(v *visit) error {
	err := v.manage.SetMember(v.ctx, v.who, v.name(), v.subject(), monitor.Role(v.r.PostFormValue("role")))
	return v.doneWithMember(err, "The role is set.")
}

// doneWithMember warns of what an admin may do, and seldom means to.
func (v *visit) doneWithMember(refused error, text string) error {
	route := v.serviceRoute("/members")
	members, err := v.manage.Members(v.ctx, v.who, v.name())
	if refused != nil || err != nil {
		return v.done(cmp.Or(refused, err), route, text)
	}
	switch i := slices.IndexFunc(members, func(m store.Member) bool { return m.Subject == v.subject() }); {
	case i >= 0 && !members[i].HasAccount:
		text += " But no account has the name " + page.Isolate(v.subject()) + ": check its spelling. It counts for whoever gets that name."
	case (i < 0 || members[i].Role != monitor.Owner) && !slices.ContainsFunc(members, func(m store.Member) bool { return m.Role == monitor.Owner }):
		text += " The service has no owner now, so only admins can change it."
	default:
		return v.done(nil, route, text)
	}
	return v.conclude(nil, route, notice{Look: page.Degraded, Text: text})
}

func removeMember(v *visit) error {
	const text = "The member is removed."
	switch err := v.manage.RemoveMember(v.ctx, v.who, v.name(), v.subject()); {
	case err != nil:
		return v.removed(err, v.serviceRoute("/members"), text)
	case v.subject() == v.who.Subject && !v.may().AllServices:
		return v.done(nil, "/", text)
	default:
		return v.doneWithMember(nil, text)
	}
}

func people(v *visit) error {
	accounts, err := v.manage.Accounts(v.ctx, v.who)
	if err != nil {
		return err
	}
	invitations, err := v.manage.Invitations(v.ctx, v.who)
	if err != nil {
		return err
	}
	return v.show(http.StatusOK, "people", struct {
		frame
		Accounts    []store.Account
		Invitations map[string]time.Time
	}{v.frame("people", "People"), accounts, invitations})
}

func invite(v *visit) error {
	token, err := v.manage.Invite(v.ctx, v.who, v.subject(), v.r.PostForm.Has("admin"))
	return v.invited(token, err, "")
}

func reinvite(v *visit) error {
	token, err := v.manage.Reinvite(v.ctx, v.who, v.subject())
	return v.invited(token, err, " Using it replaces their password and ends their sessions. Their API tokens go on working, until you revoke them under your account.")
}

func (v *visit) invited(token string, err error, more string) error {
	text := "Send this link to " + page.Isolate(v.subject()) + ". It works once, within " + monitor.Duration(auth.InvitationTTL).String() + ", and is not shown again." + more
	return v.reveal(err, "/people", text, auth.InvitationURL(v.site().URL(v.r, ""), token))
}

func setAdmin(v *visit) error {
	admin, text := v.r.PostForm.Has("admin"), "The role is set."
	if !admin {
		text += " Their API tokens are revoked, and their sessions have ended."
	}
	return v.done(v.manage.SetAdmin(v.ctx, v.who, v.subject(), admin), "/people", text)
}

func removeAccount(v *visit) error {
	return v.removed(v.manage.RemoveAccount(v.ctx, v.who, v.subject()), "/people", "The account is removed.")
}
