package limit

import (
	"net/http"
	"net/netip"
	"strings"
)

// ClientAddress is where a request came from. With proxied, a peer in a private range is
// taken for a proxy, and the answer is the address that it added to X-Forwarded-For.
func ClientAddress(r *http.Request, proxied bool) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // The server wrote it.
	address := peer.Addr().Unmap()
	if proxied && (address.IsLoopback() || address.IsPrivate()) {
		hops := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
		if last, err := netip.ParseAddr(strings.TrimSpace(hops[strings.LastIndex(hops, ",")+1:])); err == nil {
			return last.Unmap().WithZone("")
		}
	}
	return address
}
