package cli_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	syncatomic "sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/report"
)

// asShop makes the test binary act as an app with sessions in its memory.
const asShop = "CLI_TEST_AS_SHOP"

func serveShop() error {
	pool, err := pgxpool.New(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	var sessions syncatomic.Int64
	http.HandleFunc("POST /login", func(w http.ResponseWriter, _ *http.Request) {
		if sessions.Add(1) > 2 {
			w.WriteHeader(http.StatusInternalServerError)
		}
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "s"})
		fmt.Fprint(w, `{"tokens": [{"csrf": "a \"b\"/c"}]}`)
	})
	http.HandleFunc("POST /restock/{csrf}", func(w http.ResponseWriter, r *http.Request) {
		var body struct{ CSRF string }
		_, noCookie := r.Cookie("session")
		if cmp.Or(noCookie, json.NewDecoder(r.Body).Decode(&body)) != nil || body.CSRF != `a "b"/c` || r.PathValue("csrf") != body.CSRF {
			w.WriteHeader(http.StatusForbidden)
		} else if _, err := pool.Exec(r.Context(), "UPDATE stock SET n = n + 1"); err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	return http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil)
}

func TestAListOfRequestsKeepsCookiesAndValuesAndTheAppCanStartAfresh(t *testing.T) {
	t.Parallel()
	file := stock + twelve + "timeouts: {patience: 100ms}\napp: {command: '" + os.Args[0] + "', env: {" + asShop + `: 1}, restart: true}
actors:
  a: &visit
    - {request: POST /login, store: {csrf: "[BODY].tokens[0].csrf"}}
    - {request: "POST /restock/[STORE].csrf", body: '{"csrf": "[STORE].csrf"}'}
  b: *visit
`
	expect(t, 0, "held in every schedule (2)", "explore", save(t, file))
	expect(t, 2, "answered 500", "explore", save(t, strings.Replace(file, "restart: true", "restart: false", 1)))
	expect(t, 2, "race.yaml:12: no earlier request stores csrf", "explore", save(t, strings.Replace(file, "store: {csrf:", "store: {token:", 1)))
}

func TestAKilledCommandRunsNoTrap(t *testing.T) {
	t.Parallel()
	path := save(t, stock+`actors:
  a: trap 'touch handled' TERM EXIT; psql -Xqc 'UPDATE stock SET n = n + 1' -c 'UPDATE stock SET n = n + 1' || touch handled
script: [{run: a, past: UPDATE}, {cut: a, at: kill}]
`+twelve)
	expect(t, 1, "expected 12, was 11", "explore", path)
	if _, err := os.Stat(filepath.Join(filepath.Dir(path), "handled")); err == nil {
		t.Error("a handler ran")
	}
}

func TestAProcessThatComputesIsNotIdle(t *testing.T) {
	t.Parallel()
	// It works for over a second, which is ten long waits, between a notification and its write.
	const worker = `workers:
  w: |
    { echo 'LISTEN jobs;'; end=$(($(date +%s) + 2)); while [ $(date +%s) -lt $end ]; do :; done; echo 'UPDATE stock SET n = 12;'; sleep 600; } | psql -Xq
`
	expect(t, 0, "held", "explore", save(t, stock+worker+twelve+"timeouts: {patience: 100ms}"))
}

func TestSampleFindsARaceAndTheJSONHasAVerdict(t *testing.T) {
	t.Parallel()
	racy := save(t, lostUpdate+twelve)
	found := expectJSON(t, 1, "sample", racy, "--seed=3")
	expect(t, 1, "expected 12, was 11", "replay", racy, found.Token)
	for verdict, run := range map[history.Outcome]report.Run{
		"violated":   found,
		"held":       expectJSON(t, 0, "sample", save(t, atomic+twelve), "--runs=3"),
		"incomplete": expectJSON(t, 3, "explore", racy, "--max-schedules=1"),
		"broken":     expectJSON(t, 2, "explore", save(t, "actors: 1")),
	} {
		if run.Verdict != verdict {
			t.Errorf("the verdict is %q, want %q: %s", run.Verdict, verdict, run.Text())
		}
	}
}

func TestQueuesTakeArgumentsHeadersAndDefinitions(t *testing.T) {
	t.Parallel()
	const definitions = "\uFEFF" + `{"queues": [{"name": "dead", "vhost": "/", "durable": true}], "exchanges": [{"name": "dlx", "vhost": "/", "type": "fanout"}],
		"bindings": [{"source": "dlx", "vhost": "/", "destination": "dead", "destination_type": "queue"}]}`
	const file = atomic + `queues:
  rabbit.json:
  work:
    arguments: {x-message-ttl: 60000, x-dead-letter-exchange: dlx}
    messages: [one, {body: two, headers: {tries: 1}}]
passes: 1m
check: [{queue: work, length: 0}, {queue: dead, length: 2}]
`
	expect(t, 0, "held", "explore", save(t, file, "rabbit.json", definitions))
	expect(t, 2, `the policy "ha"`, "explore", save(t, file, "rabbit.json", `{"policies": [{"name": "ha"}]}`))
	expect(t, 2, "rabbit.json is not JSON", "explore", save(t, file, "rabbit.json", "queues:"))
}
