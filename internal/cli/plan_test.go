package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// The services are checked from afar, so that their history is the test's own.
const planned = `
channels: {ops: {webhook: "http://127.0.0.1:1/${PLAN_HOOK}"}}
notices: {channels: [ops]}
defaults: {locations: [afar], alert: {channels: [ops], after-failures: 1, after-successes: 1}}
services:
  - {name: api, url: "http://127.0.0.1:1/api"}
  - {name: web, url: "http://127.0.0.1:1/${PLAN_KEY}", headers: {Authorization: "${PLAN_KEY}"}}
`

const billing = `  - {name: billing, url: "http://127.0.0.1:1/billing"}` + "\n"

func setSecrets(t *testing.T, suffix string) {
	t.Setenv("PLAN_HOOK", "hush-hook-"+suffix)
	t.Setenv("PLAN_KEY", "hush-key-"+suffix)
}

// servePlanned serves a config in which api has had two blips and an outage, and billing is down.
func servePlanned(t *testing.T) (url string) {
	dir := t.TempDir()
	t.Chdir(dir)
	setSecrets(t, "old")
	database := filepath.Join(dir, "tocsin.db")
	instance, s := servertest.Start(t, database, planned+billing), storetest.Open(t, database)
	for _, name := range []string{"api", "web"} {
		rows := storetest.Checks(name, time.Now().Add(-3*monitor.Day), time.Minute, 200)
		for i := range rows {
			rows[i].Location = "afar"
			if name == "api" && (i == 10 || i == 20 || i == 21 || i >= 100 && i < 130) {
				rows[i].Status = monitor.Down
			}
		}
		storetest.Backfill(t, s, rows)
	}
	storetest.Record(t, s, monitor.Result{Service: "billing", Location: "afar", Status: monitor.Down, CheckedAt: time.Now().Add(-time.Second)})
	return instance.URL
}

func TestPlanSaysTheSameFromTheDatabaseAndFromTheServer(t *testing.T) {
	url := servePlanned(t)
	token, _ := printed(t, 0, "token", "create", "--subject=ci", "--scope=monitor.admin")
	t.Setenv("TOCSIN_TOKEN", token)
	put(t, "same.yaml", planned+billing)
	put(t, "new.yaml", strings.Replace(planned, `/api"`, `/api", alert: {after-failures: 3}`, 1)+
		`  - {name: search, url: "http://127.0.0.1:1", alert: {channels: []}}`)
	for _, source := range []string{"--database=tocsin.db", "--server=" + url} {
		says(t, 0, "plan --config=same.yaml --replay=7d "+source, "nothing changes", "over the last 3 days: 4 pages, as before\n")
		says(t, 0, "plan --config=new.yaml --replay=7d "+source,
			"~ api       after-failures 1 → 3\n", "- billing   is down now; ops would hear no more of it\n", "+ search    nobody would be told\n",
			"4 pages become 1; 1 service is not replayed", "2 outages go unannounced (the longest 2m,", "1 is announced 2m later", "ops is told of 1, not 3",
			"not replayed: it has no checks in that time")

		type named []struct{ Service string }
		var got struct {
			Added, Changed, Removed named
			Replay                  struct{ Before, After int }
		}
		text, _ := printed(t, 0, "plan", "--config=new.yaml", "--replay=7d", "--json", source)
		if err := json.Unmarshal([]byte(text), &got); err != nil || len(got.Added) != 1 || len(got.Changed) != 1 || len(got.Removed) != 1 ||
			got.Removed[0].Service != "billing" || got.Replay.Before != 4 || got.Replay.After != 1 {
			t.Errorf("%s: %v in %s", source, err, text)
		}
	}
	says(t, 0, "plan --config=same.yaml", "nothing changes")

	token, _ = printed(t, 0, "token", "create", "--subject=ann")
	t.Setenv("TOCSIN_TOKEN", token)
	says(t, 2, "plan --config=new.yaml --server="+url, "admin")
}

func TestPlanShowsSecretsOnlyAsChanged(t *testing.T) {
	servePlanned(t)
	setSecrets(t, "new")
	put(t, "tocsin.yaml", planned+billing)
	for _, format := range []string{"text", "markdown", "json"} {
		if said := says(t, 0, "plan --replay=7d --format="+format, "headers.Authorization", "webhook", "another headers.Authorization, url would have found"); strings.Contains(said, "hush") {
			t.Errorf("a secret is shown:\n%s", said)
		}
	}
}

func TestPlanComparesTheTextAroundAnUnsetVariable(t *testing.T) {
	servePlanned(t)
	if err := os.Unsetenv("PLAN_KEY"); err != nil {
		t.Fatal(err)
	}
	put(t, "same.yaml", planned+billing)
	put(t, "moved.yaml", strings.Replace(planned, ":1/${PLAN_KEY}", ":2/${PLAN_KEY}", 1)+billing)
	says(t, 0, "plan --allow-unset --config=same.yaml", "nothing changes")
	says(t, 0, "plan --allow-unset --config=moved.yaml --against=same.yaml", "~ web   url")
	if said := says(t, 0, "plan --allow-unset --config=moved.yaml --replay=7d", "~ web   url", "another url"); strings.Contains(said, "hush") {
		t.Errorf("a secret is shown:\n%s", said)
	}
}

func TestPlanDoesNotReplayChecksThatNeitherConfigMade(t *testing.T) {
	servePlanned(t)
	moved := strings.Replace(planned, "/api", "/v2", 1)
	put(t, "old.yaml", moved)
	put(t, "tocsin.yaml", strings.Replace(moved, "after-failures: 1", "after-failures: 3", 1))
	says(t, 0, "plan --against=old.yaml --replay=7d", "0 pages, as before; 1 service is not replayed", "what another url would have found")
}

func TestPlanCatchesAFileThatWasRenamedAway(t *testing.T) {
	t.Chdir(t.TempDir())
	setSecrets(t, "old")
	for _, dir := range []string{"old", "new"} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		put(t, dir+"/main.yaml", planned)
	}
	put(t, "old/billing.yaml", "services:\n"+billing)
	put(t, "new/billing.yaml.orig", "services:\n"+billing)
	const plan = "plan --config=new --against=old "
	says(t, 0, plan+"--max-removals=1 --strict", "- billing")
	says(t, 1, plan+"--max-removals=0", "- billing", "more than --max-removals allows")
	says(t, 0, plan+"--format=markdown", "Services: 0 added, 0 changed, 1 removed.", "```diff\n- billing\n```")

	put(t, "new/more.yaml", `services: [{name: unheard, url: "http://127.0.0.1:1", alert: {channels: []}}]`)
	says(t, 0, plan, "warning: ")
	says(t, 1, plan+"--strict", "warning: ", "--strict allows none")
}

func TestPlanRefusesWhatItCannotAnswerAndCreatesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	says(t, 2, "plan", "there is no config to plan")
	put(t, "tocsin.yaml", planned)
	says(t, 2, "plan --against=tocsin.yaml", "PLAN_KEY is not set")
	says(t, 0, "plan --against=tocsin.yaml --allow-unset", "nothing changes", "not compared: ${PLAN_HOOK} ${PLAN_KEY}")
	says(t, 2, "plan --allow-unset", "there is no database")
	says(t, 2, "plan --replay=401d", "at most 400d")
	says(t, 2, "plan --max-removals=-1", "0 or more")
	if files, _ := os.ReadDir("."); len(files) != 1 {
		t.Errorf("the folder has %v", files)
	}
}
