package web_test

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tocsin/tocsin/internal/auth/oidctest"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit/browsertest"
)

// The cases share one browser, which costs more to start than any of them.
func TestInChromium(t *testing.T) {
	t.Parallel()
	browser := browsertest.Start(t)
	for setUp, start := range map[string]starter{
		"SQLite": start,
		"PostgreSQL behind nginx": func(t testing.TB, yaml string) *site {
			return startBehind(t, servers.PostgresURL(t), yaml, nginx)
		},
	} {
		for name, test := range map[string]func(context.Context, *testing.T, starter){
			"the first admin adds a service and sees it go down without a reload": firstOutage,
			"history scrolls, jumps to a date and keeps to failures":              scrollHistory,
			"an invited member sees only their own services":                      invitedMember,
			"the provider signs people in and says who is admin":                  singleSignOn,
			"the status page is open to a stranger":                               strangersStatus,
			"a page outlasts a proxy's 404, and a form its session":               interruptions,
			"markup stays text on every page, and each fits a phone":              hostilePages,
			"a flow is built, tested step by step, and explains its incident":     buildFlow,
			"a rotation and a route are set up, and a phone acknowledges":         setUpOnCallAndAcknowledgeOnAPhone,
			"an update leaves the reader what they hold":                          heldByReader,
			"a status page gets a logo, a subscriber and an incident":             publishAPageAndAnIncident,
		} {
			t.Run(setUp+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(browser, t, start)
			})
		}
	}
}

type starter func(t testing.TB, yaml string) *site

const serviceNames = ".service .name a"

func firstOutage(browser context.Context, t *testing.T, start starter) {
	s := start(t, "")
	s.add(monitor.Service{Name: "archive", Title: "Archive"})
	b := s.open(browser)
	b.do(chromedp.Navigate(regexp.MustCompile(`\S+/signin/link\S+`).FindString(s.greeting)))
	b.sees("#notice", "You are signed in")

	b.follow(".tools .primary")
	b.fill("#field-title", "Shop API", "#field-url", s.target, "#field-interval", "1s", "#field-conditions", "[STATUS] == 200")
	b.click("#test")
	b.awaits("#outcome", "Nothing was saved")
	b.want("the condition's row", b.text("#outcome tbody td"), "Met\n[STATUS] == 200\n200")
	if must(s.store.Catalog(t.Context())).Services["shop-api"] != nil {
		t.Error("testing saved the service")
	}
	b.follow("#save")
	b.want("the new service's page", b.eval("location.href"), s.url+"/services/shop-api")
	b.until("document.querySelector('#chart canvas') !== null")

	b.follow(".brand")
	b.awaits("#service-shop-api .state", "Up")
	b.want("the order", b.text(serviceNames), "Archive\nShop API")
	b.eval("window.samePage = true")
	s.outage.Store(new("no"))
	b.awaits("#service-shop-api .state", "Down")
	b.want("the order", b.text(serviceNames), "Shop API\nArchive")
	b.want("the title", b.eval("document.title"), "1 service is down · Tocsin")

	// KeyEvent would type the slash even though the page has taken the key.
	must(chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "/", Text: "/"}))
	b.do(chromedp.KeyEvent("shop"))
	b.until("!document.getElementById('service-archive')")
	b.want("the page stayed", b.eval("window.samePage"), "true")
	b.do(chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.Enter))
	b.until("location.pathname.endsWith('/shop-api') && document.readyState === 'complete'")
	b.follow(".tabs a[href$=history]")
	b.click("#checks summary")
	b.want("the failed condition's row", b.text("#checks details[open] tbody td"), "Failed\n[STATUS] == 200\n503")
}

