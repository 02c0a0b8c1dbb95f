package heartbeat

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

const (
	checkID = "5bf66975-0000-4bf5-bcc8-b8d8a82ea278"
	pingKey = "a1B2c3D4e5F6g7H8i9J0-_"
	runA    = "aaaaaaaa-0000-4000-8000-000000000000"
	runB    = "bbbbbbbb-0000-4000-8000-000000000000"
)

func TestThePingAPIOfHealthchecks(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		i := newInstance(t, st)
		backup, renamed := job("backup", day), job("renamed", day)
		backup.Heartbeat.Token, backup.Heartbeat.PingKey = checkID, pingKey
		renamed.Heartbeat.PingKey, renamed.Aliases = pingKey, []string{monitor.SlugAlias("_old")}
		storetest.Create(t, st, backup, renamed, job("stranger", day))

		i.call("GET", "/ping/"+checkID+"/start?rid="+strings.ToUpper(runA), "", "", 200)
		i.call("GET", "/ping/"+checkID+"/start?rid="+runB, "", "", 200)
		i.call("POST", "/ping/"+checkID+"/log?rid="+runA, "", "halfway", 200)
		i.expectHistory("backup")
		i.call("GET", "/ping/"+checkID+"?rid=7", "", "", 400)
		i.call("GET", "/ping/"+pingKey+"/backup/0?rid="+runA, "", "", 200)
		if runs := i.timer("backup").Runs; len(runs) != 1 || runs[0].ID != runB || i.history("backup")[0].Duration < 0 {
			t.Errorf("the open runs are %v, after %+v", runs, i.history("backup"))
		}

		i.call("GET", "/ping/"+pingKey+"/_old/fail", "", "", 200)
		i.call("GET", "/ping/"+pingKey+"/Backup", "", "", 400)
		for _, unknown := range []string{"", "/stranger", "/new?create=1"} {
			i.call("GET", "/ping/"+pingKey+unknown, "", "", 404)
		}
		for _, path := range []string{"/" + checkID, "/" + checkID + "/3", "/" + pingKey + "/backup"} {
			reply := httptest.NewRecorder()
			WithHostedPaths(i.mux).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
			if header := reply.Header(); reply.Body.String() != "OK" || header.Get("Ping-Body-Limit") != "10240" || header.Get("Access-Control-Allow-Origin") != "*" {
				t.Errorf("%s gives %v %s", path, header, reply.Body)
			}
		}
		i.expectHistory("backup", "UP", "UP", "DOWN exit status 3", "UP")
		i.expectHistory("renamed", "DOWN the job reported a failure")
		i.expectHistory("stranger")
	})
}

func TestTheEndOfABodyIsKeptForFailuresAndTheLatestPings(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		i := newInstance(t, st)
		storetest.Create(t, st, job("backup", day))
		i.call("POST", "/ping/backup-token/2", "", strings.Repeat("+ curl /ping/backup-token é\x00\xff\n", 5000)+"disk full\n", 200)
		for n := range monitor.KeptOutputs + 1 {
			i.call("POST", "/ping/backup-token", "", fmt.Sprint("run ", n), 200)
		}
		i.call("GET", "/ping/backup-token", "", "", 200)

		kept, err := st.JobOutput(t.Context(), "backup")
		if i.ok(err); len(kept) != monitor.KeptOutputs+1 || kept[0].Body != "run 10" || kept[monitor.KeptOutputs-1].Body != "run 1" {
			t.Fatalf("%.300v", kept)
		}
		failure := kept[monitor.KeptOutputs]
		if size := len(failure.Body); size > monitor.MaxOutput || size < 9<<10 || !strings.HasSuffix(failure.Body, "\ndisk full") || strings.Contains(failure.Body, "token") {
			t.Errorf("%d bytes are kept of the failure: %.100q", size, failure.Body)
		}
		if reason := i.history("backup")[0].Reason; !strings.HasPrefix(reason, "exit status 2: + curl") || !strings.HasSuffix(reason, "disk full") {
			t.Errorf("the reason is %q", reason)
		}
	})
}
