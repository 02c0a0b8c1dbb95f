package probe

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

// dialer makes every connection of one probe. Its zero value connects directly.
type dialer struct {
	// policy is nil for a service that may reach anything.
	policy *Policy
	proxy  *url.URL
	// proxyRoots are the authorities trusted for an https:// proxy; nil for the system's.
	proxyRoots *x509.CertPool
	// nameServer is the address of the chosen resolver, and empty for the system's.
	nameServer string
	// nameServerTCP is set if that resolver is never asked by UDP.
	nameServerTCP bool
	// family is "4" or "6" if the target's address must be of that one.
	family string
	// resolved, if set, is called before each address is tried.
	resolved func()
}

func (d *dialer) setFamily(version int) error {
	if version != 0 && version != 4 && version != 6 {
		return errors.New("the address family is 4 or 6")
	}
	if version != 0 {
		d.family = strconv.Itoa(version)
	}
	return nil
}

func (d *dialer) setResolver(text string) error {
	if text == "" {
		return nil
	}
	if address, err := netip.ParseAddr(text); err == nil {
		text = netip.AddrPortFrom(address, 53).String()
	}
	if !strings.Contains(text, "://") {
		text = "udp://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || !slices.Contains([]string{"udp", "tcp", "dns"}, u.Scheme) {
		return errors.New("write a DNS server as 192.0.2.53, udp://host:53 or tcp://host:53")
	}
	d.nameServerTCP = u.Scheme == "tcp"
	d.nameServer, err = addressOf(u, "53")
	return err
}

// stream opens a TCP connection, through the proxy if there is one.
func (d *dialer) stream(ctx context.Context, address string) (net.Conn, error) {
	if d.proxy != nil {
		return d.tunnel(ctx, address)
	}
	return d.direct(ctx, "tcp", address)
}

func (d *dialer) direct(ctx context.Context, network, address string) (net.Conn, error) {
	// Keep-alive probes cost four system calls, and no connection idles long enough to need them.
	plain := net.Dialer{KeepAlive: -1}
	if d.policy != nil || d.resolved != nil {
		plain.Control = d.control
	}
	network += d.family
	if host := hostOf(address); isLocalName(host) {
		address = "localhost" + address[len(host):]
	}
	if d.nameServer == "" {
		return plain.DialContext(ctx, network, address)
	}
	resolver := d.resolver()
	plain.Resolver = &resolver.Resolver
	conn, err := plain.DialContext(ctx, network, address)
	return conn, resolver.explain(err)
}

func (d *dialer) control(network, address string, socket syscall.RawConn) error {
	if d.resolved != nil {
		d.resolved()
	}
	if d.policy == nil {
		return nil
	}
	return d.policy.control(network, address, socket)
}

// isLocalName is true of the names that curl and browsers take for this machine (RFC 6761).
func isLocalName(host string) bool { return strings.HasSuffix(host, ".localhost") }

// lookUp returns an address of host that the policy allows, IPv4 for choice.
func (d *dialer) lookUp(ctx context.Context, host string) (netip.Addr, error) {
	resolver := d.resolver()
	addresses, err := resolver.LookupNetIP(ctx, "ip"+d.family, host)
	if err != nil {
		return netip.Addr{}, resolver.explain(err)
	}
	var chosen netip.Addr
	for _, address := range addresses {
		address = address.Unmap()
		if d.policy != nil {
			if refusal := d.policy.check(address); refusal != nil {
				err = refusal
				continue
			}
		}
		if address.Is4() {
			return address, nil
		}
		chosen = cmp.Or(chosen, address)
	}
	if chosen.IsValid() {
		return chosen, nil
	}
	return chosen, err
}

// resolver remembers why its server could not be dialled, which net.Resolver
// reduces to text.
type resolver struct {
	net.Resolver
	failure atomic.Pointer[error]
}

func (d *dialer) resolver() *resolver {
	r := new(resolver)
	if d.nameServer == "" {
		return r
	}
	r.PreferGo = true
	r.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		if d.nameServerTCP {
			network = "tcp"
		}
		conn, err := (&dialer{policy: d.policy}).direct(ctx, network, d.nameServer)
		if err != nil {
			r.failure.Store(&err)
		}
		return conn, err
	}
	return r
}

func (r *resolver) explain(err error) error {
	if _, lookup := errors.AsType[*net.DNSError](err); lookup && r.failure.Load() != nil {
		return &sideError{"resolver", *r.failure.Load()}
	}
	return err
}
