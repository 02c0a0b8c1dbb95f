package web_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/tocsin/tocsin/internal/monitor"
)

func buildFlow(browser context.Context, t *testing.T, start starter) {
	s := start(t, "")
	b := s.open(browser)
	b.visit(s.link("root"))
	b.visit("/new/service")
	field := func(step int, key string) string { return fmt.Sprintf(`[name="steps[%d].%s"]`, step, key) }
	b.fill("#field-title", "Shop", "#field-url", s.target, "#field-interval", "1s")
	for i, name := range []string{"spare", "basket", "sign-in"} {
		b.follow("#steps button")
		b.fill(field(i, "name"), name)
	}
	b.fill(field(1, "url"), "/basket/[STORE].size", field(1, "conditions"), "[STATUS] == 204", field(2, "store"), "size: [HEADER].content-length")
	b.follow(`#step-1 [value^=remove]`)
	b.click("#test")
	b.awaits("#outcome", "Step 1, Address: [STORE].size is used before it is stored")

	b.follow(`#step-2 [value^=raise]`)
	b.click("#test")
	b.awaits("#outcome", "Nothing was saved")
	b.want("the steps", b.text("#outcome .steps > li > p :is(.state, b)"), "Passed\nsign-in\nFailed\nbasket")
	b.want("the failed condition's row", b.text("#outcome .steps > li:last-child tbody td"), "Failed\n[STATUS] == 204\n200")

	s.outage.Store(new("<b>no upstream</b>"))
	b.fill(field(1, "method"), "GET"+kb.Enter)
	b.until("location.pathname.endsWith('/services/shop') && document.readyState === 'complete'")
	s.incident("shop")
	b.visit("/services/shop/incidents")
	b.sees(".evidence", "First byte", "HTTP 503", "Response to sign-in", "Not run", "<b>no upstream</b>")
}

func TestSavingOverACollisionKeepsAStepThatSomeoneElseAdded(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.api("POST /services", object{"name": "shop", "url": s.target, "paused": true, "steps": []object{{"name": "home"}}})
	admin := s.signIn("root")
	opened := admin.get("/services/shop/edit")
	s.api("PUT /services/shop", object{"url": s.target, "paused": true, "steps": []monitor.Step{{Name: "home"}, {Name: "theirs", URL: "/their-page"}}})
	admin.post("/services/shop/edit", "version", opened.find(`name="version" value="(\d+)"`), "opened", opened.find(`name="opened" value="([^"]*)"`),
		"kind", "url", "url", s.target, "title", "Mine", "steps[0].name", "home").
		is(http.StatusConflict).says("home, theirs", `value="/their-page"`, `value="Mine"`)
}
