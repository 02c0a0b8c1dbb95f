package auth

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

const password = "correct horsé"

func (a *Authority) wantSession(t *testing.T, what string, s Session, want error) Principal {
	t.Helper()
	p, err := a.Session(t.Context(), s.Token)
	wantError(t, what, err, want)
	return p
}

func (a *Authority) invite(t *testing.T, subject string) string {
	t.Helper()
	wantError(t, "adding the account", a.store.AddAccount(t.Context(), subject, false), nil)
	return must(a.NewInvitation(t.Context(), Principal{}, subject)).Token
}

func errorOf[T any](_ T, err error) error { return err }

func TestALinkSignsInOnceEvenIfOpenedManyTimesAtOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		a := authority(t, st, config.Auth{})
		link := must(a.NewLink(t.Context(), FirstAdmin))
		if must(st.AnyoneSignedIn(t.Context())) {
			t.Fatal("a link counts as a sign-in before it is used")
		}
		var opened atomic.Int32
		var browsers sync.WaitGroup
		for range 8 {
			browsers.Go(func() {
				session, err := a.RedeemLink(t.Context(), "", link)
				if err != nil {
					wantError(t, "a later use", err, errLink)
					return
				}
				opened.Add(1)
				if p := a.wantSession(t, "the session", session, nil); p.Subject != FirstAdmin || !p.Admin {
					t.Errorf("signed in as %+v", p)
				}
			})
		}
		browsers.Wait()
		if opened.Load() != 1 || !must(st.AnyoneSignedIn(t.Context())) {
			t.Errorf("the link opened %d sessions", opened.Load())
		}
	})
}

func TestASecretOpensOnlyWhatItWasMadeForAndOnlyInTime(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		a, ctx := authority(t, st, config.Auth{}), t.Context()
		invitation, link := a.invite(t, "ann"), must(a.NewLink(ctx, "ann"))
		a.wantSession(t, "an invitation as a session", Session{Token: invitation}, ErrSignedOut)
		a.wantSession(t, "a link as a session", Session{Token: link}, ErrSignedOut)
		wantError(t, "an invitation as a link", errorOf(a.RedeemLink(ctx, "", invitation)), errLink)
		wantError(t, "a link as an invitation", errorOf(a.AcceptInvitation(ctx, "", link, password)), errInvitation)

		wantError(t, "an old link", errorOf(a.RedeemLink(ctx, "", must(a.offer(ctx, Principal{}, store.LinkTicket, "ann", -time.Minute)).Token)), errLink)
		a.wantSession(t, "an old session", Session{Token: must(a.offer(ctx, Principal{}, store.SessionTicket, "ann", -time.Minute)).Token}, ErrSignedOut)

		session := must(a.RedeemLink(ctx, "", link))
		if a.wantSession(t, "the link's session", session, nil).Admin {
			t.Error("a link made a member's account an admin's")
		}
		wantError(t, "signing out", a.SignOut(ctx, session.Token), nil)
		a.wantSession(t, "after signing out", session, ErrSignedOut)
	})
}

func TestAnInvitationSetsAPasswordOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		a, ctx := authority(t, st, config.Auth{}), t.Context()
		replaced := a.invite(t, "ann")
		invitation := must(a.NewInvitation(ctx, Principal{}, "ann")).Token
		wantError(t, "a replaced invitation", errorOf(a.Invitation(ctx, "", replaced)), errInvitation)
		wantError(t, "no password yet", errorOf(a.SignIn(ctx, "", "ann", "")), errPassword)
		if _, refused := errors.AsType[Refusal](errorOf(a.AcceptInvitation(ctx, "", invitation, "short"))); !refused {
			t.Error("a short password was taken")
		}
		a.wantSession(t, "accepting", must(a.AcceptInvitation(ctx, "", invitation, password)), nil)
		wantError(t, "accepting again", errorOf(a.AcceptInvitation(ctx, "", invitation, password+"2")), errInvitation)

		wantError(t, "the wrong password", errorOf(a.SignIn(ctx, "", "ann", password+"2")), errPassword)
		wantError(t, "an unknown name", errorOf(a.SignIn(ctx, "", "nobody", password)), errPassword)
		a.wantSession(t, "as another keyboard types it", must(a.SignIn(ctx, "", "ann ", "correct horse\u0301")), nil)
	})
}

func TestANewPasswordNeedsTheOldOneOrALinkAndEndsOtherSessions(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		a, ctx := authority(t, st, config.Auth{}), t.Context()
		here := must(a.AcceptInvitation(ctx, "", a.invite(t, "ann"), password))
		elsewhere := must(a.SignIn(ctx, "", "ann", password))
		if errorOf(a.SetPassword(ctx, "", here.Token, "a guess", "second password")) == nil {
			t.Fatal("a session changed the password without knowing it")
		}
		a.wantSession(t, "the new session", must(a.SetPassword(ctx, "", here.Token, password, "second password")), nil)
		a.wantSession(t, "another session", elsewhere, ErrSignedOut)

		byLink := must(a.RedeemLink(ctx, "", must(a.NewLink(ctx, "ann"))))
		next := must(a.SetPassword(ctx, "", byLink.Token, "", "third password"))
		if !must(a.NeedsCurrentPassword(ctx, next.Token)) {
			t.Error("a link's session can set the password more than once")
		}
		wantError(t, "the new password", errorOf(a.SignIn(ctx, "", "ann", "third password")), nil)
	})
}

func TestGuessingStopsAndLeavesTheAccountOpenToOthers(t *testing.T) {
	st := sqlite(t)
	a, ctx := authority(t, st, config.Auth{}), t.Context()
	must(a.AcceptInvitation(ctx, "home", a.invite(t, "ann"), password))
	limited := func(err error) bool { _, ok := errors.AsType[*limit.Error](err); return ok }
	for range 5 {
		wantError(t, "a guess", errorOf(a.SignIn(ctx, "guesser", "ann", "wrong")), errPassword)
	}
	if err := errorOf(a.SignIn(ctx, "guesser", "ann", password)); !limited(err) {
		t.Errorf("the sixth attempt gave %v", err)
	}
	wantError(t, "from elsewhere", errorOf(a.SignIn(ctx, "home", "ann", password)), nil)

	a.byAccount = limit.New(2, time.Hour)
	for n := range 3 {
		if err := errorOf(a.SignIn(ctx, fmt.Sprint("bot", n), "ann", "wrong")); limited(err) != (n == 2) {
			t.Errorf("guess %d, each from a new client, gave %v", n, err)
		}
	}
}
