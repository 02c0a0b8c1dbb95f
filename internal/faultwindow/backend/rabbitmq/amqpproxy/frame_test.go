package amqpproxy

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/tocsin/tocsin/faultwindow/history"
)

func frame(kind byte, channel uint16, payload string) []byte {
	head := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16([]byte{kind}, channel), uint32(len(payload)))
	return append(append(head, payload...), frameEnd)
}

// mixed is a message of two body frames on channel 1, with other frames between its own.
var mixed = slices.Concat(
	methodFrame(1, basicPublish, "\x00\x00\x00\x06orders\x00"),
	frame(frameHeader, 1, "\x00\x3c\x00\x00"+"\x00\x00\x00\x00\x00\x00\x00\x05"+"\x30\x80"+"\x00\x00\x00\x00"+"\x02"+"\x02m1"),
	frame(frameBody, 1, "hel"),
	frame(frameHeartbeat, 0, ""),
	methodFrame(2, basicAck, "\x00\x00\x00\x00\x00\x00\x00\x01\x00"),
	frame(frameBody, 1, "lo"),
)

func TestFramesOfOtherChannelsMayInterruptAMessage(t *testing.T) {
	d := newDecoder(bytes.NewReader(mixed))
	var last *command
	for _, method := range []uint32{0, basicAck, basicPublish} {
		c, err := d.next()
		last = c
		if err != nil || c.method != method {
			t.Fatalf("got %+v and %v, want method %x", c, err, method)
		}
	}
	if got := last.message(); got != (history.Message{ID: "m1", Body: "hello"}) {
		t.Errorf("the message is %+v", got)
	}
}

func FuzzFramesAreRefusedOrPassedOnOnce(f *testing.F) {
	f.Add(mixed)
	f.Add(frame(frameBody, 1, "stray"))
	f.Add([]byte("\x01\x00\x01\x1f\xff\xff\xff"))
	for _, method := range []uint32{queueDeclare, queueBind, exchangeDeclare, exchangeUnbind, queueDelete, basicConsume, basicGet, basicNack, basicQos, basicCancel} {
		f.Add(methodFrame(1, method, "\x00\x00\x01q\x00\x00\x00\x00\x00"))
		f.Add(methodFrame(1, method, ""))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		s := &session{proxy: &Proxy{topology: newTopology()}, channels: map[uint16]*channel{}}
		s.note(&command{channel: 1, method: channelOpen})
		d, passed := newDecoder(bytes.NewReader(sent)), 0
		for {
			c, err := d.next()
			if err != nil {
				return
			}
			passed += len(c.raw)
			if passed > len(sent) || len(c.body) > maxBody {
				t.Fatalf("%d bytes came, and %d were passed on", len(sent), passed)
			}
			if ch := s.channels[c.channel]; ch != nil && ch.opFor(c) != nil {
				ch.begin(c, &call{step: ch.opFor(c).Step, done: make(chan struct{})})
			} else {
				s.note(c)
			}
		}
	})
}
