package amqpproxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A session is one client connection and its connection to the broker.
type session struct {
	proxy  *Proxy
	conn   *gate.Conn
	client *gate.WatchedConn
	broker net.Conn
	ended  chan struct{} // the broker's side has ended
	// sending is held from the decision to send a frame to the broker until it is sent, so that the
	// proxy's own frames never follow the closing of their channel. It comes before Proxy.mu.
	sending sync.Mutex
	holding atomic.Pointer[gate.Op]

	channels map[uint16]*channel
	open     bool // the handshake is over, and nobody has asked to close
}

// A channel is what the proxy knows of one AMQP channel.
type channel struct {
	session   *session
	id        uint16
	prefetch  int // for the consumers to come
	consumers map[string]*consumer
	unacked   map[uint64]*delivery
	held      []*delivery
	lastQueue string // what an empty queue name stands for
	unnamed   *queue // a declaration that waits for the broker to pick a name

	call     *call    // the step that waits for the broker
	barriers []func() // one for each exchange.declare-ok to come; nil for the client's own

	transactional bool
	confirming    bool
}

type consumer struct {
	queue    string
	noAck    bool
	prefetch int
	unacked  int
}

type delivery struct {
	message  history.Message
	consumer *consumer
	frames   []byte // nil once the client has it
	expired  bool   // a TTL brought it here, and no time has passed in the schedule since
}

// A call collects the broker's answer to a step.
type call struct {
	step      history.Step
	consumer  *consumer // of a consume, or the terms of a get
	mandatory bool      // the client asked for returns
	answer    []byte
	done      chan struct{}
}

func (p *Proxy) serve(ctx context.Context, client net.Conn, conn *gate.Conn, hangUp func()) {
	defer p.gate.Poke()
	broker, err := p.dial(ctx)
	if err != nil {
		if ctx.Err() == nil {
			p.gate.Fail(fmt.Errorf("RabbitMQ is unreachable: %w", err))
		}
		return
	}
	s := &session{
		proxy: p, conn: conn, client: gate.Watch(client), broker: broker,
		ended: make(chan struct{}), channels: map[uint16]*channel{},
	}
	p.restarting.RLock()
	p.mu.Lock()
	p.sessions = append(p.sessions, s)
	p.mu.Unlock()
	p.restarting.RUnlock()
	defer s.close()
	defer hangUp()
	defer context.AfterFunc(ctx, func() { _ = broker.SetWriteDeadline(time.Now().Add(time.Second)) })() // a blocked broker reads nothing
	go s.readBroker()

	commands := newDecoder(s.client)
	const protocolHeader = 8
	if _, err := io.CopyN(broker, commands.r, protocolHeader); err != nil {
		return
	}
	for ctx.Err() == nil {
		c, err := commands.next()
		if err != nil {
			return // as the broker would, treat it as the end of the connection
		}
		p.confine(c)
		s.fromClient(ctx, c)
	}
}

func (s *session) readBroker() {
	defer close(s.ended)
	commands := newDecoder(s.broker)
	for {
		c, err := commands.next()
		if err != nil {
			s.conn.Cut()
			return
		}
		if c.method == 0 {
			// While a step is held the client's heartbeats are not read, so the proxy beats for it.
			s.toBroker(func() []byte { return c.raw })
		}
		s.proxy.mu.Lock()
		frames := s.fromBroker(c)
		s.proxy.mu.Unlock()
		s.toClient(frames)
		if c.method == connectionCloseOK {
			return
		}
	}
}

// toBroker sends the frames that decide returns. It calls decide with Proxy.mu held.
func (s *session) toBroker(decide func() []byte) {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.proxy.mu.Lock()
	frames := decide()
	s.proxy.mu.Unlock()
	if _, err := s.broker.Write(frames); err != nil {
		s.conn.Cut()
	}
}

func (s *session) toClient(frames []byte) {
	if len(frames) > 0 {
		// After a failure the reader still has the client's last frames to pass on, and then ends.
		_ = s.client.SetWriteDeadline(time.Now().Add(patience))
		_, _ = s.client.Write(frames)
	}
}

// close ends the broker's side in good order, which requeues what the client had not acknowledged
// exactly as a broken connection would, and says when that is done.
func (s *session) close() {
	s.conn.Cut()
	var closing bool
	s.toBroker(func() []byte {
		closing = s.open
		if !closing {
			return nil
		}
		s.shut("")
		return methodFrame(0, connectionClose, "\x00\xc8\x00\x00\x00\x00\x00") // code 200
	})
	if closing && s.broker.SetReadDeadline(time.Now().Add(patience)) == nil {
		<-s.ended
	}
	_ = s.broker.Close() // everything has been said
	<-s.ended
	p := s.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sessions = slices.DeleteFunc(p.sessions, func(other *session) bool { return other == s })
}

// shut forgets every channel. It needs Proxy.mu, as do all the methods of channel.
func (s *session) shut(reason string) {
	s.open = false
	for _, ch := range s.channels {
		ch.shut(reason)
	}
}

func (ch *channel) shut(reason string) {
	delete(ch.session.channels, ch.id)
	if len(ch.unacked)+len(ch.consumers) > 0 {
		ch.session.proxy.unsettled = true
	}
	if ch.call != nil {
		ch.call.step.Error = reason
		ch.answer(nil)
	}
	for _, passed := range ch.barriers {
		if passed != nil {
			passed()
		}
	}
	ch.barriers = nil
}

// answer completes the step that is waiting, and keeps frames for its client.
func (ch *channel) answer(frames []byte) {
	ch.call.answer = append(ch.call.answer, frames...)
	close(ch.call.done)
	ch.call = nil
}

// handOver takes the first n held deliveries, for sending to the client.
func (ch *channel) handOver(n int) (frames []byte) {
	for _, d := range ch.held[:n] {
		frames, d.frames = append(frames, d.frames...), nil
	}
	ch.held = ch.held[n:]
	return frames
}

// raiseBarrier returns a harmless request: a passive declare of an exchange that always exists.
// Its answer goes to passed, not to the client.
func (ch *channel) raiseBarrier(passed func()) []byte {
	ch.barriers = append(ch.barriers, passed)
	return methodFrame(ch.id, exchangeDeclare, "\x00\x00\x0aamq.direct\x06direct\x01\x00\x00\x00\x00")
}

// barrier returns once the broker has dealt with all that was sent on the channel, and the proxy
// has all that the channel's process sent before.
func (ch *channel) barrier(ctx context.Context) error {
	s, passed := ch.session, make(chan struct{})
	s.toBroker(func() []byte {
		if s.channels[ch.id] != ch {
			close(passed)
			return nil
		}
		return ch.raiseBarrier(func() { close(passed) })
	})
	select {
	case <-passed:
	case <-s.ended:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}
