package probe

import (
	"errors"
	"net/netip"
	"slices"
	"syscall"
)

// ErrNotAllowed is in the chain of every refusal by a Policy.
var ErrNotAllowed = errors.New("not allowed by the network policy")

// Policy says where an address that a non-admin chose may lead: to the public
// internet, and to the ranges in Allow.
type Policy struct {
	Allow []netip.Prefix
}

// policyError does not name the address, which would map an internal network's
// names for whoever is being kept out of it.
type policyError struct{ class string }

func (e *policyError) Error() string {
	return "a " + e.class + " address is " + ErrNotAllowed.Error() + ": an admin can add its range to network.allow"
}

func (e *policyError) Unwrap() error { return ErrNotAllowed }

// control runs for each address about to be dialled, after the name was resolved,
// so that no change of a DNS answer gets past it.
func (p Policy) control(_, address string, _ syscall.RawConn) error {
	resolved, err := netip.ParseAddrPort(address)
	if err != nil {
		return &policyError{"non-IP"}
	}
	return p.check(resolved.Addr())
}

func (p Policy) check(address netip.Addr) error {
	address = address.Unmap().WithZone("")
	class := classOf(address)
	if class == "" || slices.ContainsFunc(p.Allow, func(allowed netip.Prefix) bool { return allowed.Contains(address) }) {
		return nil
	}
	return &policyError{class}
}

var (
	reservedRanges = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier-grade NAT, and overlay networks
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's agent, at a public address
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/32"), // Teredo
	}
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")
)

// classOf names what keeps an address from being public, or returns "".
func classOf(address netip.Addr) string {
	octets := address.As16()
	switch {
	case nat64.Contains(address):
		return classOf(netip.AddrFrom4([4]byte(octets[12:])))
	case sixToFour.Contains(address):
		return classOf(netip.AddrFrom4([4]byte(octets[2:6])))
	case address.IsLoopback(), address.IsUnspecified():
		return "loopback"
	case address.IsLinkLocalUnicast():
		return "link-local"
	case address.IsPrivate():
		return "private"
	case !address.IsGlobalUnicast(), address.Is6() && !globalIPv6.Contains(address),
		slices.ContainsFunc(reservedRanges, func(r netip.Prefix) bool { return r.Contains(address) }):
		return "reserved"
	default:
		return ""
	}
}
