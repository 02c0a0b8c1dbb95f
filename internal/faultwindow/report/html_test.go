package report_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/report"
	"github.com/tocsin/tocsin/internal/testkit/browsertest"
)

const markup = `</code><img src=x onerror="document.title='owned'">`

func sample() report.Run {
	return report.Run{Command: "explore", File: "it's.yaml", Result: history.Result{Verdict: history.Violated, Schedules: 3, Violations: 1, Schedule: history.Schedule{
		Outcome: history.Violated, Reason: "expected 12, was 11", Token: "v1-token",
		Actors: []history.ActorResult{{Actor: "a", Error: "exit status 1", Log: markup}, {Actor: "idle"}, {Actor: "b", HTTPStatus: 200}},
		History: history.History{
			{Number: 1, Actor: "a", Kind: history.Statement, SQL: "SELECT n FOR UPDATE", Columns: []string{"n"}, Rows: [][]string{{"10"}}},
			{Number: 2, Actor: "b", Kind: history.Statement, SQL: markup, WaitedFor: []string{"a"}, ResumedAfter: 3, Columns: []string{"n"}, Rows: [][]string{{markup}}},
			{Number: 3, Actor: "a", Kind: history.Statement, SQL: "COMMIT", Committed: true, Fault: history.AfterCommit},
			{Number: 4, Actor: "b", Kind: history.Statement, SQL: "SELECT n WHERE n = $1", Args: []string{"7"}, Together: true, Columns: []string{"n"}},
		},
	}}}
}

func TestTheReportDrawsTheScheduleInABrowser(t *testing.T) {
	var page strings.Builder
	path := filepath.Join(t.TempDir(), "report.html")
	if err := report.Single(sample()).WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(page.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx := browsertest.Start(t)
	if err := chromedp.Do(ctx, chromedp.Navigate("file://"+path)); err != nil {
		t.Fatal(err)
	}
	const helpers = `const all = s => [...document.querySelectorAll(s)], box = e => e.getBoundingClientRect(),
		laneAt = x => all('h3').find(h => box(h).left < x && x < box(h).right).textContent,
		lane = e => laneAt((box(e).left + box(e).right) / 2),
		downwards = s => all(s).sort((a, b) => box(a).top - box(b).top);`
	for expression, want := range map[string]string{
		`document.title`:                      "violated: it's.yaml · faultwindow",
		`all('.reason pre')[0].innerText`:     "expected 12, was 11",
		`all('.again')[0].innerText`:          `faultwindow replay 'it'\''s.yaml' v1-token`,
		`downwards('.step').map(lane)`:        "a,b,a,b,b",
		`all('.together').map(lane)`:          "b",
		`all('.args')[0].textContent`:         "$1 = 7",
		`all('.none').map(e => e.innerText)`:  "no rows",
		`all('.arrow path').map(lane)`:        "a,b",
		`all('.wait').map(lane)`:              "b",
		`all('td').map(e => e.innerText)`:     "10," + markup,
		`all('.cut .fault')[0].innerText`:     "✂ connection cut: after-commit",
		`all('.end b').map(e => e.innerText)`: "exit status 1,finished,HTTP 200",
		`all('img, script').length + performance.getEntriesByType('resource').length`: "0",
		`all('.arrow line').map(e => laneAt(box(e).left) + laneAt(box(e).right))`:     "ab,ab",
	} {
		got, err := chromedp.Run(ctx, chromedp.Evaluate[string]("{"+helpers+"String("+expression+")}"))
		if err != nil || got != want {
			t.Errorf("%s = %q, %v; want %q", expression, got, err, want)
		}
	}
}
