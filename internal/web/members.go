package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
)

// subject is whom a form is about. It may be any text, so it is never in a path.
func (v *visit) subject() string { return strings.TrimSpace(v.r.PostFormValue("subject")) }

const membersPerPage = 100

type membersBody struct {
	Members []manage.Member
	// Rules give a role to people whom they do not name.
	Rules []*monitor.AccessRule
	// Next is the link to the members after these.
	Next string
	// Accounts are suggested to an admin.
	Accounts []manage.Account
}

func members(v *visit, _ *serviceView) (body membersBody, err error) {
	body.Members, body.Rules, err = v.manage.Holders(v.ctx, v.who, v.name())
	after := v.paging().Cursor
	body.Members = slices.DeleteFunc(body.Members, func(m manage.Member) bool { return m.Subject <= after })
	if len(body.Members) > membersPerPage {
		last := body.Members[membersPerPage-1].Subject
		if end := slices.IndexFunc(body.Members, func(m manage.Member) bool { return m.Subject > last }); end > 0 {
			body.Members, body.Next = body.Members[:end], v.older(last)
		}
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
	members, rules, err := v.manage.Holders(v.ctx, v.who, v.name())
	if refused != nil || err != nil {
		return v.done(cmp.Or(refused, err), route, text)
	}
	switch i := slices.IndexFunc(members, func(m manage.Member) bool { return m.Rule == "" && strings.EqualFold(m.Subject, v.subject()) }); {
	case i >= 0 && !members[i].HasAccount:
		text += " But no account has the name " + page.Isolate(v.subject()) + ": check its spelling. It counts for whoever gets that name."
	case !slices.ContainsFunc(members, func(m manage.Member) bool { return m.Role == monitor.Owner }) &&
		!slices.ContainsFunc(rules, func(r *monitor.AccessRule) bool { return r.Role == monitor.Owner }):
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
	case strings.EqualFold(v.subject(), v.who.Subject) && !v.may().AllServices:
		return v.done(nil, "/", text)
	default:
		return v.doneWithMember(nil, text)
	}
}
