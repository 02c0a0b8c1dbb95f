package pgproxy

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

const (
	maxMessage  = 1 << 30 // PostgreSQL's own limit
	maxTrip     = 1 << 30
	maxWithheld = 1 << 20 // of an answer; beyond it, all but the end is passed on early
)

// A message is one protocol message as it was sent, type byte and length included.
type message []byte

func (m message) kind() byte   { return m[0] }
func (m message) body() []byte { return m[5:] }

func newMessage(kind byte, body []byte) message {
	return append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(body)+4)), body...)
}

func readMessage(r *bufio.Reader, limit uint32) (message, error) {
	head, err := r.Peek(5)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size < 4 || size > limit {
		return nil, fmt.Errorf("a protocol message claims %d bytes; the limit is %d", size, limit)
	}
	return gate.ReadFrame(r, int(size)+1)
}

// readTrip reads what a client sends before it waits for an answer.
func readTrip(r *bufio.Reader) ([]message, error) {
	var trip []message
	for size := 0; size <= maxTrip; {
		m, err := readMessage(r, maxMessage)
		if err != nil {
			return nil, err
		}
		trip, size = append(trip, m), size+len(m)
		switch m.kind() {
		case 'P', 'B', 'D', 'E', 'C':
		case 'H': // some drivers put a Flush right before their Sync
			if r.Buffered() == 0 {
				return trip, nil
			}
		case 'X':
			return nil, io.EOF
		default:
			return trip, nil
		}
	}
	return nil, fmt.Errorf("a batch is larger than %d bytes", maxTrip)
}

func encode(messages ...pgproto3.Message) (out []byte, err error) {
	for _, m := range messages {
		out, err = m.Encode(out)
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

func send(w io.Writer, messages ...pgproto3.Message) error {
	out, err := encode(messages...)
	if err == nil {
		_, err = w.Write(out)
	}
	return err
}
