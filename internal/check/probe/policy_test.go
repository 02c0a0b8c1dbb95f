package probe

import (
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

func TestPolicyClassifiesAddresses(t *testing.T) {
	t.Parallel()
	policy := Policy{Allow: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("fd00:1::/32")}}
	for class, addresses := range map[string]string{
		"":           "192.0.2.1 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:192.0.2.1 64:ff9b::c000:201 10.1.2.3 ::ffff:10.1.2.3 fd00:1::5",
		"loopback":   "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1:: ::1%lo",
		"link-local": "169.254.0.1 fe80::1 fe80::1%eth0 ::ffff:169.254.0.1 64:ff9b::a9fe:1",
		"private":    "10.0.0.1 10.2.0.1 172.16.0.1 172.31.255.255 192.168.1.1 fc00::1 fd00:2::1 2002:a00:1::",
		"reserved":   "0.1.2.3 100.64.0.1 192.0.0.8 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 ff02::1 fec0::1 ::7f00:1 64:ff9b:1::1 2001::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			err := policy.check(netip.MustParseAddr(address))
			if (err == nil) != (class == "") || err != nil && !strings.HasPrefix(err.Error(), "a "+class+" address") {
				t.Errorf("%s: %v, want %q", address, err, class)
			}
		}
	}
}

func restricted(t *testing.T, s service, allow ...netip.Prefix) *Probe {
	s.Meta.Restricted = true
	return compile(t, s, Policy{Allow: allow})
}

func TestRestrictedServiceOfAnyKindReachesNoLoopbackPort(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	address := listen(t, func(net.Conn) { reached.Add(1) })
	datagrams := listenUDP(t, func(string) string { reached.Add(1); return "" })
	services := append(streamKinds(address),
		service{URL: secret.URL("udp://" + datagrams)}, service{URL: secret.URL("dns://" + datagrams + "/a.test")}, service{URL: "icmp://127.0.0.1"},
		service{URL: "http://a.test.", Resolver: secret.URL(datagrams)}, service{URL: "icmp://a.test.", Resolver: secret.URL(datagrams)},
		service{URL: secret.URL("http://localhost" + portOf(address))}, service{URL: secret.URL("http://[::ffff:127.0.0.1]" + portOf(address))},
		service{URL: secret.URL("tcp://" + address), Conditions: list("[CONNECTED] == false")},
	)
	for _, s := range services {
		expectOf(t, restricted(t, s), monitor.Down, "not allowed by the network policy")
	}
	if reached.Load() != 0 {
		t.Errorf("%d checks got through", reached.Load())
	}
}

// Here 127.0.0.1 is allowed and stands for the internet, and ::1 for the inside.
func TestAnAllowedHostCannotLeadARestrictedServiceInside(t *testing.T) {
	t.Parallel()
	outside := netip.MustParsePrefix("127.0.0.1/32")
	open := serveHTTP(t, answerOK)
	inside := "[::1]" + portOf(open)
	redirect := serveHTTP(t, http.RedirectHandler("http://"+inside, http.StatusTemporaryRedirect).ServeHTTP)
	resolver := serveDNS(t, "inside.test. AAAA ::1", "outside.test. A 127.0.0.1")
	asked := make(chan string, 10)
	proxy := serveProxy(t, nil, asked)

	for _, s := range []service{
		{URL: secret.URL(redirect)},
		{URL: secret.URL(redirect), KeepAlive: true},
		{URL: secret.URL("ws" + strings.TrimPrefix(redirect, "http"))},
		{URL: secret.URL("http://inside.test." + portOf(open)), Resolver: secret.URL(resolver)},
		{URL: secret.URL("http://inside.test." + portOf(open)), Resolver: secret.URL(resolver), Proxy: secret.URL(proxy)},
		{URL: secret.URL("tcp://" + inside), Proxy: secret.URL(proxy)},
		{URL: secret.URL(open), Proxy: secret.URL("http://" + inside)},
		{URL: secret.URL(open), OAuth2: &monitor.OAuth2{TokenURL: secret.URL("http://" + inside), ClientID: "me"}},
		{URL: secret.URL(open), OAuth2: &monitor.OAuth2{TokenURL: secret.URL(redirect), ClientID: "me"}},
	} {
		expectOf(t, restricted(t, s, outside), monitor.Down, "not allowed by the network policy")
	}
	expectOf(t, restricted(t, service{URL: secret.URL("http://outside.test." + portOf(open)), Resolver: secret.URL(resolver), Proxy: secret.URL(proxy)}, outside), monitor.Up)
	if got, want := <-asked, "CONNECT 127.0.0.1"+portOf(open); got != want {
		t.Errorf("the proxy was asked to %s, want %s", got, want)
	}
}
