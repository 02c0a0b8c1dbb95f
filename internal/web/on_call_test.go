package web_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

func setUpOnCallAndAcknowledgeOnAPhone(browser context.Context, t *testing.T, start starter) {
	receiver := harness.NewReceiver()
	t.Cleanup(receiver.Close)
	s := start(t, fmt.Sprintf("channels: {ann: {webhook: %[1]s/ann}, bob: {webhook: %[1]s/bob}, lead: {webhook: %[1]s/lead}}", receiver.URL))
	s.add(monitor.Service{Name: "api", Labels: map[string]string{"team": "payments"}, Runbook: "https://wiki.test/api"})
	b := s.open(browser)
	b.visit(s.link("root"))
	b.follow(`nav a[href$="/on-call"]`)
	b.follow(`a[href$="/new/rotation"]`)
	b.fill("#field-name", "primary", "#field-members", "ann, bob")
	b.eval(`document.querySelector("#field-start").value = %s`, time.Now().Format("2006-01-02T15:04"))
	b.follow("#save")
	b.sees("#rotations dd", "ann until", "bob until")

	b.follow(`a[href$="/overrides"]`)
	b.click(`[name=member][value=bob]`)
	b.eval(`document.querySelector("#field-until").value = %s`, time.Now().Add(2*monitor.Day).Format("2006-01-02T15:04"))
	b.follow("#save")
	b.sees("#rotations dd", "bob Override")

	b.follow(`a[href$="/new/route"]`)
	b.fill("#field-name", "payments", `[name="match.labels"]`, "team: payments")
	b.click(`#step-1 [value=primary]`)
	b.follow("#steps button")
	b.click(`#step-2 [value=lead]`)
	b.fill(`[name="steps[1].after"]`, "10m")
	b.follow("#save")
	b.sees("#routes", "team: payments", "At once\nprimary", "After 10m\nlead")
	b.visit("/services/api")
	b.sees("#tellings", "bob on call in primary, step 1 of payments", "down, after 10m\nlead")

	s.record("api", monitor.Down, "no route to host", 3)
	testkit.Eventually(t, "bob is told", func() bool { return len(receiver.ArrivalsAt("bob")) > 0 })
	link := strings.TrimPrefix(receiver.ArrivalsAt("bob")[0].Data.AcknowledgeURL, s.url)
	phone := s.open(browser)
	phone.do(chromedp.EmulateViewport(360, 640))
	phone.visit(link)
	phone.sees("main", "api is down", "no route to host", "Open the runbook")
	phone.want("the button is in reach", phone.eval(`document.documentElement.scrollWidth <= 360 && document.querySelector("#acknowledge").getBoundingClientRect().bottom < 640`), "true")
	s.stranger().post(strings.Replace(link, ".bob.", ".ann.", 1)).is(http.StatusNotFound).says("not valid, so nothing was changed")
	b.visit(s.incident("api"))
	b.want("the steps and acknowledgements after a look", b.text("#timeline b"), "The incident began.\nStep 1")

	phone.follow("#acknowledge")
	phone.sees("#acknowledged", "through the link sent to bob")
	b.visit(s.incident("api"))
	b.sees("#timeline", "in 3 checks", "Step 1 of payments: bob", "service.down to bob", "Acknowledged through the link sent to bob")
	s.record("api", monitor.Up, "", 2)
	s.stranger().post(link).is(http.StatusConflict).says("The incident is over, so nothing was changed")
}
