package amqpproxy

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

const (
	maxMessage = 512 << 20 // the most that RabbitMQ can be set to take
	maxBody    = 64 << 10  // kept in the history

	frameMethod    = 1
	frameHeader    = 2
	frameBody      = 3
	frameHeartbeat = 8
	frameEnd       = 0xCE
	frameOverhead  = 7 // type, channel and size
)

// Methods, as class<<16 | method.
const (
	connectionStartOK = 10<<16 | 11
	connectionOpen    = 10<<16 | 40
	connectionOpenOK  = 10<<16 | 41
	connectionClose   = 10<<16 | 50
	connectionCloseOK = 10<<16 | 51
	channelOpen       = 20<<16 | 10
	channelClose      = 20<<16 | 40
	channelCloseOK    = 20<<16 | 41
	exchangeDeclare   = 40<<16 | 10
	exchangeDeclareOK = 40<<16 | 11
	exchangeDelete    = 40<<16 | 20
	exchangeBind      = 40<<16 | 30
	exchangeUnbind    = 40<<16 | 40
	queueDeclare      = 50<<16 | 10
	queueDeclareOK    = 50<<16 | 11
	queueBind         = 50<<16 | 20
	queuePurge        = 50<<16 | 30
	queueDelete       = 50<<16 | 40
	queueUnbind       = 50<<16 | 50
	basicQos          = 60<<16 | 10
	basicConsume      = 60<<16 | 20
	basicConsumeOK    = 60<<16 | 21
	basicCancel       = 60<<16 | 30
	basicCancelOK     = 60<<16 | 31
	basicPublish      = 60<<16 | 40
	basicReturn       = 60<<16 | 50
	basicDeliver      = 60<<16 | 60
	basicGet          = 60<<16 | 70
	basicGetOK        = 60<<16 | 71
	basicGetEmpty     = 60<<16 | 72
	basicAck          = 60<<16 | 80
	basicReject       = 60<<16 | 90
	basicRecover      = 60<<16 | 110
	basicNack         = 60<<16 | 120
	confirmSelect     = 85<<16 | 10
	txSelect          = 90<<16 | 10
	txCommit          = 90<<16 | 20
	txCommitOK        = 90<<16 | 21
)

// A command is a method with its content, if it has any, or a heartbeat.
type command struct {
	channel uint16
	method  uint32 // 0 for a heartbeat
	raw     []byte // the frames as they came
	argsEnd int
	properties
	body    []byte // its start
	missing uint64 // bytes of the body still to come
}

// args reads the method's arguments. What it returns shares the command's bytes.
func (c *command) args() *fields { return &fields{c.raw[frameOverhead+4 : c.argsEnd]} }

func (c *command) message() history.Message {
	return history.Message{ID: c.id, Body: strings.ToValidUTF8(string(c.body), "\uFFFD")}
}

// A decoder gathers frames into commands. The frames of different channels may be mixed.
type decoder struct {
	r       *bufio.Reader
	partial map[uint16]*command
}

func newDecoder(r io.Reader) *decoder {
	return &decoder{r: bufio.NewReader(r), partial: map[uint16]*command{}}
}

func (d *decoder) next() (*command, error) {
	for {
		head, err := d.r.Peek(frameOverhead)
		if err != nil {
			return nil, err
		}
		kind, channel, size := head[0], binary.BigEndian.Uint16(head[1:]), binary.BigEndian.Uint32(head[3:])
		c := d.partial[channel]
		if size > maxMessage || c != nil && len(c.raw) > maxMessage {
			return nil, fmt.Errorf("an AMQP message is larger than %d bytes", maxMessage)
		}
		frame, err := gate.ReadFrame(d.r, frameOverhead+int(size)+1)
		if err != nil {
			return nil, err
		}
		payload := frame[frameOverhead : len(frame)-1]
		switch {
		case kind == frameHeartbeat:
			return &command{raw: frame}, nil
		case kind == frameMethod && size >= 4:
			c = &command{channel: channel, method: binary.BigEndian.Uint32(payload), raw: frame, argsEnd: len(frame) - 1}
			if c.method != basicPublish && c.method != basicReturn && c.method != basicDeliver && c.method != basicGetOK {
				return c, nil
			}
			d.partial[channel] = c
			continue
		case kind == frameHeader && c != nil:
			c.missing, c.properties = readHeader(&fields{payload})
		case kind == frameBody && c != nil && uint64(size) <= c.missing:
			c.missing -= uint64(size)
			c.body = append(c.body, payload[:min(len(payload), maxBody-len(c.body))]...)
		default:
			return nil, fmt.Errorf("an AMQP frame of type %d is out of place on channel %d", kind, channel)
		}
		c.raw = append(c.raw, frame...)
		if c.missing == 0 {
			delete(d.partial, channel)
			return c, nil
		}
	}
}

// properties is what the proxy needs of a content header.
type properties struct {
	id         string
	expiration string // in milliseconds
	expired    bool   // it was dead-lettered at the end of a TTL
}

// readHeader returns a content header's body size and properties.
func readHeader(f *fields) (size uint64, p properties) {
	f.take(4) // class and weight
	size = f.longLong()
	flags := f.short()
	// The properties up to message-id, in order: s is a short string, h the headers, o an octet.
	for i, property := range "sshoossei" {
		if flags&(0x8000>>i) == 0 {
			continue
		}
		switch property {
		case 's':
			f.shortString()
		case 'h':
			p.expired = strings.Contains(f.table(), "\x06reasonS\x00\x00\x00\x07expired")
		case 'o':
			f.take(1)
		case 'e':
			p.expiration = f.shortString()
		case 'i':
			p.id = f.shortString()
		}
	}
	return size, p
}

// number finds an integer in a table of arguments.
func number(table, key string) (n uint64, ok bool) {
	_, rest, _ := strings.Cut(table, string(rune(len(key)))+key)
	f := &fields{[]byte(rest)}
	size := map[byte]int{'b': 1, 'B': 1, 's': 2, 'u': 2, 'I': 4, 'i': 4, 'l': 8, 'L': 8}[f.octet()]
	for _, b := range f.take(size)[:size] {
		n = n<<8 | uint64(b)
	}
	return n, size > 0
}

// fields reads AMQP's field types. Past the end it yields zeros: the broker judges bad frames.
type fields struct{ rest []byte }

func (f *fields) take(n int) []byte {
	if n > len(f.rest) {
		f.rest = nil
		return make([]byte, 8)
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) octet() byte         { return f.take(1)[0] }
func (f *fields) short() uint16       { return binary.BigEndian.Uint16(f.take(2)) }
func (f *fields) longLong() uint64    { return binary.BigEndian.Uint64(f.take(8)) }
func (f *fields) shortString() string { return string(f.take(int(f.octet()))) }
func (f *fields) table() string       { return string(f.take(int(binary.BigEndian.Uint32(f.take(4))))) }

// name skips the reserved field that many methods begin with, and reads the name after it.
func (f *fields) name() string {
	f.take(2)
	return f.shortString()
}

func methodFrame(channel uint16, method uint32, args string) []byte {
	frame := binary.BigEndian.AppendUint16([]byte{frameMethod}, channel)
	frame = binary.BigEndian.AppendUint32(frame, uint32(4+len(args)))
	frame = binary.BigEndian.AppendUint32(frame, method)
	return append(append(frame, args...), frameEnd)
}
