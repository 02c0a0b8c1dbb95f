// Package amqpproxy stands between AMQP 0-9-1 clients and one RabbitMQ virtual host. It holds
// publishes, subscriptions and acks at a gate, hands out deliveries one at a time, and knows when
// the queues have settled. It forwards the clients' own frames, but for their log-in.
package amqpproxy

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// patience bounds each exchange that the proxy has with the broker on its own account.
const patience = 15 * time.Second

// A Proxy serves one virtual host. Its methods are for one goroutine at a time.
type Proxy struct {
	*gate.Doors

	gate *gate.Gate
	url  *url.URL
	uri  amqp.URI
	// password stands in for the broker's, which no client gets.
	password string
	socket   net.Conn // under admin
	admin    *amqp.Connection
	own      *amqp.Channel

	restarting sync.RWMutex // held by Restart

	mu       sync.Mutex // guards what follows, and the state of every session and channel
	sessions []*session
	topology
	unsettled bool
	expected  int // at least this many messages are in the queues or unacknowledged
	lastTotal int // what the previous census found, if it was not final
}

// Start returns a proxy for the virtual host at brokerURL.
func Start(ctx context.Context, brokerURL string, g *gate.Gate) (p *Proxy, err error) {
	p = &Proxy{gate: g, password: rand.Text(), topology: newTopology()}
	p.uri, err = amqp.ParseURI(brokerURL)
	if err == nil {
		p.url, err = url.Parse(brokerURL)
	}
	if err != nil {
		return nil, errors.New("the broker's URL is not an AMQP URL") // the parser's error would show the password
	}
	p.admin, err = amqp.DialConfig(brokerURL, amqp.Config{Dial: func(network, address string) (conn net.Conn, err error) {
		p.socket, err = (&net.Dialer{Timeout: patience}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return p.socket, p.socket.SetDeadline(time.Now().Add(patience)) // the library lifts it after the handshake
	}})
	if err != nil {
		return nil, err
	}
	p.Doors = gate.NewDoors(p.serve)
	return p, nil
}

// URL admits the connections of a source, and returns the URL for it to use.
func (p *Proxy) URL(source string) (string, error) {
	address, err := p.Open(source)
	u := *p.url
	u.Scheme, u.User, u.Host, u.RawQuery = "amqp", url.UserPassword(p.uri.Username, p.password), address, ""
	return u.String(), err
}

// Close ends every connection, to clients and to the broker.
func (p *Proxy) Close() error {
	err := p.Doors.Close()
	_ = p.admin.CloseDeadline(time.Now().Add(patience)) // fails only if the broker has gone already
	return err
}

// Ping reports whether the broker still answers.
func (p *Proxy) Ping(ctx context.Context) error {
	return p.withChannel(ctx, func(ch *amqp.Channel) error {
		return ch.ExchangeDeclarePassive("amq.direct", "direct", true, false, false, false, nil)
	})
}

func (p *Proxy) dial(ctx context.Context) (net.Conn, error) {
	address, dialer := net.JoinHostPort(p.uri.Host, strconv.Itoa(p.uri.Port)), &net.Dialer{Timeout: patience}
	if p.uri.Scheme == "amqps" {
		return (&tls.Dialer{NetDialer: dialer}).DialContext(ctx, "tcp", address)
	}
	return dialer.DialContext(ctx, "tcp", address)
}

// withChannel lends f the proxy's own channel, which is in confirm mode.
func (p *Proxy) withChannel(ctx context.Context, f func(*amqp.Channel) error) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The library's calls take no context, and return once the socket is closed.
	defer context.AfterFunc(ctx, func() { _ = p.socket.Close() })()
	if p.own == nil || p.own.IsClosed() {
		p.own, err = p.admin.Channel()
		if err == nil {
			err = p.own.Confirm(false)
		}
		if err != nil {
			return fmt.Errorf("RabbitMQ: %w", err)
		}
	}
	err = f(p.own)
	if err != nil {
		p.own = nil // the broker closes a channel on any error
		return fmt.Errorf("RabbitMQ: %w", err)
	}
	return nil
}

// channels lists the open channels for which keep is true, oldest connection first. It needs mu.
func (p *Proxy) channels(keep func(*channel) bool) []*channel {
	var all []*channel
	for _, s := range p.sessions {
		first := len(all)
		for _, ch := range s.channels {
			if keep(ch) {
				all = append(all, ch)
			}
		}
		slices.SortFunc(all[first:], func(a, b *channel) int { return int(a.id) - int(b.id) })
	}
	return all
}

func (p *Proxy) channelsOf(source string) []*channel {
	return p.channels(func(ch *channel) bool { return ch.session.conn.Source == source && !ch.session.conn.IsGone() })
}

// Consuming reports whether a source has a consumer, and whether it has been given a message that
// it has yet to acknowledge.
func (p *Proxy) Consuming(source string) (subscribed, owing bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, ch := range p.channelsOf(source) {
		subscribed = subscribed || len(ch.consumers) > 0
		for _, d := range ch.unacked {
			owing = owing || d.frames == nil
		}
	}
	return subscribed, owing
}

// Deliveries returns the first delivery that is held for each channel of a source.
func (p *Proxy) Deliveries(source string) (all []gate.Delivery) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, ch := range p.channelsOf(source) {
		if len(ch.held) > 0 {
			step := history.Step{Kind: history.Deliver, Message: ch.held[0].message}
			all = append(all, gate.Delivery{Step: step, Label: labelOf(step), Touched: p.footprint(step), Expired: ch.held[0].expired, Deliver: func() { p.deliver(ch) }})
		}
	}
	return all
}

func (p *Proxy) deliver(ch *channel) {
	p.mu.Lock()
	frames := ch.handOver(min(len(ch.held), 1))
	p.mu.Unlock()
	ch.session.toClient(frames)
}
