package web_test

import (
	"context"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit/browsertest"
)

func TestTheEditorTellsWhatItsThresholdsWouldHaveSent(t *testing.T) {
	t.Parallel()
	browser := browsertest.Start(t)
	// A tab must be closed before its browser's test ends.
	t.Run("in Chromium", func(t *testing.T) { replayInEditor(browser, t) })
}

func replayInEditor(browser context.Context, t *testing.T) {
	s := start(t, "channels: {ops: {webhook: 'http://127.0.0.1:1'}}")
	s.add(monitor.Service{Name: "api", Password: "hush", Username: "ann", Alert: monitor.Alert{Channels: []string{"ops"}, AfterFailures: 1}})
	rows := storetest.Checks("api", time.Now().Add(-monitor.Day), time.Minute, 60)
	for i := range rows {
		rows[i].Location = "afar"
		if i == 10 || i >= 30 && i < 40 {
			rows[i].Status = monitor.Down
		}
	}
	storetest.Backfill(t, s.store, rows)

	b := s.open(browser)
	b.visit(s.link("ann"))
	b.visit("/services/api/edit")
	b.click("#replay")
	b.awaits("#replayed", "2 with these settings, and 2 with the saved ones")

	b.eval("document.getElementById('field-alert.after-failures').value = 3")
	b.click("#replay")
	b.awaits("#replayed", "1 with these settings, and 2 with the saved ones")
	b.sees("#replayed", "1 outage goes unannounced", "1 is announced 2m later")

	b.eval("document.getElementById('field-interval').value = '10s'")
	b.click("#replay")
	b.awaits("#replayed", "history cannot tell what another interval would have found")

	if saved := must(s.store.Catalog(t.Context())).Services["api"]; saved.Alert.AfterFailures != 1 {
		t.Errorf("the replay saved %+v", saved.Alert)
	}
}
