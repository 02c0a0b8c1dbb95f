package cli_test

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// tocsinOn returns a way to run commands on a database, which gives their stdout.
func tocsinOn(t *testing.T, database string) func(exit int, args ...string) string {
	t.Helper()
	return func(exit int, args ...string) string {
		t.Helper()
		stdout, _ := printed(t, exit, append(args, "--database", database)...)
		return strings.TrimSuffix(stdout, "\n")
	}
}

func wantStatusWithToken(t *testing.T, want int, url, token string) {
	t.Helper()
	if got := statusOf(t, http.MethodGet, url, token); got != want {
		t.Errorf("%s answered %d, want %d", url, got, want)
	}
}

func TestTokensAreMadeAndRevokedWhileTheServerRuns(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		tocsin := tocsinOn(t, database)
		first := tocsin(0, "token", "create", "--subject", "ci", "--ttl", "2d", "--label", "deploy")
		url := servertest.Start(t, database, "").URL
		second := tocsin(0, "token", "create", "--subject", "ci", "--scope", "monitor.admin")
		status := url + "/api/v1/health/status"
		wantStatusWithToken(t, 200, status, first)
		wantStatusWithToken(t, 403, url+"/metrics", first)
		wantStatusWithToken(t, 200, url+"/metrics", second)

		row := regexp.MustCompile(`(?m)^(\w+) +ci +monitor +\S+ +active +deploy$`).FindStringSubmatch(tocsin(0, "token", "list"))
		if row == nil {
			t.Fatalf("the list is:\n%s", tocsin(0, "token", "list"))
		}
		tocsin(0, "token", "revoke", row[1])
		wantStatusWithToken(t, 401, status, first)
		wantStatusWithToken(t, 200, status, second)
		tocsin(0, "token", "revoke", "--subject", "ci")
		wantStatusWithToken(t, 401, status, second)
		wantStatusWithToken(t, 200, status, tocsin(0, "token", "create", "--subject", "ci"))

		tocsin(2, "token", "revoke")
		tocsin(2, "token", "revoke", "no-such-id")
		tocsin(2, "token", "create", "--subject", "ci", "--ttl", "0s")
		tocsin(2, "token", "create", "--subject", "ci", "--scope", "root")
	})
}

func TestRevokingInADatabaseThatIsNotThereFails(t *testing.T) {
	tocsinOn(t, filepath.Join(t.TempDir(), "mistyped.db"))(2, "token", "revoke", "--subject", "ci")
}

func TestServePrintsWaysInThatWorkUntilSomeoneHasSignedIn(t *testing.T) {
	database := filepath.Join(t.TempDir(), "tocsin.db")
	first := servertest.Start(t, database, "")
	line := regexp.MustCompile(`(?m)^curl -H 'Authorization: Bearer (\S+)' '(\S+)'$`).FindStringSubmatch(first.Greeting)
	if line == nil || !strings.Contains(first.Greeting, "\n"+first.URL+"/signin/link?token=") {
		t.Fatalf("it printed:\n%s", first.Greeting)
	}
	wantStatusWithToken(t, 200, line[2], line[1])
	first.Stop()

	token, ok := strings.CutPrefix(tocsinOn(t, database)(0, "signin-link", "--listen", ":9000"), "http://127.0.0.1:9000/signin/link?token=")
	authority, err := auth.New(t.Context(), storetest.Open(t, database), func() config.Auth { return config.Auth{} })
	if !ok || err != nil {
		t.Fatalf("the link is %s: %v", token, err)
	}
	if _, err := authority.RedeemLink(t.Context(), "", token); err != nil {
		t.Fatal(err)
	}
	for _, yaml := range []string{"", "metrics: {public: true}"} {
		next := servertest.Start(t, database, yaml)
		if next.Stop(); next.Greeting != "" {
			t.Errorf("with an account in use and the config %q, it printed:\n%s", yaml, next.Greeting)
		}
	}
}

func TestServePrintsNoCredentialAfterItsFirstDay(t *testing.T) {
	database := filepath.Join(t.TempDir(), "tocsin.db")
	if _, err := storetest.Open(t, database).FirstGreeting(t.Context(), time.Now().Add(-25*time.Hour)); err != nil {
		t.Fatal(err)
	}
	greeting := servertest.Start(t, database, "").Greeting
	if strings.Contains(greeting, "Bearer") || strings.Contains(greeting, "token=") || !strings.Contains(greeting, "tocsin signin-link") {
		t.Errorf("it printed:\n%s", greeting)
	}
}

func TestASignInLinkSaysWhoseItIsAndMakesNoAdminUnasked(t *testing.T) {
	database := filepath.Join(t.TempDir(), "tocsin.db")
	st := storetest.Open(t, database)
	authority, err := auth.New(t.Context(), st, func() config.Auth { return config.Auth{} })
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		flags, says string
		admin       bool
	}{
		{"--subject first", `"first", an admin`, true},
		{"", `"admin", an admin`, true},
		{"--subject Mike", `"mike", a member`, false},
		{"--subject MIKE --admin", `"mike", an admin`, true},
	} {
		link, said := printed(t, 0, append(strings.Fields("signin-link "+c.flags), "--database", database)...)
		_, token, _ := strings.Cut(strings.TrimSpace(link), "token=")
		session, err := authority.RedeemLink(t.Context(), "", token)
		if err != nil {
			t.Fatal(err)
		}
		if p, err := authority.Session(t.Context(), session.Token); err != nil || p.Admin != c.admin || !strings.Contains(said, c.says) {
			t.Errorf("%q signs in as %+v (%v), and says: %s", c.flags, p, err, said)
		}
	}
}
