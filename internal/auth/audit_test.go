package auth

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/auth/oidctest"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestEachChangeToAccessIsAuditedWithItsActorAndNoSecret(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		provider := oidctest.Start(t)
		a, ctx := authority(t, st, trusting(provider, "")), t.Context()
		var seen int
		var everything strings.Builder
		want := func(err error, entries ...string) {
			t.Helper()
			wantError(t, entries[0], err, nil)
			all := must(st.Audit(ctx, store.AuditQuery{Among: store.Among{All: true}, Limit: 100}))
			var got []string
			for _, e := range slices.Backward(all[:len(all)-seen]) {
				got = append(got, fmt.Sprintf("%s %s@%s: %s %s %s %v", e.By.Kind, e.By.Subject, e.By.Address, e.Action, e.Kind, e.Name, e.Changes))
			}
			seen = len(all)
			everything.WriteString(strings.Join(got, "\n"))
			if !slices.EqualFunc(got, entries, func(line, pattern string) bool { return regexp.MustCompile(pattern).MatchString(line) }) {
				t.Errorf("got  %q\nwant %q", got, entries)
			}
		}

		invitation := a.invite(t, "ann")
		want(nil, "command @: created account ann .role unset → member", "issued link ann .*kind unset → invitation")
		want(errorOf(a.AcceptInvitation(ctx, "home", invitation, password)), "person ann@home: used link ann", "person ann@home: changed account ann .password changed")
		want(st.SetAdmin(ctx, "ann", true), "changed account ann .role member → admin")
		link := must(a.NewLink(ctx, "root"))
		want(errorOf(a.RedeemLink(ctx, "home", link)), "issued link root", "person root@home: created account root .role unset → admin", "used link root")
		want(errorOf(st.RevokeLink(ctx, digest(must(a.NewLink(ctx, "root"))))), "issued link root", "revoked link root")

		token, id := issue(t, a, "ann", ScopeAdmin)
		by := must(a.bearer(token)).Issuer()
		want(st.AddAgentToken(ctx, by, store.AgentToken{ID: "a1", Location: "eu", IssuedAt: time.Now()}, digest("a1")),
			"issued token "+id+" .*scope unset → monitor.admin", "issued agent token a1 .*location unset → eu")
		want(st.Keep(ctx, store.Issuer{Subject: "root"}, "a1"), "kept agent token a1 .issued-by ann → root")
		want(st.RevokeAgentToken(ctx, "a1"), "revoked agent token a1")
		want(st.SetAdmin(ctx, "ann", false), "changed account ann .role admin → member", "revoked token "+id)
		want(st.RevokeSubject(ctx, "ann"), "revoked account ann")

		want(errorOf(a.signInThrough(t, provider, person("u1", ""))), "person u1@: created account u1")
		must(a.signInThrough(t, provider, person("u1", "")))
		want(errorOf(a.signInThrough(t, provider, person("u1", "", "ops"))), "person u1@: changed account u1 .role member → admin")
		want(st.DeleteAccount(ctx, "u1"), "blocked account u1", "deleted account u1 .*role admin → unset")
		want(st.Unblock(ctx, "u1"), "unblocked account u1")

		for _, secret := range []string{invitation, link, token, password, "argon2", digest(invitation), digest(link), digest(token), digest("a1")} {
			if strings.Contains(everything.String(), secret) {
				t.Errorf("the audit log has %q", secret)
			}
		}
	})
}
