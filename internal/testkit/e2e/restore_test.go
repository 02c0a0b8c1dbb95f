package e2e_test

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

// run runs a command to its end, and returns all that it printed.
func (r *rig) run(succeeds bool, args ...string) string {
	r.Helper()
	p, err := harness.Start(harness.Command{Dir: r.TempDir(), Args: args})
	r.must(err)
	r.adopt(p)
	if err := p.Wait(r.patient()); (err == nil) != succeeds {
		r.Fatalf("%v: %v", args, err)
	}
	return p.Stdout() + p.Log()
}

// awaitHeard waits until a receiver that follows the manual, and so drops a sequence that
// it has passed, has had its last word of each service after so many arrivals.
func (r *rig) awaitHeard(after int, want map[string]monitor.EventType) {
	r.Helper()
	for name, kind := range want {
		r.await(func() error {
			var last harness.Arrival
			var at int
			for i, a := range r.receiver.Arrivals() {
				if a.Data.Service == name && a.Data.Sequence > last.Data.Sequence {
					last, at = a, i
				}
			}
			return expect(last.Type == kind && at >= after, "the last word of %s is %+v, arrival %d", name, last, at)
		})
	}
}

func backUp(r *rig) string {
	file := filepath.Join(r.TempDir(), "backup.db")
	r.run(true, "db", "backup", "--database", r.database, file)
	if said := r.run(true, "db", "verify", file); !strings.Contains(said, "is whole. Services: 3.") {
		r.Error(said)
	}
	return file
}

func dump(r *rig) string {
	loaded := servers.PostgresURL(r.T)
	script, err := exec.CommandContext(r.Context(), "pg_dump", "--no-owner", r.database).Output()
	r.must(err)
	psql := exec.CommandContext(r.Context(), "psql", "-v", "ON_ERROR_STOP=1", loaded)
	psql.Stdin = bytes.NewReader(script)
	r.must(psql.Run())
	return loaded
}

func TestRestoreDrill(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) { restoreDrill(t, database, backUp) })
	t.Run("pg_dump", func(t *testing.T) {
		t.Parallel()
		restoreDrill(t, servers.PostgresURL(t), dump)
	})
}

func restoreDrill(t *testing.T, database string, take func(*rig) string) {
	const down, up = monitor.ServiceDown, monitor.ServiceUp
	r := newRig(t, database, "mended", "broken", "relapsed")
	r.targets["relapsed"].Set(harness.Fails)
	original := r.serve(harness.AnyPort)
	r.awaitEvents(1, "relapsed")
	backup := take(r)

	// The original goes on, and its receiver hears what the backup knows nothing of.
	r.must(original.Stop(r.patient()))
	r.watch("added", monitor.Local)
	r.setAll(harness.Fails)
	r.targets["relapsed"].Set(harness.Works)
	original = r.serve(harness.AnyPort)
	r.awaitHeard(0, map[string]monitor.EventType{"mended": down, "broken": down, "added": down, "relapsed": up})
	before := r.read(original, "broken")
	r.must(original.Stop(r.patient()))
	r.database = backup
	r.targets["mended"].Set(harness.Works)
	r.targets["added"].Set(harness.Works)
	r.targets["relapsed"].Set(harness.Fails)

	if said := r.run(false, "serve", "--listen", harness.AnyPort, "--database", backup); !strings.Contains(said, "--drill") || !strings.Contains(said, "--restore") {
		t.Error(said)
	}
	heard := len(r.receiver.Arrivals())
	r.drill()
	if got := r.receiver.Arrivals(); len(got) != heard {
		t.Errorf("before the restore, the receiver got %v", got[heard:])
	}

	restored := r.serve(harness.AnyPort, "--restore")
	r.awaitHeard(heard, map[string]monitor.EventType{"mended": up, "added": up, "broken": down, "relapsed": down})
	after := r.read(restored, "broken")
	id := func(incidents []harness.Incident) int {
		n, err := strconv.Atoi(incidents[0].ID)
		r.must(err)
		return n
	}
	// Four incidents were opened before, and a count that went on from the backup's would be among them.
	if id(after.Incidents) <= id(before.Incidents)+4 {
		t.Errorf("the incident %v follows %v", after.Incidents, before.Incidents)
	}
	for _, row := range after.Rows {
		if slices.ContainsFunc(before.Rows, func(old harness.Row) bool { return old.ID == row.ID && !old.CheckedAt.Equal(row.CheckedAt) }) {
			t.Errorf("the id of %v was given out before", row)
		}
	}
	if last := after.Rows[len(after.Rows)-1]; last.ID < before.Rows[len(before.Rows)-1].ID {
		t.Errorf("the ids of checks have fallen to %d", last.ID)
	}
	r.must(restored.Stop(r.patient()))
	r.serve(harness.AnyPort) // It is the original now.
}

// drill looks at the database, and sees that nothing is checked or changed.
func (r *rig) drill() {
	file, _ := os.ReadFile(r.database)
	checks := r.targets["mended"].Requests()
	r.env = []string{"TMPDIR=" + r.TempDir()}
	drill := r.serve(harness.AnyPort, "--drill")
	if record := r.read(drill, "relapsed"); len(record.Incidents) != 1 {
		r.Errorf("the drill shows the incidents %v", record.Incidents)
	}
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, "http://"+drill.Address+"/api/v1/monitoring/channels/ops/test", nil)
	r.must(err)
	reply, err := http.DefaultClient.Do(request)
	r.must(err)
	r.must(reply.Body.Close())
	r.must(drill.Stop(r.patient()))
	found, err := store.Inspect(r.Context(), r.database)
	r.must(err)
	now, _ := os.ReadFile(r.database)
	if reply.StatusCode != http.StatusConflict || r.targets["mended"].Requests() != checks || !bytes.Equal(file, now) || found.Kind != store.FromBackup {
		r.Errorf("the drill answered a POST with %d, made %d checks, and left %+v", reply.StatusCode, r.targets["mended"].Requests()-checks, found)
	}
}
