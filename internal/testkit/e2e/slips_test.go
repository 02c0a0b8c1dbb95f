package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

func (r *rig) awaitConfigNotice(from *harness.Instance, standing int) {
	r.Helper()
	r.await(func() error {
		metrics, err := from.Get(r.Context(), "/metrics")
		return expect(strings.Contains(string(metrics), fmt.Sprint(`tocsin_problems{problem="config"} `, standing)), "not %d notices of the config (%v)", standing, err)
	})
}

func TestARestartWithABadConfigRunsTheStoredOne(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		r := newRig(t, database, "api")
		sound := r.config
		r.must(r.serve(harness.AnyPort).Stop(r.patient()))
		r.config += "  - { name: typo, url: [\n"
		r.setAll(harness.Fails)
		instance := r.serve(harness.AnyPort)
		r.awaitEvents(1, "api")
		r.awaitConfigNotice(instance, 1)
		r.must(instance.Stop(r.patient()))
		r.config = sound
		r.awaitConfigNotice(r.serve(harness.AnyPort), 0)
	})
}

func TestAnEditDoesNotBringBackARotatedSecret(t *testing.T) {
	t.Parallel()
	r := newRig(t, servers.PostgresURL(t))
	target := harness.NewTarget()
	t.Cleanup(target.Close)
	r.config += fmt.Sprintf("  - { name: api, url: %q, headers: { X-Key: '${KEY}' } }\n", target.URL)
	serve := func(key string) *harness.Instance {
		r.env = []string{"KEY=" + key}
		return r.serve(harness.AnyPort)
	}
	stale := serve("old")
	r.must(stale.Stop(r.patient()))
	r.watch("edited", monitor.Local)
	serve("new")
	r.watch("edited-again", monitor.Local)
	r.awaitConfigNotice(serve("old"), 1)
	catalog, err := storetest.Open(t, r.database).Catalog(t.Context())
	r.must(err)
	if key := catalog.Services["api"].Headers["X-Key"]; key != "new" {
		t.Errorf("the service has the key %q", key)
	}
}
