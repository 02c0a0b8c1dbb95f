package probe

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"
)

// maxHeaderBytes bounds the headers of a response, and whatever a server says
// before its protocol gets to the point.
const maxHeaderBytes = 256 << 10

var errHeadTooLarge = fmt.Errorf("the response's headers are larger than the limit of %d KiB", maxHeaderBytes>>10)

// mender is an HTTP/1 connection whose response heads net/http can read. That package
// refuses a whole response for one untidy header, where curl and browsers pass over it.
type mender struct {
	net.Conn
	// headDue is set from a request until its response begins.
	headDue, upgraded atomic.Bool
	// raw is what came, of which taken bytes are dealt with. unread is the rest of mended.
	raw, mended, unread []byte
	taken               int
}

func (m *mender) Write(p []byte) (int, error) {
	m.headDue.Store(!m.upgraded.Load())
	return m.Conn.Write(p)
}

func (m *mender) Read(p []byte) (int, error) {
	if len(m.unread) == 0 {
		const start = "HTTP/"
		n, err := m.Conn.Read(p)
		if known := min(n, len(start)); n == 0 || !m.headDue.Swap(false) || string(p[:known]) != start[:known] {
			return n, err
		}
		m.raw, m.taken = append(m.raw[:0], p[:n]...), 0
		if err := m.mendFinalHead(); err != nil {
			return 0, err
		}
		m.mended = append(m.mended, m.raw[m.taken:]...)
		m.unread = m.mended
	}
	n := copy(p, m.unread)
	m.unread = m.unread[n:]
	return n, nil
}

// mendFinalHead passes over informational responses, which no check has a use for.
func (m *mender) mendFinalHead() error {
	for {
		line, err := m.line()
		if err != nil {
			return err
		}
		_, status, _ := bytes.Cut(line, []byte(" "))
		m.upgraded.Store(bytes.HasPrefix(status, []byte("101")))
		final := m.upgraded.Load() || !bytes.HasPrefix(status, []byte("1"))
		m.mended = append(m.mended[:0], line...)
		if err := m.mendHeaders(); err != nil || final {
			return err
		}
	}
}

// mendHeaders leaves out the lines that are no headers, and says once how long the body is.
func (m *mender) mendHeaders() error {
	var body framing
	for continuable := false; ; {
		line, err := m.line()
		if err != nil {
			return err
		}
		name, value, hasColon := bytes.Cut(line, []byte(":"))
		name = bytes.TrimRight(name, " \t")
		switch {
		case len(line) == 0:
			m.mended = append(body.appendTo(m.mended), "\r\n\r\n"...)
			return nil
		case line[0] == ' ' || line[0] == '\t':
			if continuable {
				m.mended = appendPrintable(m.mended, line)
			}
		case !hasColon || !isToken(name) || body.takes(name, value):
			continuable = false
		default:
			m.mended = append(append(append(m.mended, "\r\n"...), name...), ':')
			m.mended, continuable = appendPrintable(m.mended, value), true
		}
	}
}

// line returns the next one without its end. It is valid until the next call.
func (m *mender) line() ([]byte, error) {
	for searched := m.taken; ; {
		if i := bytes.IndexByte(m.raw[searched:], '\n'); i >= 0 {
			line := m.raw[m.taken : searched+i]
			m.taken = searched + i + 1
			return bytes.TrimSuffix(line, []byte("\r")), nil
		}
		searched = len(m.raw)
		if searched >= maxHeaderBytes {
			return nil, errHeadTooLarge
		}
		m.raw = slices.Grow(m.raw, usualHead)
		n, err := m.Conn.Read(m.raw[searched : searched+usualHead])
		m.raw = m.raw[:searched+n]
		switch {
		case n > 0:
		case errors.Is(err, io.EOF):
			return nil, io.ErrUnexpectedEOF
		case err != nil:
			return nil, err
		}
	}
}

func isToken(name []byte) bool {
	return len(name) > 0 && !slices.ContainsFunc(name, func(c byte) bool { return !httpguts.IsTokenRune(rune(c)) })
}

func appendPrintable(to, text []byte) []byte {
	to = append(to, text...)
	for i := len(to) - len(text); i < len(to); i++ {
		if to[i] < ' ' || to[i] == 0x7f {
			to[i] = ' '
		}
	}
	return to
}

// framing gathers the headers that say where a body ends.
type framing struct {
	chunked, hasLength, doubtful bool
	length                       uint64
}

func (f *framing) takes(name, value []byte) bool {
	is := func(known string) bool { return len(name) == len(known) && bytes.EqualFold(name, []byte(known)) }
	switch {
	case is("Transfer-Encoding"):
		f.chunked = f.chunked || httpguts.HeaderValuesContainsToken([]string{string(value)}, "chunked")
	case is("Content-Length"):
		for text := range bytes.SplitSeq(value, []byte(",")) {
			length, err := strconv.ParseUint(string(bytes.TrimSpace(text)), 10, 63)
			f.doubtful = f.doubtful || err != nil || f.hasLength && length != f.length
			f.length, f.hasLength = length, true
		}
	default:
		return is("Trailer")
	}
	return true
}

// appendTo says nothing of a doubtful length, so the body ends with the connection.
func (f *framing) appendTo(head []byte) []byte {
	switch {
	case f.chunked:
		return append(head, "\r\nTransfer-Encoding: chunked"...)
	case f.hasLength && !f.doubtful:
		return strconv.AppendUint(append(head, "\r\nContent-Length: "...), f.length, 10)
	default:
		return head
	}
}
