package ehlo

import (
	"net"
	"net/netip"
	"testing"
)

func TestTheGreetingIsAQualifiedNameOrAnAddress(t *testing.T) {
	for _, c := range []struct{ host, local, want string }{
		{"mon.example.org", "192.0.2.1:4000", "mon.example.org"},
		{"mon", "192.0.2.1:4000", "[192.0.2.1]"},
		{"localhost.localdomain", "192.0.2.1:4000", "[192.0.2.1]"},
		{"my_box.lan", "[::ffff:192.0.2.1]:4000", "[192.0.2.1]"},
		{"3f9a1c", "[fe80::1%eth0]:4000", "[IPv6:fe80::1]"},
	} {
		if got := name(c.host, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.local))); got != c.want {
			t.Errorf("%s at %s greets as %s, want %s", c.host, c.local, got, c.want)
		}
	}
}
