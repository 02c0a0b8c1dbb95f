package cli_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tocsin/tocsin/internal/faultwindow/hunt"
)

// asSite makes the test binary act as an app with a login, forms and a mutex.
const asSite = "CLI_TEST_AS_SITE"

const sitePassword = "s3cret & safe"

func serveSite() error {
	pool, err := pgxpool.New(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	restock := func(w http.ResponseWriter, r *http.Request) {
		var n int
		err := pool.QueryRow(r.Context(), "SELECT n FROM stock WHERE $1 <> ''", r.FormValue("password")+"-").Scan(&n)
		if err == nil {
			_, err = pool.Exec(r.Context(), "UPDATE stock SET n = $1", n+1)
		}
		if err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}
	var (
		sessions, once sync.Map
		mutex          sync.Mutex
	)
	http.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("password") != sitePassword {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		session, csrf := rand.Text(), rand.Text()+"+/="
		sessions.Store(session, csrf)
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: session})
		fmt.Fprintf(w, `<input type="hidden" name="_csrf" value="%s">`, csrf)
	})
	http.HandleFunc("POST /restock", func(w http.ResponseWriter, r *http.Request) {
		if csrf, _ := sessions.Load(strings.TrimPrefix(r.Header.Get("Cookie"), "sid=")); csrf != r.FormValue("_csrf") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		restock(w, r)
	})
	http.HandleFunc("POST /once", func(w http.ResponseWriter, r *http.Request) {
		if _, used := once.LoadOrStore(r.FormValue("nonce"), true); used {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		restock(w, r)
	})
	http.HandleFunc("POST /locked", func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		restock(w, r)
	})
	http.HandleFunc("POST /add", func(w http.ResponseWriter, r *http.Request) {
		if _, err := pool.Exec(r.Context(), "UPDATE stock SET n = n + 1"); err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	return http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil)
}

// huntSite returns the arguments for a hunt whose client is a script with the function post.
func huntSite(t *testing.T, client string, flags ...string) []string {
	t.Helper()
	file := save(t, stock+"timeouts: {patience: 100ms}\napp: {command: '"+os.Args[0]+"', env: {"+asSite+": 1}}\n")
	dir := filepath.Dir(file)
	client = fmt.Sprintf(`post() { path=$1; shift; curl -sS --noproxy '*' -b %[1]s/jar -c %[1]s/jar -X POST "$@" "$APP_URL$path"; }; %s`, dir, client)
	return append(append([]string{"hunt", file, "--save", dir + "/found"}, flags...), "--", "sh", "-c", client)
}

func huntJSON(t *testing.T, status int, client string, flags ...string) (result hunt.Result, text string) {
	t.Helper()
	text = expect(t, status, `"findings":[`, huntSite(t, client, append(flags, "--json")...)...)
	check(t, json.Unmarshal([]byte(text), &result))
	return result, text
}

func TestAFindingBehindALoginReplaysAndKeepsNoSecret(t *testing.T) {
	page := filepath.Join(t.TempDir(), "hunt.html")
	result, text := huntJSON(t, 1, `p='password=`+sitePassword+`'; csrf=$(post /login --data-urlencode "$p" | sed 's/.*value="\(.*\)">/\1/')
		post /restock --data-urlencode "_csrf=$csrf" --data-urlencode "$p"`, "--report", page)
	if len(result.Findings) != 1 || fmt.Sprint(result.Findings[0].Requests, result.Findings[0].Variables) != "[POST /restock POST /restock] [PASSWORD]" {
		t.Fatal(text)
	}
	file := result.Findings[0].File
	expect(t, 2, "the variable PASSWORD is not set", "explore", file)
	t.Setenv("PASSWORD", sitePassword)
	text += expect(t, 1, "with ${PASSWORD}-", "explore", file)
	for _, path := range []string{file, page} {
		saved, err := os.ReadFile(path)
		check(t, err)
		text += string(saved)
	}
	if strings.Contains(text, "s3cret") {
		t.Errorf("the password is in:\n%s", text)
	}
}

func TestHuntCountsThePairsThatItCannotTry(t *testing.T) {
	t.Parallel()
	for client, cause := range map[string]string{
		"post /once -d nonce=1": "POST /once was answered 200, and then 403 in the same state",
		"post /locked":          "may be waiting for a mutex",
	} {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			result, text := huntJSON(t, 3, client)
			if len(result.Untried) != 1 || !strings.Contains(result.Untried[0].Cause, cause) {
				t.Error(text)
			}
		})
	}
}

func TestHuntWithFaultsFindsARetryThatIsDoneTwice(t *testing.T) {
	t.Parallel()
	expect(t, 0, "0 findings in 1 pair, from 1 request of 1 shape", huntSite(t, "post /add")...)
	if result, text := huntJSON(t, 1, "post /add", "--faults"); result.Findings[0].Kind != hunt.Crash || !strings.Contains(text, "expected 11, was 12") {
		t.Error(text)
	}
}

func TestHuntSaysWhyThereIsNothingToHunt(t *testing.T) {
	t.Parallel()
	for client, cause := range map[string]string{
		"true":          "the client sent no request",
		"nonesuch":      "command not found",
		"post /nowhere": "the app never touched the database in 1 request",
		"head -c 17000000 /dev/zero | post /add --data-binary @-": "a body of more than 16 MiB",
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			expect(t, 2, cause, huntSite(t, client)...)
		})
	}
	expect(t, 2, "race.yaml:1: the file needs an app", "hunt", save(t, stock), "--", "true")
}
