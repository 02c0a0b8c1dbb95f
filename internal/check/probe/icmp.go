package probe

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"time"

	probing "github.com/prometheus-community/pro-bing"
)

const errNoPing localError = "this process may not send pings: include its group in the sysctl net.ipv4.ping_group_range, or give it CAP_NET_RAW"

func compileICMP(p *Probe) (exchange, error) {
	if p.target.Port() != "" {
		return nil, errors.New("a ping has no port: write icmp://host, or use tcp://host:port")
	}
	return exchangeICMP, nil
}

func exchangeICMP(ctx context.Context, a *attempt) error {
	address, err := a.dialerFor(a.address).lookUp(ctx, hostOf(a.address))
	if err != nil {
		return err
	}
	a.enter(waiting)
	return onEitherSocket(func(raw bool) error { return a.ping(ctx, address, raw) })
}

// onEitherSocket tries the socket that needs no privilege, and then a raw one.
func onEitherSocket(ping func(raw bool) error) error {
	err := ping(false)
	if errors.Is(err, os.ErrPermission) {
		err = ping(true)
	}
	if errors.Is(err, os.ErrPermission) {
		return errNoPing
	}
	return err
}

// ping sends up to three echo requests, so that one lost packet is not an outage.
func (a *attempt) ping(ctx context.Context, address netip.Addr, raw bool) error {
	const tries = 3
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pinger := probing.New("")
	pinger.SetIPAddr(&net.IPAddr{IP: address.AsSlice(), Zone: address.Zone()})
	pinger.SetPrivileged(raw)
	pinger.SetLogger(probing.NoopLogger{})
	pinger.Count, pinger.Interval = tries, max(time.Millisecond, a.service.Deadline()/tries)
	pinger.OnRecv = func(*probing.Packet) { cancel() }
	err := pinger.RunWithContext(ctx)
	if seen := pinger.Statistics(); seen.PacketsRecv > 0 {
		a.reached(net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, 0)))
		a.facts.ResponseTime = seen.MinRtt
		return nil
	}
	return errors.Join(err, ctx.Err())
}
