// Package languages_test runs the experiment files in this folder.
package languages_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/faultwindow/cli"
	"github.com/tocsin/tocsin/internal/faultwindow/report"
)

func TestMain(m *testing.M) {
	// Debian's drivers belong to Debian's Python, which another may hide on PATH.
	const system = "/usr/bin/python3"
	if _, err := os.Stat(system); err == nil && os.Getenv("PYTHON") == "" {
		if err := os.Setenv("PYTHON", system); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// faultwindow runs the command, which must end with status and give this reason.
func faultwindow(t *testing.T, status int, reason string, args ...string) (run report.Run) {
	t.Helper()
	var stdout, stderr strings.Builder
	got := cli.Main(t.Context(), append(args, "--json"), &stdout, &stderr)
	if err := json.Unmarshal([]byte(stdout.String()), &run); err != nil || got != status || !strings.Contains(run.Reason, reason) {
		t.Fatalf("faultwindow %v: status %d, want %d and %q (%v)\n%s%s", args, got, status, reason, err, run.Text(), &stderr)
	}
	return run
}

func holds(t *testing.T, name string) {
	t.Helper()
	if run := faultwindow(t, 0, "", "explore", name+"-fixed.yaml"); !run.Complete || run.Schedules < 2 {
		t.Errorf("the fix was not put to the test: %s", run.Text())
	}
}

func each(t *testing.T, names []string, test func(t *testing.T, name string)) {
	t.Helper()
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}

func TestALostUpdateIsFoundReplayedAndClearedByTheFix(t *testing.T) {
	names := []string{"java/lost-update", "node/lost-update", "python/lost-update-psycopg", "python/lost-update-psycopg2"}
	each(t, names, func(t *testing.T, name string) {
		found := faultwindow(t, 1, "expected 12, was 11", "explore", name+".yaml")
		faultwindow(t, 1, "expected 12, was 11", "replay", name+".yaml", found.Token)
		holds(t, name)
	})
}

func TestALostAckAppliesAMessageTwiceUnlessThereIsAnInbox(t *testing.T) {
	each(t, []string{"java/lost-ack", "node/lost-ack", "python/lost-ack"}, func(t *testing.T, name string) {
		deliveries := faultwindow(t, 1, "expected 11, was 12", "explore", name+".yaml").History.Matching("deliver m1")
		if len(deliveries) != 2 || !deliveries[1].Message.Redelivered {
			t.Errorf("deliveries: %+v", deliveries)
		}
		holds(t, name)
	})
}

func TestADoubleSpendIsFoundWithNoCheckWritten(t *testing.T) {
	each(t, []string{"go/double-spend", "java/double-spend"}, func(t *testing.T, name string) {
		found := faultwindow(t, 1, "HTTP 409", "explore", name+".yaml")
		for _, actor := range []string{"first", "second"} {
			reads := found.History.By(actor).Matching("SELECT balance")
			if len(reads) != 1 || reads[0].Rows[0][0] != "100" || found.Actor(actor).HTTPStatus != 200 {
				t.Errorf("%s did not read 100 and get 200:\n%s", actor, found.Text())
			}
		}
		holds(t, name)
	})
}

func TestALostUpdateIsFoundInAJobQueueWithNoListOfItsBackgroundWork(t *testing.T) {
	each(t, []string{"node/job-queue", "python/job-queue"}, func(t *testing.T, name string) {
		found := faultwindow(t, 1, "expected 12, was 11", "explore", name+".yaml")
		faultwindow(t, 1, "expected 12, was 11", "replay", name+".yaml", found.Token)
		faultwindow(t, 0, "", "sample", name+"-fixed.yaml", "--runs=2", "--seed=1")
	})
}

// It is not parallel, so that the Java programs are compiled only once.
func TestProgramsInDifferentLanguagesRaceEachOther(t *testing.T) {
	if found := faultwindow(t, 1, "expected 13", "explore", "mixed.yaml"); len(found.History.Matching("UPDATE")) != 3 {
		t.Errorf("not all three wrote:\n%s", found.Text())
	}
}
