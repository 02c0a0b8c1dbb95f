package page

import (
	"net/http"
	"net/netip"

	"github.com/tocsin/tocsin/internal/limit"
)

// Client is whom a request's attempts are counted against. Behind a proxy that is
// the address which the proxy added, or one person's guesses would lock out all.
func (s Site) Client(r *http.Request) string {
	address := limit.ClientAddress(r, s.Origin != "")
	if address.Is6() {
		// One household has all of a /64.
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}
