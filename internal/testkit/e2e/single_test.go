package e2e_test

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

func TestServeWithNoConfigPrintsACurlLineThatWorks(t *testing.T) {
	t.Parallel()
	r := &rig{T: t}
	instance, err := harness.Serve(r.patient(), harness.AnyPort, harness.Command{Dir: t.TempDir()})
	r.must(err)
	r.adopt(instance.Process)
	curl := regexp.MustCompile(`(?m)^curl .*\n`)
	r.await(func() error {
		line := curl.FindString(instance.Stdout())
		reply, err := exec.Command("sh", "-c", line).Output()
		return errors.Join(err, expect(strings.Contains(string(reply), `"service":"tocsin","status":"UP"`), "%q prints %q", line, reply))
	})
	r.must(instance.Stop(r.patient()))
}

func TestHistoryShowsAnOutageAndSurvivesKill9(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		r := newRig(t, database, "api")
		target, instance := r.targets["api"], r.serve(harness.AnyPort)
		r.awaitRow(instance, monitor.Up, "api")
		target.Close()
		r.awaitRow(instance, monitor.Down, "api")
		again := &httptest.Server{Config: &http.Server{Handler: target.Config.Handler}}
		r.await(func() (err error) {
			again.Listener, err = net.Listen("tcp", target.Listener.Addr().String())
			return err
		})
		again.Start()
		t.Cleanup(again.Close)
		r.awaitRow(instance, monitor.Up, "api")

		before := r.read(instance, "api").Rows
		r.must(instance.Kill())
		spells := slices.CompactFunc(slices.Clone(before), func(a, b harness.Row) bool { return a.Status == b.Status })
		if len(spells) != 3 || spells[0].Status != monitor.Up || spells[1].Status != monitor.Down || spells[2].Status != monitor.Up {
			t.Errorf("the history is %v, want UP, DOWN, UP", before)
		}
		instance = r.serve(instance.Address)
		r.awaitRow(instance, monitor.Up, "api")
		if after := r.read(instance, "api").Rows; len(after) <= len(before) || !slices.Equal(after[:len(before)], before) {
			t.Errorf("the rows were\n%v\nand are now\n%v", before, after)
		}
	})
}

func TestDownAndUpArriveInOrderAfter503sAndKill9(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		r := newRig(t, database, "api")
		r.receiver.Set(harness.Fails)
		r.setAll(harness.Fails)
		instance := r.serve(harness.AnyPort)
		r.await(func() error { return expect(r.receiver.Requests() > 0, "no alert was tried") })
		r.setAll(harness.Works)
		r.await(func() error {
			incidents := r.read(instance, "api").Incidents
			return expect(len(incidents) == 1 && !incidents[0].EndedAt.IsZero(), "the incidents are %v", incidents)
		})
		r.must(instance.Kill())

		r.receiver.Set(harness.Works)
		restarted := time.Now()
		instance = r.serve(instance.Address)
		r.awaitEvents(2, "api")
		r.audit(instance, 1, restarted)
	})
}
