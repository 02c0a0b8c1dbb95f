package web_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit/browsertest"
)

// realProvider runs npm's oidc-provider. It must know the site's address, and the site its
// issuer, so it answers only after the function that this returns was called.
func realProvider(t *testing.T) (issuer string, configure func(settings object)) {
	t.Helper()
	// It must outlive the test's context, as the browser's tabs do.
	node := exec.Command("node", "testdata/provider/provider.js")
	node.Stderr = os.Stderr
	input, output := must(node.StdinPipe()), bufio.NewScanner(must(node.StdoutPipe()))
	if err := node.Start(); err != nil {
		t.Fatalf("%v: scripts/test installs it", err)
	}
	t.Cleanup(func() {
		if err := errors.Join(input.Close(), node.Wait()); err != nil {
			t.Errorf("the provider: %v", err)
		}
	})
	line := func() string {
		if !output.Scan() {
			t.Fatal("the provider did not start: scripts/test installs it")
		}
		return output.Text()
	}
	return line(), func(settings object) {
		if err := json.NewEncoder(input).Encode(settings); err != nil {
			t.Fatal(err)
		}
		line()
	}
}

func TestARealProviderSignsPeopleInThroughChromium(t *testing.T) {
	t.Parallel()
	browser := browsertest.Start(t)
	for where, userInfo := range map[string]bool{"in the ID token": false, "only at UserInfo": true} {
		t.Run("with claims "+where, func(t *testing.T) {
			t.Parallel()
			issuer, configure := realProvider(t)
			s := start(t, fmt.Sprintf(`auth: { issuer: %q, client-id: tocsin, client-secret: "a secret+&%%", scopes: openid profile email groups,
  subject-claim: email, admin-claim: groups, admin-value: ops }`, issuer))
			person := func(sub, name, email string, groups ...string) object {
				return object{"sub": sub, "name": name, "email": email, "email_verified": true, "groups": groups}
			}
			configure(object{
				"clientID": "tocsin", "clientSecret": "a secret+&%", "callback": s.url + "/signin/oidc/callback", "userInfo": userInfo,
				"logins": object{
					"ann":     person("u1", "Ann Lee", "ann@example.org", "dev", "ops"),
					"married": person("u1", "Ann Ray", "ray@example.org", "ops"),
					"bob":     person("u2", "Bob", "bob@example.org", "dev"),
				},
			})
			s.add(monitor.Service{Name: "api"})
			b := s.open(browser)
			signIn := func(login, route string) {
				// That also ends the last person's session at the provider.
				must(chromedp.Call(b.ctx, network.ClearBrowserCookies, cdp.Empty{}))
				b.visit(route)
				b.follow("#oidc")
				b.fill("#login", login)
				b.follow("#go")
				b.want("the page that was asked for", b.eval("location.href"), s.url+route)
			}

			signIn("ann", "/people")
			b.sees("main", "Ann Lee", "ann@example.org", "Admin")
			b.fill("#invite [name=subject]", "bob@example.org")
			b.follow("#invite button")
			b.sees("#links", "bob@example.org")

			signIn("bob", "/?q=api")
			b.sees("body", "Bob", "You have no services yet")

			signIn("married", "/account")
			b.sees("main", "Ann Ray", "ann@example.org", "Admin")
		})
	}
}
