// Package ehlo names this machine to an SMTP server.
package ehlo

import (
	"net"
	"net/netip"
	"os"
	"regexp"
	"strings"
)

// Name is what to greet with on a connection from local. RFC 5321 asks for a fully
// qualified name or else an address in brackets, and strict servers refuse the rest.
func Name(local net.Addr) string {
	host, err := os.Hostname()
	if err != nil {
		host = ""
	}
	return name(host, local)
}

var qualified = regexp.MustCompile(`^(?i)([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z]{2,}$`)

func name(host string, local net.Addr) string {
	if qualified.MatchString(host) && !strings.HasPrefix(host, "localhost.") {
		return host
	}
	endpoint, err := netip.ParseAddrPort(local.String())
	switch address := endpoint.Addr().Unmap().WithZone(""); {
	case err != nil:
		return "[127.0.0.1]"
	case address.Is6():
		return "[IPv6:" + address.String() + "]"
	default:
		return "[" + address.String() + "]"
	}
}
