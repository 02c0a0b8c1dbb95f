package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSeveralFilesHaveOneSummaryAndOneJUnitFile(t *testing.T) {
	t.Parallel()
	dir := filepath.Dir(save(t, lostUpdate+twelve+"expect: violated", "safe.YML", atomic+twelve, "compose.yaml", "services: {}"))
	junit := filepath.Join(dir, "out.xml")
	expect(t, 0, "2 of 2 experiments passed", "explore", dir, "--junit", junit)

	fixed, typo := save(t, atomic+twelve+"expect: violated"), save(t, "actor: x")
	expect(t, 1, "expected to be violated, but held", "explore", fixed)
	out := expect(t, 2, "2 of 4 experiments passed", "explore", fixed, dir, typo, "--junit", junit, "--report", filepath.Join(dir, "out.html"))
	text, err := os.ReadFile(junit)
	check(t, err)
	if !strings.Contains(string(text), `tests="4" failures="1" errors="1"`) || !strings.Contains(out, "compose.yaml was left out") {
		t.Errorf("%s\n%s", out, text)
	}
	expect(t, 2, "there is no experiment in", "explore", t.TempDir())
}

// padded is a lost update among statements that conflict with nothing.
const padded = `setup: CREATE TABLE stock AS SELECT 10 n; CREATE TABLE a (n int); CREATE TABLE b (n int)
actors:
  a: &restock |
    { seq -f "INSERT INTO $FAULTWINDOW_ACTOR VALUES (%g);" 4; printf '%s\n' 'SELECT n FROM stock \gset' 'UPDATE stock SET n = :n + 1;'; } | psql -Xq
  b: *restock
`

func TestALongTimelineShowsWhatConflictsAndNamesThePattern(t *testing.T) {
	t.Parallel()
	path := save(t, padded+twelve)
	out := expect(t, 1, "pattern: both read stock before either updated it", "explore", path)
	if strings.Contains(out, "INSERT") || !strings.Contains(out, "and 8 steps that conflict with nothing") {
		t.Error(out)
	}
	expect(t, 1, "INSERT INTO b VALUES (4)", "replay", path, expectJSON(t, 1, "explore", path).Token, "--full")
}

func TestABoundOrABudgetSaysHowManySwitchesItCovers(t *testing.T) {
	t.Parallel()
	path := save(t, padded+twelve)
	for _, reduce := range [][]string{nil, {"--no-reduce"}} {
		expect(t, 0, "held in every schedule with at most 0 switches (2)", append([]string{"explore", path, "--max-switches=0"}, reduce...)...)
		expect(t, 3, "covers every schedule with at most 0 switches", append([]string{"explore", path, "--max-schedules=2"}, reduce...)...)
	}
	expect(t, 1, "expected 12", "explore", save(t, padded+twelve+"max-switches: 1"))
}

func TestEffectsOutsideTheServersKeepEveryOrder(t *testing.T) {
	t.Parallel()
	const file = `setup: CREATE TABLE a (n int); CREATE TABLE b (n int)
before-each: rm -f order
actors:
  a: &note psql -Xqc "INSERT INTO $FAULTWINDOW_ACTOR VALUES (1)"; printf $FAULTWINDOW_ACTOR >>order
  b: *note
check: test $(cat order) = ab
`
	expect(t, 1, "violated", "explore", save(t, file))
	expect(t, 0, "held in every schedule (1)", "explore", save(t, file+"reduce: true"))
}

const charging = `http:
  pay-ments:
    replies: {"post /charges/{order}": {status: 201, body: '{"id":"ch_1"}'}}
actors:
  a: |
    pay() { curl -sf --noproxy '*' -H 'Idempotency-Key: k' -d amount=5 "$PAY_MENTS_URL/charges/1"; }
    pay || pay
faults: [before-request, after-request]
`

func TestACallWhoseAnswerIsLostIsMadeTwice(t *testing.T) {
	t.Parallel()
	const once = "check: {http: pay-ments, request: 'POST /charges/{order}', count: 1"
	path := save(t, charging+once+"}")
	found := expectJSON(t, 1, "explore", path)
	if first := found.History[0]; first.Fault != "after-request" || first.Call.Body != "amount=5" || first.Call.Status != 201 || !strings.Contains(found.Pattern, "done again") {
		t.Error(found.Text())
	}
	expect(t, 1, "expected 1, was 2", "replay", path, found.Token)
	expect(t, 1, "service pay-ments (request, body): also has", "explore", save(t, charging))
	expect(t, 0, "held in every schedule (3)", "explore", save(t, charging+once+", key: idempotency-key}"))
	expect(t, 2, "could not answer POST /charges/1", "explore", save(t, strings.Replace(charging, "post /charges", "POST /refunds", 1)))
	expect(t, 2, `race.yaml:9: there is no service "bank"`, "explore", save(t, charging+"check: {http: bank, count: 1}"))
	expect(t, 2, "DATABASE_URL is taken", "explore", save(t, strings.Replace(charging, "pay-ments", "database", 1)))
}

func TestACommandStandsInForAServiceAndStartsAfreshForEachSchedule(t *testing.T) {
	t.Parallel()
	const counter = `let n = 0; require("http").createServer((request, response) => response.end(String(request.method == "POST" ? ++n : n))).listen(process.env.PORT, "127.0.0.1")`
	expect(t, 0, "held in every schedule (2)", "explore", save(t, `http: {tickets: {command: node counter.js}}
setup: curl -sf --noproxy '*' -X POST $TICKETS_URL
actors: {a: &take "curl -sf --noproxy '*' -X POST $TICKETS_URL", b: *take}
check: test $(curl -sf --noproxy '*' $TICKETS_URL) = 3
`, "counter.js", counter))
}