func scrollHistory(browser context.Context, t *testing.T, start starter) {
	s := start(t, "")
	s.add(monitor.Service{Name: "api"})
	rows := storetest.Checks("api", time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC), time.Minute, 130)
	rows[7].Status, rows[100].Status = monitor.Down, monitor.Down
	storetest.Backfill(t, s.store, rows)
	stamps := func(from ...int) string {
		var all []string
		for _, i := range from {
			all = append(all, rows[i].CheckedAt.Format("15:04"))
		}
		return strings.Join(all, ",")
	}
	const shown = "[...document.querySelectorAll('#checks time')].map(t => t.dateTime.slice(11, 16))"

	b := s.open(browser)
	must(chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Kolkata"}))
	must(chromedp.Call(b.ctx, emulation.SetLocaleOverride, emulation.SetLocaleOverrideParams{Locale: "en_GB"}))
	b.visit(s.link("admin"))
	b.visit("/services/api/history")
	b.want("rows at first", b.eval(shown+".length"), "50")
	b.until("(scrollTo(0, 1e6), !document.querySelector('a.more'))")
	var all []int
	for i := range rows {
		all = append(all, len(rows)-1-i)
	}
	b.want("rows at the end", b.eval(shown), stamps(all...))
	b.sees("#checks .check:last-of-type", "17:30:00")

	b.eval("(document.getElementById('until').value = '2026-03-01', document.getElementById('at').value = '17:32')")
	b.follow("#jump button")
	b.want("rows back from 17:32 in Kolkata", b.eval(shown), stamps(2, 1, 0))

	b.visit("/services/api/history?until=2026-03-01T13:01&zone=Europe/Berlin")
	b.want("a colleague's time", b.eval("[...new FormData(document.getElementById('jump')).values()]"), "2026-03-01,17:31,Asia/Calcutta")

	b.follow("#jump a")
	b.click("#jump [name=failures]")
	b.follow("#jump button")
	b.want("failures", b.eval(shown), stamps(100, 7))
}

func invitedMember(browser context.Context, t *testing.T, start starter) {
	s := start(t, "")
	s.add(monitor.Service{Name: "ours", Title: "Our shop"})
	s.add(monitor.Service{Name: "theirs", Title: "Their bank", Group: "Treasury"})
	s.record("theirs", monitor.Down, "refused", 3)
	admin := s.signIn("admin")
	invitation := admin.post("/people/invite", "subject", "ann").find(`id="secret".*? value="(.+?)"`)
	admin.post("/services/ours/members", "subject", "ann", "role", "viewer").says("The role is set")

	b := s.open(browser)
	b.do(chromedp.Navigate(invitation))
	b.fill("[name=password]", "correct horse")
	b.follow("button.primary")
	b.follow("[formaction$=signout]")
	b.visit("/services/ours")
	b.fill("[name=subject]", "ann", "[name=password]", "correct horse")
	b.follow("button.primary")
	b.want("the page that was asked for", b.text("h1"), "Our shop")
	b.want("a viewer's actions", b.text("#head button, #head .button"), "")

	b.follow(".brand")
	b.want("the services", b.text(serviceNames), "Our shop")
	if page := b.eval("document.body.outerHTML"); regexp.MustCompile(`theirs|Their|Treasury|is down|People`).MatchString(page) {
		t.Errorf("the dashboard tells a member of more than their own:\n%s", b.text("body"))
	}
}

func singleSignOn(browser context.Context, t *testing.T, start starter) {
	provider := startProvider(t)
	s := start(t, signOn(provider.URL, ""))
	s.add(monitor.Service{Name: "api"})
	b := s.open(browser)

	provider.SignInAs(oidctest.Claims{"sub": "u1", "name": "Ann", "groups": []string{"dev", "ops"}})
	b.visit("/?q=api")
	b.follow("#oidc")
	b.want("the page that was asked for", b.eval("location.href"), s.url+"/?q=api")
	b.sees(".top", "Ann", "People")
	b.want("an admin's services", b.text(serviceNames), "api")

	provider.SignInAs(oidctest.Claims{"sub": "u2", "name": "Bob", "groups": []string{"dev"}})
	b.follow("[formaction$=signout]")
	b.follow("#oidc")
	b.sees("body", "Bob", "You have no services yet")
	b.visit("/account")
	b.want("what an account of the provider's can set", b.text("h2"), "API tokens")
}

