package web_test

import (
	stdcmp "cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/web"
)

// caller is someone who tries the routes of the table.
type caller struct {
	subject string
	level   level
	// scope is that of their token, if it is not the one that their level has.
	scope string
}

var callers = []caller{
	{"", asStranger, ""},
	{"scraper", asStranger, auth.ScopeMetrics},
	{"nobody", asAnyone, ""},
	{"viewer", asViewer, ""},
	{"owner", asViewer, auth.ScopeRead},
	{"responder", asResponder, ""},
	{"by-membership", asResponder, ""},
	{"owner", asOwner, ""},
	{"admin", asAdmin, auth.ScopeAdmin},
}

// startShop gives three people their roles by rule.
func startShop(t *testing.T, database string) things {
	s := startOn(t, database, `
access:
  - { subjects: [viewer, responder], role: viewer, match: { groups: [Shop] } }
  - { subjects: [Responder], role: responder, match: { groups: [Shop] } }
  - { subjects: [owner], role: owner, match: { groups: [Shop] } }
  - { everyone: true, role: owner, match: { groups: [Elsewhere] } }`, true)
	return things{site: s, db: storetest.SQL(t, database), kept: map[string]map[string]string{}}
}

func TestTheTableOfRightsHasEveryRouteAndPage(t *testing.T) {
	t.Parallel()
	var document struct{ Paths map[string]object }
	r := start(t, "").stranger()
	r.check(json.Unmarshal([]byte(r.get("/openapi.json").text), &document))
	served, known := web.Patterns(), slices.Clone(ownTests)
	for path, methods := range document.Paths {
		for method := range methods {
			served = append(served, strings.ToUpper(method)+" "+path)
		}
	}
	for _, right := range slices.Concat(apiRights, pageRights) {
		known = append(known, right.route)
	}
	if diff := cmp.Diff(served, known, cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("-served +in the table:\n%s", diff)
	}
}

// try sends a route's request as the caller, and returns the audit entries that it left.
func (x things) try(right right, send func(method, path, body string) answer) (answer, []monitor.AuditEntry) {
	// What no request changes serves all callers.
	if x.kept[right.route] == nil {
		x.kept[right.route] = map[string]string{}
	}
	x.route, x.made = right.route, x.kept[right.route]
	delete(x.made, "new")
	method, _, _ := strings.Cut(right.route, " ")
	path, body := x.path(), x.fill(right.send)
	if strings.HasPrefix(body, "?") {
		path, body = path+body, ""
	}
	newest := func() []monitor.AuditEntry {
		return must(x.store.Audit(x.t.Context(), store.AuditQuery{Among: store.Among{All: true}, Limit: 20}))
	}
	last := newest()[0].ID
	a := send(method, path, body)
	entries := slices.DeleteFunc(newest(), func(e monitor.AuditEntry) bool { return e.ID <= last })
	if len(entries) > 0 {
		delete(x.kept, right.route)
	}
	return a, entries
}

// judge holds an answer and its audit entries to the table.
func (c caller) judge(t *testing.T, right right, allowed, succeeded bool, a answer, entries []monitor.AuditEntry) {
	t.Helper()
	own := func(e monitor.AuditEntry) bool {
		return e.Kind == right.audit && e.By.Subject == c.subject && e.By.Address == "127.0.0.1" && !e.At.IsZero()
	}
	switch {
	case succeeded != allowed || a.StatusCode >= 500:
		t.Errorf("%s, by %+v: allowed is %t, and the answer %d %.600s", right.route, c, allowed, a.StatusCode, a.gist())
	case (!allowed || right.audit == "") && len(entries) > 0:
		t.Errorf("%s, by %+v, has changed something: %+v", right.route, c, entries)
	case allowed && right.audit != "" && !slices.ContainsFunc(entries, own):
		t.Errorf("%s, by %+v, has left no audit entry of the kind %q: %+v", right.route, c, right.audit, entries)
	}
	logged := fmt.Sprintf("%+v", entries)
	// Tokens, links and keys that an answer shows once are long runs of such characters.
	for _, secret := range append(regexp.MustCompile(`(?:"(?:token|url)":"|id="secret".*? value=")[^"]*?([\w-]{20,})"`).FindAllStringSubmatch(a.text, -1), []string{"", inSecrets}) {
		if strings.Contains(logged, secret[1]) {
			t.Errorf("%s: the audit log has the secret %s: %s", right.route, secret[1], logged)
		}
	}
}

func TestEachRouteAdmitsWhomTheTableSaysAndAuditsItsChange(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s := startShop(t, database)
		tried := callers
		if strings.HasPrefix(database, "postgres") { // No SQL decides who is let in, so these two reach every statement.
			tried = callers[len(callers)-2:]
		}
		for _, c := range tried {
			var token string
			if c.subject != "" {
				var err error
				token, _, err = s.auth.Issue(t.Context(), auth.Grant{Subject: c.subject, Scope: stdcmp.Or(c.scope, auth.ScopeMember), TTL: time.Hour})
				s.check(err)
			}
			for _, right := range apiRights {
				a, entries := s.try(right, func(method, path, body string) answer {
					return s.stranger().send(method, path, body, "Authorization", "Bearer "+token)
				})
				allowed := c.level >= right.least && (c.scope != auth.ScopeRead || strings.HasPrefix(right.route, "GET"))
				c.judge(t, right, allowed, a.StatusCode < 300, a, entries)
			}
			wanted := c.scope == auth.ScopeMetrics || c.level == asAdmin
			if a := s.stranger().send(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+token); (a.StatusCode == http.StatusOK) != wanted {
				t.Errorf("/metrics answers %d to %+v", a.StatusCode, c)
			}
		}
	})
}

func TestEachPageAdmitsWhomTheTableSaysAndAuditsItsChange(t *testing.T) {
	t.Parallel()
	s := startShop(t, filepath.Join(t.TempDir(), "tocsin.db"))
	refusal := regexp.MustCompile(`id="notice" class="notice down"|It was already gone|<h1>Sign in`)
	for _, c := range callers {
		var r *reader
		switch {
		case c.level == asAdmin:
			r = s.signIn(c.subject)
		case c.subject == "":
			r = s.stranger()
		case c.scope == "":
			r = s.member(c.subject)
		default:
			continue
		}
		for _, right := range pageRights {
			a, entries := s.try(right, func(method, path, body string) answer {
				if method == http.MethodPost {
					body = "csrf=" + r.csrf + "&" + strings.NewReplacer(" ", "+", "?", "%3F").Replace(body)
				}
				return r.send(method, path, body)
			})
			c.judge(t, right, c.level >= right.least, a.StatusCode < 300 && !refusal.MatchString(a.text), a, entries)
		}
	}
}
