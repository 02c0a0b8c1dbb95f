package web_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit/mailtest"
)

func publishAPageAndAnIncident(browser context.Context, t *testing.T, start starter) {
	server := mailtest.New(t).Start()
	s := start(t, fmt.Sprintf(`channels: {news: {smtp: "smtp://%s", from: status@example.org, to: ops@example.org}}`, server.Address))
	s.add(monitor.Service{Name: "shop", Title: "Shop", Group: "Acme", Public: true})
	logo := filepath.Join(t.TempDir(), "logo.png")
	s.check(os.WriteFile(logo, pngOf(120), 0o600))
	b := s.open(browser)
	b.do(chromedp.EmulateViewport(360, 740))
	sound := func(what string) {
		t.Helper()
		b.want(what+": elements made of text", b.eval("document.querySelectorAll('u, body script').length"), "0")
		b.want(what+": pixels wider than a phone", b.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"), "0")
	}
	b.visit(s.link("admin"))
	b.visit("/new/status-page")
	b.fill("#field-name", "acme", "#field-title", "Acme"+markup)
	b.click("[name='subscribe.mail'][value=news]")
	b.do(chromedp.SetUploadFiles("#field-logo", []string{logo}))
	b.follow("#save")
	b.follow("#pages a[href$='/status-pages/acme']")
	b.fill("#field-description", "All of Acme.")
	b.follow("#save")

	s.stranger().soon("/status/acme", "All of Acme.")
	b.visit("/status/acme")
	b.until("document.querySelector('.logo').naturalWidth === 120")
	b.click("#subscribe summary")
	sound("the form")
	b.fill("#address", "ann@example.org")
	b.follow("#subscribe button")
	b.sees("#outcome", "Check your mail")
	b.do(chromedp.Navigate(regexp.MustCompile(`http\S+/confirm\S+`).FindString(server.Await("ann@example.org", 1).Text)))
	b.follow("#proceed")
	b.sees("#outcome", "You are subscribed")
	sound("the confirmation")

	b.visit("/status-pages")
	b.follow("#post")
	b.fill("#field-title", "Slow"+markup, "#field-text", "**Looking** "+markup)
	b.click("[name=services][value=shop]")
	b.follow("#save")
	b.fill("#update-1 textarea", "Found it.")
	b.follow("#update-1 button")
	b.sees("#written-1", "Found it.", "Minor impact")
	sound("the list")
	s.stranger().soon("/status/acme", "Found it.")
	b.visit("/status/acme")
	b.sees("#written-1", "<script>x()</script>", "Shop")
	b.want("the bold text", b.text("#written-1 strong"), "Looking")
	sound("the page")
	server.Await("ann@example.org", 2)
}