func interruptions(browser context.Context, t *testing.T, start starter) {
	s := start(t, "")
	b := s.open(browser)
	b.visit(s.link("admin"))
	// The console would report a real 404. A tab that comes into view asks at once.
	const ask = "document.dispatchEvent(new Event('visibilitychange'))"
	b.eval(`(window.realFetch = fetch, window.fetch = async () => new Response("no backend", {status: 404}), ` + ask + ")")
	b.until("!document.getElementById('offline').hidden")
	b.eval("(window.fetch = realFetch, " + ask + ")")
	b.until("window.realFetch !== undefined && document.getElementById('offline').hidden")

	b.visit("/new/service")
	b.fill("#field-url", s.target)
	s.check(s.store.RevokeSubject(t.Context(), "admin"))
	b.click("#test")
	b.awaits("#outcome", "you are signed out")
	b.want("what was typed", b.eval("document.getElementById('field-url').value"), s.target)
}

func strangersStatus(browser context.Context, t *testing.T, start starter) {
	b := publicSite(t, start(t, "status-page: { title: Example }")).open(browser)
	b.visit("/status")
	b.sees("main", "Example", "1 service is down", "Shop is down", "We are on it", "Database upgrade")
	b.want("the services", b.text(".days h3"), "Blog\nShop")
	b.want("bars", b.eval("document.querySelectorAll('.days:first-child .bars i').length"), "90")

	b.do(chromedp.Focus(chromedp.CSS(".days .bars")), chromedp.KeyEvent(kb.ArrowLeft), chromedp.KeyEvent(kb.ArrowLeft), chromedp.KeyEvent(kb.ArrowLeft))
	b.sees("#tip", "UTC\nNo data")

	const background = "getComputedStyle(document.body).backgroundColor"
	before := b.eval(background)
	b.click("#theme")
	b.visit("/status")
	if b.eval(background) == before {
		t.Error("the other theme did not last through a reload")
	}
}

func heldByReader(browser context.Context, t *testing.T, start starter) {
	s := start(t, "")
	for _, name := range []string{"node-17", "node-7", "zurich"} {
		s.add(monitor.Service{Name: name, Title: strings.NewReplacer("-", " ", "u", "ü").Replace(name)})
	}
	s.check(s.store.AddAccount(t.Context(), "ann", true))
	b := s.open(browser)
	b.visit(s.link("ann"))
	const update = "document.dispatchEvent(new Event('visibilitychange'))"
	b.fill("#search", "node 7"+kb.ArrowDown)
	b.until("document.activeElement.id === 'link-node-7'")
	b.do(chromedp.KeyEvent(kb.ArrowDown))
	b.until("document.activeElement.id === 'link-node-17'")

	b.do(chromedp.Focus(chromedp.CSS("#state-all")))
	s.record("node-7", monitor.Down, "refused", 3)
	b.eval(update)
	b.awaits("#service-node-7 .state", "Down")
	b.want("the focus", b.eval("document.activeElement.id"), "state-all")
	b.want("what a click on the bars opens", b.eval("document.querySelector('#service-node-7 .bars i').closest('a').pathname"), subPath+"/services/node-7")

	b.visit("/new/maintenance")
	b.fill("#field-duration", "1h", "#field-start", "12")
	b.click("[value=yes]")
	b.fill("#field-cron", "0 2 * * *")
	b.follow("#save")
	b.sees("#notice", "Saved")

	b.visit("/")
	s.check(s.store.DeleteAccount(t.Context(), "ann"))
	b.eval(update)
	b.until("location.pathname.endsWith('/signin')")
}
