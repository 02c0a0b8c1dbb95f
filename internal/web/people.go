package web

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/web/page"
)

type peopleView struct {
	frame
	Accounts []manage.Account
	Links    []store.Ticket
	Blocked  []store.Blocked
	// Invitations has the end of each subject's latest link.
	Invitations map[string]time.Time
}

func people(v *visit) (err error) {
	view := peopleView{Invitations: map[string]time.Time{}}
	view.Accounts, err = v.manage.Accounts(v.ctx, v.who)
	if err != nil {
		return err
	}
	view.Links, err = v.manage.Links(v.ctx, v.who)
	if err != nil {
		return err
	}
	view.Blocked, err = v.manage.Blocked(v.ctx, v.who)
	if err != nil {
		return err
	}
	for _, link := range view.Links {
		view.Invitations[link.Subject] = link.ExpiresAt
	}
	view.frame = v.frame("people", "People")
	return v.show(http.StatusOK, "people", view)
}

func invite(v *visit) error {
	invitation, err := v.manage.Invite(v.ctx, v.who, v.subject(), v.r.PostForm.Has("admin"))
	return v.invited(invitation, err, "")
}

func reinvite(v *visit) error {
	invitation, err := v.manage.Reinvite(v.ctx, v.who, v.subject())
	return v.invited(invitation, err, " Using it replaces their password and ends their sessions. Their API tokens go on working, until you revoke them under your account.")
}

func (v *visit) invited(invitation auth.Invitation, err error, more string) error {
	text := "Send this link to " + page.Isolate(invitation.Subject) + ". It works once, within " + monitor.Duration(auth.InvitationTTL).String() + ", and is not shown again." + more
	return v.reveal(err, "/people", text, auth.InvitationURL(v.site().URL(v.r, ""), invitation.Token))
}

func revokeLink(v *visit) error {
	return v.removed(v.manage.RevokeLink(v.ctx, v.who, v.r.PostFormValue("id")), "/people", "The link is revoked.")
}

// listIssued is the page before a removal or a demotion, where an admin chooses what
// to keep. Its form posts to its own route.
func listIssued(removes bool) handler {
	return func(v *visit) error {
		account, err := v.manage.Account(v.ctx, v.who, v.r.FormValue("subject"))
		if err != nil {
			return err
		}
		issued, err := v.manage.Issued(v.ctx, v.who, account.Subject)
		if err != nil {
			return err
		}
		name := page.Isolate(cmp.Or(account.Name, account.Subject))
		title := "Make " + name + " a member"
		if removes {
			title = "Remove " + name
		}
		return v.show(http.StatusOK, "issued", struct {
			frame
			Account store.Account
			Issued  manage.Issued
			Removes bool
			Route   string
		}{v.frame("people", title), account, issued, removes, v.r.URL.Path})
	}
}

// keepTicked passes over what has ended since the page was shown.
func (v *visit) keepTicked() error {
	for _, id := range v.r.PostForm["keep"] {
		if err := v.manage.Keep(v.ctx, v.who, id); err != nil && !errors.Is(err, manage.ErrNotFound) {
			return err
		}
	}
	return nil
}

func setAdmin(v *visit) error {
	admin, text := v.r.PostForm.Has("admin"), "The role is set."
	if !admin {
		text += " Their API tokens are revoked, and their sessions have ended."
	}
	if err := v.keepTicked(); err != nil {
		return err
	}
	return v.done(v.manage.SetAdmin(v.ctx, v.who, v.subject(), admin), "/people", text)
}

func removeAccount(v *visit) error {
	if err := v.keepTicked(); err != nil {
		return err
	}
	return v.removed(v.manage.RemoveAccount(v.ctx, v.who, v.subject()), "/people", "The account is removed.")
}

func readmit(v *visit) error {
	return v.done(v.manage.Unblock(v.ctx, v.who, v.subject()), "/people", "They can sign in again, and start with no memberships.")
}
